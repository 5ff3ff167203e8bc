import cv2
import numpy as np
import pytest

from palmtorch.data.layouts import open_database
from palmtorch.data.synthetic.palms import palm_texture, synthetic_database, synthetic_rois
from palmtorch.errors import InputError


def detail(image):
    image = image.astype(np.float32)
    return cv2.GaussianBlur(image, (0, 0), 2) - cv2.GaussianBlur(image, (0, 0), 5)


def likeness(first, second):
    """The best correlation of their mid frequencies, over shifts of up to 12 pixels."""
    centre = detail(second)[12:-12, 12:-12]
    return cv2.matchTemplate(detail(first), centre, cv2.TM_CCOEFF_NORMED).max()


def test_an_image_depends_on_the_seed_and_not_on_the_counts():
    few, many = synthetic_rois(2, 2, 1), synthetic_rois(3, 4, 2)
    assert (many.shape, many.dtype) == ((3, 2, 4, 128, 128), np.uint8)
    np.testing.assert_array_equal(few, many[:2, :1, :2])
    assert likeness(few[0, 0, 0], synthetic_rois(1, 1, 1, seed=1)[0, 0, 0]) < 0.5


def test_captures_differ_more_between_sessions_and_most_between_palms():
    rois = synthetic_rois(30, 2)
    same_session = np.mean([likeness(*palm[0]) for palm in rois])
    other_session = np.mean([likeness(*palm[:, 0]) for palm in rois])
    other_palm = np.mean([likeness(rois[n, 0, 0], rois[n - 1, 1, 0]) for n in range(30)])
    assert 1 > same_session > other_session > other_palm + 0.3


def test_the_centre_of_the_texture_is_the_roi():
    texture = palm_texture(0, 3)
    assert (texture.shape, texture.dtype) == ((256, 256), np.float32)
    assert texture.mean() == pytest.approx(1, abs=0.1)
    centre = texture[64:192, 64:192]
    assert likeness(centre, synthetic_rois(4, 1, 1)[3, 0, 0]) > 0.7


def test_the_database_holds_the_rois_in_order():
    database = synthetic_database(11, 2)
    assert database.summary() == "synthetic: 11 palms, 2 sessions, 44 images"
    images = [sample.image for sample in database.samples]
    np.testing.assert_array_equal(images, synthetic_rois(11, 2).reshape(-1, 128, 128))
    with pytest.raises(InputError, match="at least 1"):
        synthetic_database(0)


def test_detail_is_as_strong_as_in_real_palms(real_data):
    tongji = open_database(real_data / "tongji-roi")
    real = np.mean([detail(tongji[n][0][0].numpy()).std() for n in range(0, 8000, 100)])
    synthetic = np.mean([detail(roi).std() for roi in synthetic_rois(40, 1, 1)[:, 0, 0]])
    assert synthetic == pytest.approx(real, rel=0.25)
