import numpy as np
import pytest
import torch
from PIL import Image

from palmtorch import Gallery, InputError, NoPalmError, calibrate, compare
from palmtorch.data.synthetic.hands import synthetic_hand
from palmtorch.data.synthetic.palms import synthetic_database
from tests.featureless import featureless_images
from tests.spoiling import moved

UNTRAINED = ["elastic", "compcode", "palmcode", "fusioncode", "bocv"]


@pytest.mark.parametrize("method", UNTRAINED)
def test_the_same_palm_matches_and_another_does_not(method, synthetic, device):
    first, second = synthetic[0, 0, :2]
    same = compare(first, second, method=method, device=device, fmr=1e-3)
    other = compare(first, synthetic[1, 0, 0], method=method, device=device, fmr=1e-3)
    assert (bool(same), bool(other)) == (True, False)
    assert same.distance <= same.threshold == other.threshold < other.distance
    assert (same.fmr, compare(first, first, method=method).fmr) == (1e-3, 1e-6)


def test_every_kind_of_image_gives_the_same_distance(synthetic, tmp_path):
    first, second = synthetic[0, :, 0]
    Image.fromarray(second).save(tmp_path / "palm.png")
    kinds = [second, Image.fromarray(second), torch.tensor(second) / 255, tmp_path / "palm.png"]
    assert len({compare(first, image).distance for image in kinds}) == 1


def test_whole_hands_are_compared_at_any_angle():
    decision = compare(synthetic_hand(3).image, synthetic_hand(3, 1, angle=130).image)
    assert decision.accepted
    assert decision.inputs == ("hand", "hand")


def test_a_stricter_rate_lowers_the_threshold_and_says_that_it_extrapolates(synthetic):
    loose, strict = (compare(*synthetic[0, :, 0], fmr=fmr) for fmr in (1e-4, 1e-9))
    assert strict.threshold < loose.threshold
    assert (loose.extrapolated, strict.extrapolated) == (False, True)


@pytest.mark.parametrize("name", featureless_images())
def test_a_featureless_image_is_refused_even_against_itself(name, synthetic):
    image = featureless_images()[name]
    for pair in [(image, image), (synthetic[0, 0, 0], image)]:
        with pytest.raises(NoPalmError):
            compare(*pair)


@pytest.mark.parametrize("method", UNTRAINED)
def test_the_same_white_half_is_no_agreement(method, synthetic):
    painted = synthetic[:4, 0, 0].copy()
    painted[:, :, :64] = 255
    assert not any(compare(painted[0], other, method=method) for other in painted[1:])


def test_other_settings_and_trained_methods_need_a_calibration(synthetic, tmp_path):
    pair = synthetic[0, 0, :2]
    for options in ({"settings": {"weak": 0.4}}, {"method": "compindex-pca"}):
        with pytest.raises(InputError, match="palmtorch calibrate"):
            compare(*pair, **options)
        calibrate(synthetic_database(60, 3, seed=1), **options).save(tmp_path / "model")
        decision = compare(pair[0], np.copy(pair[0]), model=tmp_path / "model", fmr=1e-3)
        assert decision.accepted
        assert not compare(pair[0], synthetic[1, 0, 0], model=tmp_path / "model", fmr=1e-3)
    with pytest.raises(InputError, match="one or the other"):
        compare(*pair, model=tmp_path / "model", method="elastic")


def test_elastic_overrules_a_match_that_is_only_a_shared_blank(synthetic, tmp_path):
    model = calibrate(synthetic_database(60, 3, seed=1), "gabor-kfd")
    painted = synthetic[:2, 0, 0].copy()
    painted[:, :, :64] = 255
    with Gallery(tmp_path / "door.db", model=model, fmr=1e-3) as gallery:
        gallery.enroll("007", [painted[0]])
        assert gallery.verify("007", painted[0])
        assert gallery.identify(painted[0]).id == "007"
        decisions = [gallery.verify("007", painted[1]), gallery.identify(painted[1])]
    for decision in [*decisions, compare(*painted, model=model, fmr=1e-3)]:
        assert decision.distance < decision.threshold
        assert (decision.accepted, decision.vetoed) == (False, True)


def test_a_picture_shows_what_agreed_and_what_was_left_out(synthetic, tmp_path, cli):
    reference, other = synthetic[0, 0, 0].copy(), synthetic[1, 0, 0]
    probe = moved(reference, 10 - 6j, turn=5)
    reference[:40] = 255

    def panels(probe):
        compare(reference, probe, picture=tmp_path / "pair.png", overwrite=True)
        picture = np.array(Image.open(tmp_path / "pair.png")).astype(int)
        return [it[12:396, 12:396] for it in np.hsplit(picture, 3)]

    first, aligned, verdicts = panels(probe)
    skin = np.s_[160:340, 60:320]
    assert np.corrcoef(first[skin].ravel(), aligned[skin].ravel())[0, 1] > 0.95
    blueness = [it[..., 2] - it[..., 0] for it in (verdicts, panels(other)[2])]
    assert (blueness[0][skin] > 0).mean() > 0.85 > 0.7 > (blueness[1][skin] > 0).mean()
    assert not blueness[0][:120].any()

    Image.fromarray(probe).save(image := tmp_path / "probe.png")
    assert cli("compare", image, image, "--picture", tmp_path / "new.jpg").status == 0
    assert Image.open(tmp_path / "new.jpg").format == "JPEG"
    for name, cause in [
        ("pair.png", "exists"),
        ("probe.png", "one of the two"),
        ("a.txt", ".png or .jpg"),
        ("no/a.png", "written"),
    ]:
        assert cause in cli("compare", image, image, "--picture", tmp_path / name).stderr
