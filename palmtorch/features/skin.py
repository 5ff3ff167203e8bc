"""Which cells of an ROI show skin. A cell is 4 × 4 pixels.

Blank and burnt-out areas, and the edges of shadows, look the same on anybody's hand. They must
never count as agreement.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from palmtorch_kernels.resampling import box_mean

CELL_PIXELS = 4

# In grey levels. Rounding a smooth shading to whole levels leaves less; skin leaves ten times more.
_LEAST_ROUGHNESS = 0.25
_LEAST_STEP = 0.3  # As a difference of logarithms. The palm's own relief stays below it.
_BLACK_LEVEL = 8  # Keeps noise in the dark from looking like steps.


def texture(cells: Tensor) -> Tensor:
    """Each cell's brightness less that of its neighbourhood: (N, 32, 32) -> (N, 30, 30)."""
    return (cells - box_mean(cells, 3))[:, 1:-1, 1:-1]


def is_flat(texture: Tensor) -> Tensor:
    """(N, 30, 30) -> (N, 30, 30) float, 1 where there is no texture."""
    return box_mean(texture.abs(), 3).lt_(_LEAST_ROUGHNESS)


def skin_mask(cells: Tensor) -> Tensor:
    """Mean grey levels (N, 32, 32) -> (N, 32, 32) float, 1 on skin and 0 elsewhere."""
    flat = F.pad(is_flat(texture(cells)), [1, 1, 1, 1])
    # Flatness only shows two cells inside a blank area, so it spreads farther than an edge.
    return (box_mean(flat, 7) + box_mean(_is_step(cells), 5)).eq_(0)


def _is_step(cells: Tensor) -> Tensor:
    """Where the brightness changes at once and, unlike across a crease, does not come back."""
    levels = (cells + _BLACK_LEVEL).log_()
    padded = F.pad(levels, [3, 3, 3, 3], mode="replicate")
    steps = []
    for axis, strip in ((1, padded[:, :, 3:-3]), (2, padded[:, 3:-3])):
        near, far = (
            strip.narrow(axis, 3 + gap, 32) - strip.narrow(axis, 3 - gap, 32) for gap in (1, 3)
        )
        steps.append(torch.minimum(near.abs(), far * near.sign()).relu_())
    return torch.hypot(*steps).gt_(_LEAST_STEP)
