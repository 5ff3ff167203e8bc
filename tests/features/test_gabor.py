import math

import cv2
import numpy as np
import pytest
import torch

from palmtorch.features.gabor import (
    gabor_bank,
    manjunath_ma_bank,
    orientations,
    round_gabor_factors,
)


def test_filters_equal_opencvs_less_their_mean():
    bank = gabor_bank(31, orientations(6), 0.089, 4.7, 9.4)
    for taps, angle in zip(bank, orientations(6).tolist(), strict=True):
        expected = cv2.getGaborKernel((31, 31), 4.7, angle, 1 / 0.089, 0.5, psi=0)
        np.testing.assert_allclose(taps.real, expected - expected.mean(), atol=1e-12)


def test_the_papers_bank_has_its_frequencies_and_widths():
    bank = manjunath_ma_bank(63, 5, 4, 0.2, 0.5)
    assert bank.sum((1, 2)).abs().max() < 1e-12
    peaks = torch.fft.fft(bank[::4].sum(1), 1000).abs().argmax(1) / 1000
    assert peaks.tolist() == pytest.approx([0.5 / 1.2574**scale for scale in range(5)], abs=1e-3)
    centre = bank[0].abs()[31:, 31:]
    widths = [
        (-0.5 / math.log(value / centre[0, 0])) ** 0.5 for value in (centre[0, 1], centre[1, 0])
    ]
    assert widths == pytest.approx([3.286, 0.911], abs=1e-3)


@pytest.mark.parametrize("directions", [2, 3, 6, 7])
def test_factors_rebuild_the_round_bank(directions):
    rebuilt = torch.einsum("ty,tx,ft->fyx", *round_gabor_factors(31, directions, 0.0916, 4.1))
    torch.testing.assert_close(
        rebuilt, gabor_bank(31, orientations(directions), 0.0916, 4.1, 4.1).real
    )
