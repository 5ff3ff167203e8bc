"""The named ways to place the square on a palm.

Galleries record these names, so a recipe never changes: a different square is a new version.
"""

from collections.abc import Callable
from statistics import fmean

from palmtorch.errors import InputError, NoPalmError, Refusal
from palmtorch.roi.geometry import Axes
from palmtorch.roi.landmarks import Landmarks
from palmtorch.roi.silhouette import Silhouette

DEFAULT_RECIPE = "two-gap/1"

_HALF_WIDTH = 0.82  # of the usual palm, in spans
_USUAL_REST = 0.3  # of a finger's base, where the image ends before the hand does
_SIDE, _TOP = 0.63, 0.11  # the two-gap square and its distance from the gaps, in palm widths

# The axes in which the ROI is the unit square.
Recipe = Callable[[Silhouette, Landmarks], Axes]


def _two_gap(shape: Silhouette, valleys: Landmarks) -> Axes:
    """Tamrakar and Khanna: a square centred under the line that touches the two outer gaps."""
    axes = valleys.axes
    edges = (
        shape.steps_to_edge(axes.to_image(depth * 1j), way * axes.unit) or _HALF_WIDTH
        for depth in (0.3, 0.4, 0.5)
        for way in (-1, 1)
    )
    # The gaps move apart as fingers spread, and the palm's edges move with the light, so the two
    # size the square together. The cap keeps a thumb that lies alongside out of it.
    width = 2 * fmean(min(edge, 1) for edge in edges)
    size = (width + 2 * _HALF_WIDTH) / 2
    return axes.window(size * complex(-_SIDE / 2, _TOP), size * _SIDE)


def _three_valley(shape: Silhouette, valleys: Landmarks) -> Axes:
    """Ekinci and Aykut: the square's top joins the midpoints of the outer fingers' bases."""
    if valleys.middle is None:
        raise NoPalmError(Refusal.FINGERS_CLOSED)
    midpoints = []
    for valley in (valleys.left, valleys.right):
        step = valley - valleys.middle
        # Starting inside the finger keeps the gap's own wall from counting as the hand's edge.
        steps = shape.steps_to_edge(valley + 0.45 * step, step) or _USUAL_REST
        midpoints.append(valley + (0.45 + steps) / 2 * step)
    return Axes(midpoints[0], midpoints[1] - midpoints[0])


RECIPES: dict[str, Recipe] = {
    "two-gap/1": _two_gap,
    "three-valley/1": _three_valley,
}


def resolve_recipe(name: str | None) -> str:
    """A recipe's full name: the default for None, the newest version for a name without one."""
    if name is None:
        return DEFAULT_RECIPE
    for recipe in reversed(RECIPES):
        if name in (recipe, recipe.partition("/")[0]):
            return recipe
    raise InputError(f"There is no ROI recipe '{name}'. This release has {', '.join(RECIPES)}.")
