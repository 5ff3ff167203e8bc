"""Which valleys are the fingers', judged by the proportions of a hand.

Lengths are in spans: the distance from the index/middle valley to the ring/little valley. The
line through the two is the x axis, their midpoint is the origin, and the palm lies at y > 0.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from palmtorch.roi.geometry import Axes
from palmtorch.roi.silhouette import BACKGROUND, SKIN, Silhouette
from palmtorch.roi.valleys import Valley

_MIN_SPAN = 14  # pixels of the reduced image


@dataclass(frozen=True)
class Landmarks:
    """The finger valleys, from left to right when the fingers point up."""

    left: complex
    middle: complex | None  # None where the middle and ring fingers touch
    right: complex

    @property
    def axes(self) -> Axes:
        return Axes.between(self.left, self.right)


def find_landmarks(shape: Silhouette, valleys: list[Valley]) -> Landmarks | None:
    """The finger valleys, if exactly one choice of them gives the proportions of a hand."""
    narrow = [valley for valley in valleys if abs(valley.opening) > 0.5]
    if len(valleys) > 12:
        return None
    found = [
        landmarks
        for left, right in permutations(narrow, 2)
        if (landmarks := _as_finger_gaps(shape, left, right, valleys))
    ]
    return found[0] if len(found) == 1 else None


def distance_to_edge(shape: Silhouette, start: complex, step: complex) -> float | None:
    """How many steps lead from `start` out of the hand; None if the image ends first."""
    ray = (shape.outline - start) / step
    ahead = ray[1:][((ray.imag[1:] > 0) != (ray.imag[:-1] > 0)) & (ray.real[1:] > 0)]
    if not len(ahead):
        return None
    steps = float(ahead.real.min())
    edge = (start + steps * step) / shape.reduction
    rows, columns = shape.mask.shape
    return steps if 1.5 < edge.real < columns - 2 and 1.5 < edge.imag < rows - 2 else None


def _as_finger_gaps(
    shape: Silhouette, left: Valley, right: Valley, valleys: list[Valley]
) -> Landmarks | None:
    axes = Axes.between(left.point, right.point)
    if abs(axes.unit) < _MIN_SPAN * shape.reduction:
        return None
    up = -1j * axes.unit / abs(axes.unit)
    if any((gap.opening / up).real < 0.5 * abs(gap.opening) for gap in (left, right)):
        return None
    places = [axes.from_image(valley.point) for valley in valleys]
    between = [place for place in places if abs(place.real) < 0.3 and -0.45 < place.imag < 0.15]
    middle = max(between, key=lambda place: place.imag, default=None)

    # One finger's width of palm lies beyond each of the two valleys.
    start = axes.to_image(0.3j)
    sides = [distance_to_edge(shape, start, way * axes.unit) for way in (-1, 1)]
    if not any(sides) or any(side and not 0.65 < side < 1.3 for side in sides):
        return None
    if (shape.view(axes.window(-0.4 + 0.2j, 0.8), 16) == BACKGROUND).mean() > 0.3:
        return None
    if middle is None:
        two_fingers = shape.view(axes.window(-0.3 - 0.75j, 0.6), 16)
        if not all(sides) or np.mean(two_fingers == SKIN) < 0.85:
            return None
    return Landmarks(left.point, None if middle is None else axes.to_image(middle), right.point)
