import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from palmtorch_kernels.filtering import SpectralBank, correlate, index_of_lowest
from palmtorch_kernels.resampling import blur, box_mean, shrink, turn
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


def test_smoothing_equals_opencv(device):
    images = torch.tensor(IMAGES).to(device)
    np.testing.assert_allclose(box_mean(images, 5)[0].cpu(), cv2.blur(IMAGES[0], (5, 5)), atol=1e-5)
    expected = cv2.GaussianBlur(IMAGES[0], (0, 0), 2)
    np.testing.assert_allclose(
        blur(images, 2)[0, 8:-8, 8:-8].cpu(), expected[8:-8, 8:-8], atol=1e-3
    )


def test_a_quarter_turn_is_anticlockwise(device):
    images = torch.tensor(IMAGES).to(device)
    torch.testing.assert_close(turn(images, 90), images.rot90(1, (1, 2)), atol=1e-4, rtol=0)
