import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st

from palmtorch_kernels.borders import on_both_axes
from palmtorch_kernels.wavelets import approximation_matrix

WAVELETS = ["db1", "db4", "db7", "sym4", "coif4", "bior4.4"]
EXTENSIONS = ["symmetric", "periodization"]


def taps(wavelet, device):
    found = pywt.Wavelet(wavelet)
    return torch.tensor([found.dec_lo, found.dec_hi], dtype=torch.float64, device=device)


@pytest.mark.parametrize("wavelet", WAVELETS)
@given(size=st.integers(2, 70), extension=st.sampled_from(EXTENSIONS))
def test_one_level_of_any_size_equals_pywavelets(wavelet, size, extension, device):
    images = np.random.default_rng(size).normal(size=(2, size, size))
    matrix = approximation_matrix(taps(wavelet, device)[0], size, 1, extension)
    found = on_both_axes(matrix, torch.tensor(images, device=device))
    np.testing.assert_allclose(found.cpu(), pywt.dwt2(images, wavelet, extension)[0], atol=1e-12)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("wavelet", WAVELETS)
def test_two_levels_in_one_matrix_equal_pywavelets(wavelet, extension, device):
    images = np.random.default_rng(0).uniform(0, 255, (2, 128, 128))
    matrix = approximation_matrix(taps(wavelet, device)[0], 128, 2, extension)
    found = on_both_axes(matrix, torch.tensor(images, device=device))
    expected = pywt.wavedec2(images, wavelet, extension, level=2)[0]
    np.testing.assert_allclose(found.cpu(), expected, atol=1e-9)
