"""Shrinking and smoothing batches of square images."""

from functools import cache

import torch
from torch import Tensor

from palmtorch_kernels.borders import filter_matrix, on_both_axes


def shrink(images: Tensor, factor: int) -> Tensor:
    """The mean of each `factor` × `factor` square: (..., S, S) -> (..., S / factor, S / factor).

    On the CPU, adding rows and one matrix product is several times faster than `avg_pool2d`.
    """
    if factor == 1:
        return images.float()
    summable = images.short() if images.dtype == torch.uint8 else images
    first, *others = summable.unflatten(-2, (-1, factor)).unbind(-2)
    rows = first + others.pop()
    for other in others:
        rows += other
    return rows.float() @ _column_means(images.shape[-1], factor, images.device)


def box_mean(images: Tensor, width: int, times: int = 1) -> Tensor:
    """The mean around each pixel, with mirrored borders: (N, S, S) -> (N, S, S)."""
    return on_both_axes(_box(images.shape[-1], width, times, images.device), images)


def blur(images: Tensor, sigma: float) -> Tensor:
    """A Gaussian mean of the pixels inside the image: (N, S, S) -> (N, S, S)."""
    enlarge, reduce = _gaussian(images.shape[-1], sigma, images.device)
    return on_both_axes(enlarge, on_both_axes(reduce, images))


@cache
def _column_means(size: int, factor: int, device: torch.device) -> Tensor:
    return torch.eye(size // factor, device=device).repeat_interleave(factor, 0) / factor**2


@cache
def _box(size: int, width: int, times: int, device: torch.device) -> Tensor:
    return filter_matrix(torch.ones(width) / width, size).matrix_power(times).to(device)


@cache
def _gaussian(size: int, sigma: float, device: torch.device) -> tuple[Tensor, Tensor]:
    """Two thin matrices whose product blurs. A wide blur keeps few frequencies."""
    distances = (torch.arange(size).double()[:, None] - torch.arange(size)) / sigma
    weights = torch.softmax(-0.5 * distances**2, 1)
    left, gains, right = torch.linalg.svd(weights)
    kept = gains > 1e-3
    enlarge = left[:, kept] * gains[kept]
    enlarge /= enlarge @ right[kept].sum(1, keepdim=True)  # A flat image stays flat.
    return enlarge.float().to(device), right[kept].float().to(device)
