import numpy as np
import pytest
import torch
from PIL import Image

from palmtorch import Gallery, InputError, NoPalmError, calibrate, compare
from palmtorch.data.synthetic.hands import synthetic_hand
from palmtorch.data.synthetic.palms import synthetic_database
from tests.featureless import featureless_images

UNTRAINED = ["elastic", "compcode", "palmcode", "fusioncode", "bocv"]


@pytest.mark.parametrize("method", UNTRAINED)
def test_the_same_palm_matches_and_another_does_not(method, synthetic, device):
    first, second = synthetic[0, 0, :2]
    same = compare(first, second, method=method, device=device)
    other = compare(first, synthetic[1, 0, 0], method=method, device=device)
    assert (bool(same), bool(other)) == (True, False)
    assert same.distance <= same.threshold == other.threshold < other.distance
    assert same.fmr == 1e-6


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
    for options in ({"settings": {"weak": 0.3}}, {"method": "compindex-pca"}):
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
