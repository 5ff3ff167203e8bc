import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from palmtorch import InputError
from palmtorch.metrics.rates import ErrorRates
from palmtorch.metrics.scores import Scores

tied_distances = st.lists(st.integers(-3, 25), min_size=1, max_size=120)


def streamed(values, buffer, device):
    """The values through small buffers and a merge, as a large run has them."""
    halves = []
    for half in torch.tensor(values, dtype=torch.float32, device=device).tensor_split(2):
        halves.append(Scores(device, buffer))
        for tile in half.split(7):
            halves[-1].add(torch.cat([tile.new_full((2,), torch.inf), tile]), left_out=2)
    halves[0].merge(Scores.from_state(*halves[1].state()) if buffer == 20 else halves[1])
    return halves[0]


@settings(max_examples=150)
@given(tied_distances, tied_distances, st.sampled_from([0, 20, 999]))
def test_rates_equal_scikit_learn_ties_included(device, genuine, impostor, buffer):
    rates = ErrorRates(streamed(genuine, buffer, device), streamed(impostor, buffer, device))
    truth = np.r_[np.ones(len(genuine)), np.zeros(len(impostor))]
    curve = roc_curve(truth, -np.r_[genuine, impostor], drop_intermediate=False)
    fmr, fnmr, thresholds = curve[0][1:], 1 - curve[1][1:], -curve[2][1:]

    found = torch.stack([part.double() for part in rates.roc()]).cpu()
    np.testing.assert_allclose(found, [thresholds, fmr, fnmr], atol=1e-12)
    closest = np.abs(fmr - fnmr).round(12).argmin()
    assert rates.equal_error.threshold == thresholds[closest]
    assert rates.eer == pytest.approx((fmr[closest] + fnmr[closest]) / 2)
    for target in (0.01, 0.1, 0.5):
        point = rates.at_fmr(target)
        if target * len(impostor) < 1:
            assert point is None
        else:
            assert point.fmr <= target
            assert point.fnmr == pytest.approx(fnmr[fmr <= target].min(initial=1))


def test_a_short_curve_lies_on_the_full_one_and_spans_it(device):
    generator = torch.Generator().manual_seed(0)
    genuine, impostor = torch.randn(2, 5000, generator=generator).to(device)
    rates = ErrorRates.of(genuine, impostor + 2)
    short, full = rates.roc(points=100), rates.roc()
    assert len(short.thresholds) <= 100
    assert torch.isin(short.thresholds, full.thresholds).all()
    assert short.thresholds[[0, -1]].tolist() == full.thresholds[[0, -1]].tolist()


@pytest.mark.parametrize("wrong", [torch.nan, torch.inf, -torch.inf])
def test_a_distance_that_is_not_finite_is_an_error(wrong):
    scores = Scores(torch.device("cpu"))
    scores.add(torch.tensor([1, wrong, torch.inf, 2]), left_out=1)
    with pytest.raises(InputError, match="not finite"):
        scores.at_rank(torch.tensor([0]))
