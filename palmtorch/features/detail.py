"""Whether an ROI shows enough palm-like detail to be matched at all."""

import torch
import torch.nn.functional as F
from torch import Tensor

from palmtorch.features.skin import CELL_PIXELS, roughness, texture
from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.resampling import box_mean, shrink

_LEAST_ROUGHNESS = 0.22  # In grey levels: more than rounding a smooth shading can leave.
_LEAST_TEXTURED_SHARE = 0.3
_MOST_REDUNDANCY = 5.2  # Palms stay below 4.
_LEAST_SMOOTHNESS = 0.24  # Palms stay above 0.6, unless sensor noise drowns them.
_BYTES_EACH = 60_000


def has_palm_detail(rois: Tensor) -> Tensor:
    """(N, 128, 128) uint8 -> (N,) bool: false for flat, smooth, striped and noise images."""
    return map_batches(_has_palm_detail, rois, _BYTES_EACH)


def redundancy(planes: Tensor) -> Tensor:
    """How much the planes repeat themselves: (N, planes, H, W) -> (N,).

    It is the spread of the power spectrum: near 2 for skin or noise, more for blur, and tens for
    stripes. The variance of chance agreement between two images grows with it.
    """
    squares = torch.view_as_real(torch.fft.rfft2(planes)).square_().sum(1)
    power = squares[..., 0] + squares[..., 1]
    return power.square().mean((1, 2)) / power.mean((1, 2)).square().clamp_min(1e-12)


def _has_palm_detail(rois: Tensor) -> Tensor:
    cells = shrink(rois, CELL_PIXELS)
    relief = texture(cells).contiguous()
    # A curved shading has relief too, but of one sign only.
    textured = roughness(relief).sub_(box_mean(relief, 3).abs_()).ge_(_LEAST_ROUGHNESS)
    # Signs, so that the edge of a burnt-out area weighs no more than the skin beside it.
    pattern = relief.sign() * textured
    pattern = F.pad(pattern - pattern.mean((1, 2), keepdim=True), [1, 1, 1, 1])
    return (
        (textured.mean((1, 2)) >= _LEAST_TEXTURED_SHARE)
        & (redundancy(pattern[:, None]) <= _MOST_REDUNDANCY)
        & (_smoothness(rois, relief) >= _LEAST_SMOOTHNESS)
    )


def _smoothness(rois: Tensor, relief: Tensor) -> Tensor:
    """Relief between cells over the differences between pixels, which is 0.17 in white noise."""
    rows = rois[:, 4::8].float()
    return relief.abs().mean((1, 2)) / rows.diff().abs_().mean((1, 2))
