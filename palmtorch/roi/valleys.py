"""The bottoms of the gaps between fingers."""

import cmath
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from palmtorch.roi.silhouette import Silhouette

# In radii of the palm.
_MIN_DEPTH = 0.12
_WALL = 0.3
_MIN_HOLE = 0.4


@dataclass(frozen=True)
class Valley:
    point: complex
    opening: complex  # towards the fingertips; of length 1 in a slit, 0 on a straight edge


def find_valleys(shape: Silhouette) -> list[Valley]:
    """Where the border comes nearest to the palm's centre, between two stretches far from it."""
    wall = max(2, round(_WALL * shape.radius / shape.reduction))
    dips = _dips(np.abs(shape.outline - shape.centre), _MIN_DEPTH * shape.radius)
    valleys = [_valley(shape.outline, index, wall) for index in dips]
    for hole in shape.holes:  # two fingers that touch further up enclose their gap
        reach = np.abs(hole - shape.centre)
        if reach.min() > 0.8 * shape.radius and np.ptp(reach) > _MIN_HOLE * shape.radius:
            valleys.append(_valley(hole, int(reach.argmin()), wall))
    return valleys


def _valley(border: NDArray[np.complex128], index: int, wall: int) -> Valley:
    before, point, after = border.take([index - wall, index, index + wall], mode="wrap").tolist()
    walls = (cmath.rect(1, cmath.phase(end - point)) for end in (before, after))
    return Valley(point, sum(walls) / 2)


def _dips(heights: NDArray, depth: float) -> list[int]:
    """The minima of a closed curve from which it rises by `depth` on both sides."""
    start = int(heights.argmax())
    curve = np.concatenate([heights[start:], heights[: start + 1]])
    rising = np.diff(curve) > 0
    turns = np.append(np.flatnonzero(rising[1:] != rising[:-1]) + 1, len(heights))
    dips, falling, extreme, place = [], False, float(curve[0]), 0
    for index, height in zip(turns.tolist(), curve[turns].tolist(), strict=True):
        if (height < extreme) == falling:
            extreme, place = height, index
        elif abs(height - extreme) > depth:
            if falling:
                dips.append((start + place) % len(heights))
            falling, extreme, place = not falling, height, index
    return dips
