import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st

from palmtorch_kernels.borders import on_both_axes
from palmtorch_kernels.wavelets import approximation_matrix, dwt2

WAVELETS = ["db1", "db4", "db7", "sym4", "coif4", "bior4.4"]
EXTENSIONS = ["symmetric", "periodization"]


def taps(wavelet, device):
    found = pywt.Wavelet(wavelet)
    return torch.tensor([found.dec_lo, found.dec_hi], dtype=torch.float64, device=device)


@pytest.mark.parametrize("wavelet", WAVELETS)
@given(size=st.integers(2, 70), extension=st.sampled_from(EXTENSIONS))
def test_all_four_bands_equal_pywavelets(wavelet, size, extension, device):
    images = np.random.default_rng(size).normal(size=(2, size, size))
    approximation, details = pywt.dwt2(images, wavelet, extension)
    bands = dwt2(torch.tensor(images, device=device), *taps(wavelet, device), extension)
    for band, expected in zip(bands, [approximation, *details], strict=True):
        np.testing.assert_allclose(band.cpu(), expected, atol=1e-12)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("wavelet", WAVELETS)
def test_two_levels_in_one_matrix_equal_pywavelets(wavelet, extension, device):
    images = np.random.default_rng(0).uniform(0, 255, (2, 128, 128))
    matrix = approximation_matrix(taps(wavelet, device)[0], 128, 2, extension)
    found = on_both_axes(matrix, torch.tensor(images, device=device))
    expected = pywt.wavedec2(images, wavelet, extension, level=2)[0]
    np.testing.assert_allclose(found.cpu(), expected, atol=1e-9)
