"""Shrinking, smoothing and turning batches of square images."""

import math
from functools import cache

import torch
import torch.nn.functional as F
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


def box_mean(images: Tensor, width: int) -> Tensor:
    """The mean around each pixel, with mirrored borders: (N, S, S) -> (N, S, S)."""
    return on_both_axes(_box(images.shape[-1], width, images.device), images)


def blur(images: Tensor, sigma: float) -> Tensor:
    """A Gaussian mean of the pixels inside the image: (N, S, S) -> (N, S, S)."""
    return on_both_axes(_gaussian(images.shape[-1], sigma, images.device), images)


def turn(images: Tensor, degrees: float) -> Tensor:
    """Turn about the centre, anticlockwise, with mirrored borders: (N, S, S) -> (N, S, S)."""
    if degrees == 0:
        return images
    grid = _turned_grid(images.shape[-1], degrees, images.device)
    return F.grid_sample(images[None], grid, padding_mode="reflection", align_corners=False)[0]


@cache
def _column_means(size: int, factor: int, device: torch.device) -> Tensor:
    return torch.eye(size // factor, device=device).repeat_interleave(factor, 0) / factor**2


@cache
def _box(size: int, width: int, device: torch.device) -> Tensor:
    return filter_matrix(torch.ones(width) / width, size).to(device)


@cache
def _gaussian(size: int, sigma: float, device: torch.device) -> Tensor:
    distances = (torch.arange(size)[:, None] - torch.arange(size)) / sigma
    # Cutting the tails off keeps subnormal numbers, which are slow, out of the products.
    weights = torch.exp(-0.5 * distances**2) * (distances.abs() < 4)
    return (weights / weights.sum(1, keepdim=True)).to(device)


@cache
def _turned_grid(size: int, degrees: float, device: torch.device) -> Tensor:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    rotation = torch.tensor([[[cos, -sin, 0], [sin, cos, 0]]], device=device)
    return F.affine_grid(rotation, [1, 1, size, size], align_corners=False)
