import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from palmtorch.data.synthetic.hands import empty_scene, synthetic_hand
from palmtorch.data.synthetic.palms import palm_texture
from palmtorch.errors import InputError, NoPalmError, Refusal
from palmtorch.roi import Hand, cut_roi, draw_hand, locate_hand, resolve_recipe


def assert_found(truth, image=None):
    hand = locate_hand(truth.image if image is None else image)
    span = np.linalg.norm(truth.valleys[2] - truth.valleys[0])
    assert np.linalg.norm(hand.valleys - truth.valleys, axis=1)[[0, -1]].max() < 0.05 * span
    assert abs((hand.angle - truth.angle + 180) % 360 - 180) < 3


def refusal_of(image, recipe="two-gap"):
    with pytest.raises(NoPalmError) as error:
        locate_hand(image, recipe)
    return error.value.reason


def with_gaps_filled(truth, *gaps):
    image = truth.image.copy()
    for gap in gaps:
        x, y = truth.valleys[gap].round().astype(int)
        top = x + (-36, -4, 22)[gap]
        wedge = [(x - 14, y + 8), (x + 14, y + 8), (top + 34, y - 140), (top - 34, y - 140)]
        cv2.fillPoly(image, [np.array(wedge)], 160)
    return image


@given(
    palm=st.integers(0, 2),
    angle=st.floats(0, 360),
    scale=st.floats(0.6, 1.3),
    left=st.booleans(),
    light_background=st.booleans(),
    dressed=st.booleans(),
)
def test_valleys_are_found_in_any_pose(palm, dressed, **pose):
    assert_found(synthetic_hand(palm, ring=dressed, sleeve=dressed, **pose))


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param({"pegged": True, "angle": 90, "size": (284, 384)}, id="pegged rig"),
        pytest.param({"scale": 2.6, "offset": (0.15, -0.1)}, id="thumb and tips out of frame"),
        pytest.param({"scale": 0.25, "size": (1500, 2000)}, id="far away"),
    ],
)
def test_valleys_are_found_in_other_scenes(scene):
    assert_found(synthetic_hand(0, **scene))


@pytest.mark.parametrize("fill", [0, 128, 255])
@pytest.mark.parametrize("light_background", [False, True])
def test_the_corners_of_a_turned_jpeg_do_no_harm(light_background, fill):
    truth = synthetic_hand(0, light_background=light_background)
    turn = cv2.getRotationMatrix2D((384, 288), 40, 0.8)
    turned = cv2.warpAffine(truth.image, turn, (768, 576), borderValue=fill)
    hand = locate_hand(cv2.imdecode(cv2.imencode(".jpg", turned)[1], cv2.IMREAD_GRAYSCALE))
    assert np.abs(hand.valleys - cv2.transform(truth.valleys[None], turn)[0]).max() < 4


def test_white_margins_do_no_harm():
    truth = synthetic_hand(0)
    hand = locate_hand(np.pad(truth.image, 80, constant_values=255))
    assert np.abs(hand.valleys - 80 - truth.valleys).max() < 4


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("ends", [(0.45, 1), (1, 0.45)])
def test_a_light_background_may_be_unevenly_lit(axis, ends):
    truth = synthetic_hand(0, light_background=True)
    light = np.expand_dims(np.linspace(*ends, truth.image.shape[axis]), 1 - axis)
    assert_found(truth, (truth.image * light).astype(np.uint8))


def test_gaps_that_run_on_as_lines_are_not_at_the_palm():
    truth = synthetic_hand(0, angle=0, scale=1)
    seams = np.ones(truth.image.shape, np.float32)
    for x, y in truth.valleys.round().astype(int):
        seams[y : y + 70, x - 2 : x + 2] = 0.65
    assert refusal_of((truth.image * seams).astype(np.uint8)) == Refusal.FINGERS_CLOSED


def test_two_gaps_are_enough_for_two_gap_alone():
    truth = synthetic_hand(0, angle=0, scale=1)
    image = with_gaps_filled(truth, 1)
    error = np.abs(locate_hand(image).valleys - truth.valleys[::2]).max()
    assert error < 4
    assert refusal_of(image, "three-valley") == Refusal.FINGERS_CLOSED


@pytest.mark.parametrize("gaps", [(0,), (2,), (0, 1), (1, 2), (0, 2)])
def test_the_thumb_gap_never_stands_in_for_a_closed_one(gaps):
    image = with_gaps_filled(synthetic_hand(0, angle=0, scale=1), *gaps)
    assert refusal_of(image) == Refusal.FINGERS_CLOSED


