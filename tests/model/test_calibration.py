import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import save_file

from palmtorch import InputError, Model, calibrate, create_method
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.digests import digest
from palmtorch.evaluation.calibration import calibration_split
from palmtorch.methods import METHODS
from palmtorch.metrics.scores import Scores
from palmtorch.model.calibration import Calibration
from palmtorch.model.upgrades import carry_over
from palmtorch.roi import RECIPES

METHOD = create_method("elastic", "cpu")
IMPOSTORS = 0.4 + 0.007 * torch.randn(200_000, generator=torch.Generator().manual_seed(0))
CALIBRATION = Calibration.measure(
    METHOD.fingerprint, "two-gap/1", "a bell curve", Scores.of(IMPOSTORS)
)
rates = st.floats(1, 12).map(lambda power: 10**-power)


@given(rates)
def test_a_threshold_never_exceeds_its_rate_on_the_measured_pairs(fmr):
    assert (CALIBRATION.threshold(fmr) >= IMPOSTORS).double().mean() <= fmr


@given(rates, rates)
def test_a_lower_rate_never_has_a_higher_threshold(first, second):
    low, high = sorted([first, second])
    assert CALIBRATION.threshold(low) <= CALIBRATION.threshold(high)


def test_a_measured_rate_is_met_exactly():
    assert (CALIBRATION.threshold(1e-3) >= IMPOSTORS).sum() == 200


@pytest.mark.parametrize("fmr", [1e-6, 1e-9, 1e-12])
def test_extrapolation_is_stricter_than_the_true_tail(fmr):
    assert CALIBRATION.extrapolates(fmr)
    true_threshold = 0.4 + 0.007 * torch.special.ndtri(torch.tensor(fmr, dtype=torch.float64))
    assert true_threshold - 0.03 < CALIBRATION.threshold(fmr) < true_threshold


@pytest.mark.parametrize("fmr", [0, -1e-6, 0.5, 1e6, float("nan")])
def test_a_senseless_rate_is_refused(fmr):
    with pytest.raises(InputError, match="A false match rate is a fraction"):
        CALIBRATION.threshold(fmr)


def test_the_worst_database_sets_each_threshold():
    def bell(mean, pairs):
        scores = IMPOSTORS[:pairs] + (mean - 0.4)
        return Calibration.measure("method", "two-gap/1", f"at {mean}", Scores.of(scores))

    large, small_and_worse, small_and_better = (
        bell(0.4, 200_000),
        bell(0.39, 20_000),
        bell(0.41, 20_000),
    )
    strictest = Calibration.strictest([small_and_better, large, small_and_worse])
    assert strictest.threshold(1e-2) == small_and_worse.threshold(1e-2)
    assert strictest.threshold(1e-4) == pytest.approx(large.threshold(1e-4) - 0.01, abs=0.002)
    assert Calibration.strictest([large, small_and_better]).thresholds == large.thresholds


def test_too_few_pairs_are_refused():
    with pytest.raises(InputError, match="at least 10,000 impostor pairs"):
        calibrate(synthetic_database(30, 1))


@pytest.mark.parametrize(("method", "palms"), [("elastic", 30), ("gabor-kfd", 60)])
def test_too_few_palms_are_refused(method, palms):
    with pytest.raises(InputError, match=f"at least {palms} palms"):
        calibrate(synthetic_database(palms - 1, 1), method)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("name", METHODS)
def test_every_method_that_learns_nothing_ships_with_thresholds(name, recipe):
    method = create_method(name)
    assert (Model.shipped(method, recipe).calibration is None) == method.learns
    assert Model.shipped(create_method("elastic", search="wide"), recipe).calibration


def test_a_threshold_is_never_used_with_other_settings():
    other = create_method("elastic", weak=0.5)
    with pytest.raises(InputError, match="no threshold for these settings"):
        Model.shipped(other).require_calibration()
    with pytest.raises(InputError, match="measured for another"):
        Model(other, CALIBRATION)


def test_a_method_that_learns_is_measured_on_palms_that_it_has_not_seen():
    database = synthetic_database(60, 1)
    split = calibration_split(database, create_method("gabor-kfd"))
    assert set(database.labels[split.fit]) == set(range(30))
    assert (
        set(database.labels[split.gallery])
        == set(database.labels[split.probes])
        == set(range(30, 60))
    )


@pytest.fixture
def saved(tmp_path):
    Model(METHOD, CALIBRATION).save(tmp_path / "door.model")
    return tmp_path / "door.model"


def test_a_model_keeps_its_calibration(saved):
    assert Model.load(saved).calibration == CALIBRATION


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "newer palmtorch"),
        ({"settings": {"weak": 0.5}}, "other settings"),
        ({"method": "mine"}, "not one of palmtorch's"),
        ({"calibration": {}}, "damaged"),
    ],
)
def test_an_altered_model_is_refused(saved, change, message):
    with safe_open(saved, "pt") as file:
        header = json.loads(file.metadata()["palmtorch"])
    text = json.dumps(header | change)
    save_file({}, saved, {"palmtorch": text, "checksum": digest(text)})
    with pytest.raises(InputError, match=f"door.model: .*{message}"):
        Model.load(saved)


def test_a_damaged_threshold_is_never_used(saved):
    saved.write_bytes(saved.read_bytes().replace(b"[0.3", b"[0.7"))
    with pytest.raises(InputError, match="thresholds are damaged"):
        Model.load(saved)


@pytest.mark.parametrize("content", [b"", b"not a model at all"])
def test_another_file_is_no_model(saved, content):
    saved.write_bytes(content)
    with pytest.raises(InputError, match="not a palmtorch model"):
        Model.load(saved)


@pytest.mark.parametrize(("shift", "decades"), [(0.02, 1), (0, 1), (-0.0134, 3), (-0.2, 5)])
def test_an_earlier_calibration_stays_as_much_stricter_than_the_shipped_one(shift, decades):
    scores = IMPOSTORS + (0.3785 + shift - CALIBRATION.threshold(1e-3))
    earlier = Calibration.measure("earlier", "two-gap/1", "a bell curve", Scores.of(scores))
    expected = Model.shipped(METHOD).threshold(1e-4 / 10**decades)
    assert carry_over(earlier, METHOD).threshold(1e-4) == pytest.approx(expected, abs=0.001)


def test_a_fitted_method_is_not_calibrated_on_what_it_may_have_seen():
    database = synthetic_database(60, 3, seed=1)
    with pytest.raises(InputError, match="fitted already"):
        calibrate(database, calibrate(database, "compindex-pca").method)
