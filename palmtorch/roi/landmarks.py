"""Which valleys are the fingers', judged by the proportions of a hand.

Lengths are in spans: the distance from the index/middle valley to the ring/little valley. The
line through the two is the x axis, their midpoint is the origin, and the palm lies at y > 0.
"""

import cmath
import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from palmtorch.roi.geometry import Axes
from palmtorch.roi.silhouette import BACKGROUND, SKIN, Silhouette
from palmtorch.roi.valleys import Valley

_MIN_SPAN = 14  # pixels of the reduced image
_MAX_VALLEYS = 14
_NARROW = 0.4  # the least opening of a gap between two fingers

# What each proportion may be: the least, the usual and the most.
PROPORTIONS = {
    "span in palm radii": (0.55, 1.0, 1.55),
    "bearing of the palm's centre": (-23, 0, 23),
    "lean of the outer gaps": (-32, 0, 32),
    "fan of the outer gaps": (-15, 45, 115),
    "half-width of the palm": (0.68, 0.95, 1.3),
    "x of the middle gap": (-0.17, 0, 0.17),
    "y of the middle gap": (-0.34, -0.13, 0.1),
    "x of the plate": (-0.3, 0, 0.3),
    "y of the plate": (-0.25, 0.05, 0.33),
}


@dataclass(frozen=True)
class Landmarks:
    """The finger valleys, from left to right when the fingers point up."""

    left: complex
    middle: complex | None  # None where the middle and ring fingers touch
    right: complex
    misfit: float  # 0 for the usual hand, 1 where a proportion is at its limit

    @property
    def axes(self) -> Axes:
        return Axes.between(self.left, self.right)


def find_landmarks(shape: Silhouette, valleys: list[Valley]) -> Landmarks | None:
    """The valleys that best fit the proportions of a hand, if any do."""
    if len(valleys) > _MAX_VALLEYS:
        return None
    gaps = [valley for valley in valleys if abs(valley.opening) > _NARROW]
    fits = [_as_finger_gaps(shape, left, right, valleys) for left, right in permutations(gaps, 2)]
    return min(filter(None, fits), key=lambda fit: fit.misfit, default=None)


def _as_finger_gaps(
    shape: Silhouette, left: Valley, right: Valley, valleys: list[Valley]
) -> Landmarks | None:
    across = right.point - left.point
    if abs(across) < _MIN_SPAN * shape.reduction or ((shape.centre - left.point) / across).imag < 0.6:
        return None
    for _ in range(2):
        ends = left.bottom(across), right.bottom(across)
        across = ends[1] - ends[0]
    axes = Axes.between(*ends)
    leans = [_degrees(gap.opening / (-1j * across)) for gap in (left, right)]
    sides = [shape.steps_to_edge(axes.to_image(0.3j), way * across) for way in (-1, 1)]
    measures = [
        ("span in palm radii", abs(across) / shape.radius),
        ("bearing of the palm's centre", _degrees(axes.from_image(shape.centre) / 1j)),
        ("lean of the outer gaps", (leans[0] + leans[1]) / 2),
        ("fan of the outer gaps", leans[1] - leans[0]),
        *(("half-width of the palm", side) for side in sides if side),
    ]

    others = {other: axes.from_image(other.point) for other in valleys if other not in (left, right)}
    between = [v for v, place in others.items() if abs(place.real) < 0.4 and -0.4 < place.imag < 0.4]
    middle = None
    if between:
        gap = max(between, key=lambda valley: others[valley].imag)
        middle = gap.bottom(across)
        place = axes.from_image(middle)
        kind = "middle gap" if abs(gap.opening) > 0.6 else "plate"
        measures += [(f"x of the {kind}", place.real), (f"y of the {kind}", place.imag)]
    misfit = max(_misfit(value, *PROPORTIONS[name]) for name, value in measures)
    if DEBUG is not None:
        DEBUG.append((misfit, measures, others))
    if misfit > 1 or not any(sides):
        return None
    if np.mean(shape.view(axes.window(-0.4 + 0.3j, 0.8), 16) == BACKGROUND) > 0.3:
        return None
    if middle is None:
        two_fingers = shape.view(axes.window(-0.3 - 0.75j, 0.6), 16)
        if not all(sides) or np.mean(two_fingers == SKIN) < 0.85:
            return None
        misfit += 1
    return Landmarks(ends[0], middle, ends[1], misfit)


DEBUG = None


def _misfit(value: float, least: float, usual: float, most: float) -> float:
    return (value - usual) / ((most if value > usual else least) - usual)


def _degrees(direction: complex) -> float:
    return math.degrees(cmath.phase(direction))