@pytest.mark.parametrize("light_background", [False, True])
@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        ({"closed": True}, Refusal.FINGERS_CLOSED),
        ({"closed": True, "angle": 120, "sleeve": True}, Refusal.FINGERS_CLOSED),
        ({"offset": (0.47, 0)}, Refusal.PALM_CUT_OFF),
        ({"offset": (-0.47, 0)}, Refusal.PALM_CUT_OFF),
        ({"offset": (0, 0.4)}, Refusal.PALM_CUT_OFF),
        ({"offset": (0, -0.55)}, Refusal.PALM_CUT_OFF),
    ],
)
def test_a_badly_shown_hand_is_told_why(scene, reason, light_background):
    image = synthetic_hand(0, light_background=light_background, **scene).image
    assert refusal_of(image) == reason


def test_closed_fingers_that_fill_the_frame_are_told_by_their_seams():
    image = np.full((480, 640), 20, np.uint8)
    cv2.circle(image, (320, 280), 170, 160, cv2.FILLED)
    image[:, 190:450] = 160
    for x in (255, 320, 385):
        image[:120, x - 3 : x + 3] = 110
    assert refusal_of(image) == Refusal.FINGERS_CLOSED


def test_scenes_without_a_hand():
    noise = np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
    ramp = np.tile(np.linspace(0, 255, 640).astype(np.uint8), (480, 1))
    disc = cv2.circle(empty_scene(), (384, 288), 150, 200, cv2.FILLED)
    flat = [np.full((480, 640), level, np.uint8) for level in (0, 128, 255)]
    strip = np.pad(np.full((6, 200), 200, np.uint8), ((14, 14), (0, 0)))
    backdrops = empty_scene(), empty_scene(light_background=True)
    for image in (*backdrops, noise, ramp, disc, strip, *flat):
        assert refusal_of(image) == Refusal.NO_HAND


@pytest.mark.parametrize("palm", range(8))
def test_bare_skin_holds_no_hand(palm):
    skin = (120 * palm_texture(0, palm)).clip(0, 255).astype(np.uint8)
    assert refusal_of(skin) in Refusal


@given(arrays(np.uint8, (6, 6)), st.integers(1, 300), st.integers(1, 300))
def test_blotches_of_any_size_are_refused(blotches, rows, columns):
    assert refusal_of(cv2.resize(blotches, (columns, rows))) in Refusal


# Galleries hold ROIs cut by these recipes. If a square moves, add a new version instead.
@pytest.mark.parametrize(
    ("recipe", "pegged", "corners"),
    [
        ("two-gap/1", False, [[319.8, 314.7], [441.1, 270.0]]),
        ("two-gap/1", True, [[245.7, 265.0], [463.7, 183.4]]),
        ("three-valley/1", False, [[300.3, 307.4], [451.6, 252.3]]),
        ("three-valley/1", True, [[210.9, 250.9], [484.3, 151.9]]),
    ],
)
def test_recipes_never_change(recipe, pegged, corners):
    image = synthetic_hand(0, angle=20, pegged=pegged).image
    assert locate_hand(image, recipe).corners[:2] == pytest.approx(np.array(corners), abs=1.2)


def test_recipe_names():
    assert resolve_recipe(None) == resolve_recipe("two-gap") == "two-gap/1"
    assert resolve_recipe("three-valley/1") == "three-valley/1"
    with pytest.raises(InputError, match=r"'two-gap/9'.*two-gap/1"):
        resolve_recipe("two-gap/9")


def square_hand(first, last, outline=None):
    corners = np.array([(first, first), (last, first), (last, last), (first, last)]) - 0.5
    return Hand(corners * 3 - 2 * corners.mean(0) if outline is None else outline, corners, corners)


@pytest.mark.parametrize("factor", [1, 3])
def test_an_upright_square_is_cut_as_an_area_mean(factor):
    image = np.random.default_rng(0).integers(0, 256, (400, 400), np.uint8)
    end = 10 + 128 * factor
    expected = image[10:end, 10:end].reshape(128, factor, 128, factor).mean((1, 3))
    assert np.abs(cut_roi(image, square_hand(10, end)) - expected).max() <= 0.51


def test_background_stays_out_of_the_roi():
    image = np.full((128, 128), 180, np.uint8)
    image[:, 110:] = 0
    outline = np.array([(-9.0, -9), (109, -9), (109, 140), (-9, 140)])
    assert np.all(cut_roi(image, square_hand(0, 128, outline)) == 180)


def test_movement_is_in_sides():
    assert square_hand(30, 130).movement_from(square_hand(20, 120)) == pytest.approx(0.1 * 2**0.5)


def test_the_picture_marks_the_valleys_and_leaves_the_image_alone():
    image = synthetic_hand(0).image
    original, hand = image.copy(), locate_hand(image)
    picture = draw_hand(image, hand)
    assert np.array_equal(image, original)
    for x, y in hand.valleys.round().astype(int):
        assert picture[y, x, 0] > 2 * int(picture[y, x, 2])
