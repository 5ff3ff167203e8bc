import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from palmtorch_kernels.filtering import (
    SpectralBank,
    correlate,
    correlate_unshuffled,
    index_of_lowest,
)
from palmtorch_kernels.resampling import blur, box_mean, shrink
from palmtorch_kernels.winners import Winners

random = np.random.default_rng(0)
IMAGES = random.normal(size=(3, 32, 32)).astype(np.float32)


def opencv(images, filters):
    return np.array([[cv2.filter2D(image, -1, taps) for taps in filters] for image in images])


@pytest.mark.parametrize("stride", [1, 2, 4])
@pytest.mark.parametrize("size", [3, 13])
def test_correlation_equals_opencv(size, stride, device):
    filters = random.normal(size=(3, size, size)).astype(np.float32)
    found = correlate(torch.tensor(IMAGES).to(device), torch.tensor(filters).to(device), stride)
    middle = slice(stride // 2, None, stride)
    np.testing.assert_allclose(found.cpu(), opencv(IMAGES, filters)[..., middle, middle], atol=1e-4)


@pytest.mark.parametrize("stride", [1, 2])
def test_unshuffled_correlation_has_four_interleaved_grids_for_each_filter(stride, device):
    filters = random.normal(size=(3, 7, 7)).astype(np.float32)
    found = correlate_unshuffled(*(torch.tensor(it).to(device) for it in (IMAGES, filters)), stride)
    whole = opencv(IMAGES, filters)[..., stride // 2 :: stride, stride // 2 :: stride]
    for grid in range(4):
        expected = whole[..., grid // 2 :: 2, grid % 2 :: 2]
        np.testing.assert_allclose(found[:, grid::4].cpu(), expected, atol=1e-4)


@pytest.mark.parametrize("stride", [1, 2, 4])
def test_spectral_magnitudes_equal_opencv_with_wrapped_borders(stride, device):
    real, imaginary = random.normal(size=(2, 3, 9, 9))
    wrapped = np.pad(IMAGES, [(0, 0), (4, 4), (4, 4)], mode="wrap")
    expected = np.hypot(opencv(wrapped, real), opencv(wrapped, imaginary))
    bank = SpectralBank(torch.tensor(real + 1j * imaginary).to(device), 32, stride)
    found = bank.magnitudes(torch.tensor(IMAGES).to(device)).cpu()
    np.testing.assert_allclose(found, expected[..., 4:-4:stride, 4:-4:stride], atol=1e-4)


@pytest.mark.parametrize(("size", "side"), [(128, 41), (50, 50), (96, 12)])
@pytest.mark.parametrize("count", [3, 300])
def test_winners_equal_opencv_in_both_versions(size, side, count, device):
    images = random.integers(0, 256, (count, size, size), np.uint8)
    reduction = np.triu(np.tril(random.normal(size=(side, size)), size - side + 3), -3)
    factors = [*random.normal(size=(2, 3, 15)), random.normal(size=(4, 3)) * [1, 1, 0.5]]
    factors[2][0, 1] = 0
    winners = Winners(*(torch.tensor(it).to(device) for it in (reduction, *factors)), margin=500)
    responses = opencv(reduction @ images @ reduction.T, np.einsum("ty,tx,ft->fyx", *factors))
    expected = (responses + 500 * np.arange(4)[:, None, None]).argmin(1)
    found = winners(torch.tensor(images).to(device)).cpu().numpy()
    assert (found != expected).mean() < 1e-4  # Near ties may round either way.


@given(planes=st.integers(1, 9), seed=st.integers(0, 99))
def test_index_of_lowest_is_the_first_minimum(planes, seed, device):
    values = np.random.default_rng(seed).integers(0, 3, (planes, 50)).astype(np.float32)
    assert index_of_lowest(torch.tensor(values).to(device)).tolist() == values.argmin(0).tolist()


@pytest.mark.parametrize("factor", [1, 2, 4, 8])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_shrinking_takes_the_mean_of_each_square(factor, dtype, device):
    images = torch.randint(200, 256, (2, 32, 32), device=device).to(dtype)
    expected = torch.nn.functional.avg_pool2d(images.float(), factor)
    torch.testing.assert_close(shrink(images, factor), expected)


@pytest.mark.parametrize("times", [1, 2, 3])
def test_box_means_equal_opencv(times, device):
    expected = IMAGES[0]
    for _ in range(times):
        expected = cv2.blur(expected, (5, 5))
    found = box_mean(torch.tensor(IMAGES).to(device), 5, times)
    np.testing.assert_allclose(found[0].cpu(), expected, atol=1e-5)


@pytest.mark.parametrize("sigma", [1, 2, 5, 32])
def test_blur_is_close_to_a_gaussian_mean_of_the_pixels_inside(sigma, device):
    flat = np.ones_like(IMAGES[0])
    total, weight = (
        cv2.GaussianBlur(it, (65, 65), sigma, borderType=cv2.BORDER_CONSTANT)
        for it in (IMAGES[0], flat)
    )
    found = blur(torch.tensor(np.stack([IMAGES[0], flat])).to(device), sigma).cpu()
    np.testing.assert_allclose(found[0], total / weight, atol=1e-3)
    np.testing.assert_allclose(found[1], 1, atol=1e-5)
