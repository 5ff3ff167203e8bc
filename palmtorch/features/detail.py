"""Whether an ROI shows enough palm-like detail to be matched at all."""

import torch
import torch.nn.functional as F
from torch import Tensor

from palmtorch.features.skin import CELL_PIXELS
from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.resampling import box_mean, shrink

_LEAST_ROUGHNESS = 0.22  # In grey levels: more than rounding a smooth shading can leave.
_LEAST_TEXTURED_SHARE = 0.3
_MOST_REDUNDANCY = 5.2  # Palms stay below 4.
_LEAST_SMOOTHNESS = 0.24  # Palms stay above 0.6, unless sensor noise drowns them.
_MOST_BREADTH = 2.7  # Coarse texture over fine. Palms stay below 2.5, unless they are blurred.
# JPEG turns a blank wall into faint texture: plateaus, and noise that is smooth but never broad.
_FAINT, _MOST_PLATEAU, _LEAST_BREADTH = 1.2, 0.55, 0.85
_BYTES_EACH = 60_000


def has_palm_detail(rois: Tensor) -> Tensor:
    """(N, 128, 128) uint8 -> (N,) bool: false for flat, smooth, striped and noise images."""
    return map_batches(_has_palm_detail, rois, _BYTES_EACH)


def _has_palm_detail(rois: Tensor) -> Tensor:
    cells = shrink(rois, CELL_PIXELS)
    relief, roughness = _texture(cells)
    usual = roughness.mean((1, 2))
    breadth = _texture(shrink(cells, 2))[1].mean((1, 2)) / usual
    textured = roughness.ge_(_LEAST_ROUGHNESS)
    # Signs, so that the edge of a burnt-out area weighs no more than the skin beside it.
    pattern = relief.sign() * textured
    pattern = F.pad(pattern - pattern.mean((1, 2), keepdim=True), [1, 1, 1, 1])
    is_wall = (breadth < _LEAST_BREADTH) | (_plateaus(rois, textured) > _MOST_PLATEAU)
    return (
        (textured.mean((1, 2)) >= _LEAST_TEXTURED_SHARE)
        & (_redundancy(pattern) <= _MOST_REDUNDANCY)
        & (_smoothness(rois, relief) >= _LEAST_SMOOTHNESS)
        & (breadth <= _MOST_BREADTH)
        & ~(is_wall & (usual < _FAINT))
    )


def _texture(cells: Tensor) -> tuple[Tensor, Tensor]:
    """(N, S, S) -> the relief and its local size, each (N, S − 2, S − 2)."""
    relief = (cells - box_mean(cells, 3))[:, 1:-1, 1:-1].contiguous()
    # A curved shading has relief too, but of one sign only.
    return relief, box_mean(relief.abs(), 3).sub_(box_mean(relief, 3).abs_())


def _redundancy(patterns: Tensor) -> Tensor:
    """The spread of the power spectrum: near 2 for skin or noise, and tens for stripes."""
    squares = torch.view_as_real(torch.fft.rfft2(patterns)).square_()
    power = squares[..., 0] + squares[..., 1]
    return power.square().mean((1, 2)) / power.mean((1, 2)).square().clamp_min(1e-12)


def _smoothness(rois: Tensor, relief: Tensor) -> Tensor:
    """Relief between cells over the differences between pixels, which is 0.17 in white noise."""
    rows = rois[:, 4::8].float()
    return relief.abs().mean((1, 2)) / rows.diff().abs_().mean((1, 2))


def _plateaus(rois: Tensor, textured: Tensor) -> Tensor:
    """The share of the (N, 30, 30) textured cells in which three neighbouring pixels are equal."""
    corner, right, below = (rois[:, y:-4:4, x:-4:4] for y, x in ((5, 5), (5, 6), (6, 5)))
    is_level = (corner ^ right).bitwise_or_(corner ^ below) == 0
    return (is_level * textured).sum((1, 2)) / textured.sum((1, 2))
