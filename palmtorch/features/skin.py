"""Which cells of an ROI show skin. A cell is 4 × 4 pixels.

Blank and burnt-out areas, and the edges of shadows, look the same on anybody's hand. They must
never count as agreement.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from palmtorch_kernels.resampling import box_mean

CELL_PIXELS = 4

_FLAT = 0.12  # A roughness in grey levels, about what rounding a smooth shading leaves.
_LEAST_STEP = 0.3  # As a difference of logarithms. The palm's own relief stays below it.
_BLACK_LEVEL = 8  # Keeps noise in the dark from looking like steps.


def texture(cells: Tensor) -> Tensor:
    """Each cell's brightness less that of its neighbourhood: (N, 32, 32) -> (N, 30, 30)."""
    return (cells - box_mean(cells, 3))[:, 1:-1, 1:-1]


def roughness(texture: Tensor) -> Tensor:
    """The local size of the texture: (N, 30, 30) -> (N, 30, 30). On skin it is about 2."""
    return box_mean(texture.abs(), 3)


def skin_mask(cells: Tensor) -> Tensor:
    """Mean grey levels (N, 32, 32) -> (N, 32, 32) float, 1 on skin and 0 elsewhere."""
    flat = F.pad(roughness(texture(cells)).lt_(_FLAT), [1, 1, 1, 1])
    # The filters see two cells far, and flatness only shows two cells inside a blank area.
    return box_mean(flat + _is_step(cells), 5).eq_(0)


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
