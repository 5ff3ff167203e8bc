"""Which cells of an ROI show skin, judged against the ROI's own texture. A cell is 4 × 4 pixels.

Blank areas, print, glints and the edges of shadows look the same on anybody's hand, and must never
count as agreement. Every measure here is a ratio, so a camera's contrast plays no part.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from palmtorch_kernels.resampling import box_mean, shrink

CELL_PIXELS = 4

_FLAT = 0.14  # Of the ROI's typical relief, as is the next.
_BRIGHT = 9.0
_BLANK, _TINY = 0.02, 1e-3  # In grey levels.


class Skin(NamedTuple):
    """For N ROIs.

    Attributes:
        mask: (N, 32, 32) float, 1 on skin and 0 elsewhere.
        unevenness: (N,) the relief's root mean square over its usual size. Folds, deep creases
            and edges raise it.
    """

    mask: Tensor
    unevenness: Tensor


def find_skin(images: Tensor) -> Skin:
    """(N, 64, 64) ROIs of half the size."""
    relief = images - box_mean(images, 3, times=2)
    roots = shrink(relief.abs().sqrt_(), 2)
    # A geometric mean is hardly raised by print or an edge. Blank cells are left out of it.
    is_textured = (roots > _BLANK**0.5).float()
    logs = (roots.clamp_min(_TINY).log() * is_textured).sum((1, 2), True)
    typical = (2 * logs / (is_textured.sum((1, 2), True) + 1)).exp()
    is_flat = box_mean(roots, 3).square_().lt_((_FLAT * typical).clamp_min(_BLANK))
    unevenness = (
        torch.linalg.vector_norm(relief, dim=(1, 2)) / 64 / (roots.mean((1, 2)) ** 2 + _TINY)
    )
    # A crease is only darker than the skin around it. An edge has a bright side too.
    is_bright = shrink(relief.gt_(_BRIGHT * typical), 2)
    # A flat area shows only some way inside its edge, so it is widened more.
    mask = box_mean(box_mean(is_flat, 5) + is_bright, 3).eq_(0)
    return Skin(mask, unevenness)
