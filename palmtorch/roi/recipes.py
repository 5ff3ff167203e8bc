"""The named ways to place the square on a palm.

Galleries record these names, so a recipe never changes: a different square is a new version.
"""

from collections.abc import Callable

from palmtorch.errors import InputError, NoPalmError, Refusal
from palmtorch.roi.geometry import Axes
from palmtorch.roi.landmarks import Landmarks
from palmtorch.roi.silhouette import Silhouette

DEFAULT_RECIPE = "two-gap/1"

# The axes in which the ROI is the unit square.
Recipe = Callable[[Silhouette, Landmarks], Axes]


def _two_gap(shape: Silhouette, valleys: Landmarks) -> Axes:
    """Tamrakar and Khanna: a square centred under the line that touches the two outer gaps."""
    side = 1.2
    return valleys.axes.window(complex(-side / 2, 0.2), side)


def _three_valley(shape: Silhouette, valleys: Landmarks) -> Axes:
    """Ekinci and Aykut: the square's top joins the midpoints of the outer fingers' bases."""
    if valleys.middle is None:
        raise NoPalmError(Refusal.FINGERS_CLOSED)
    midpoints = []
    for valley in (valleys.left, valleys.right):
        step = valley - valleys.middle
        # Starting inside the finger keeps the gap's own wall from counting as the hand's edge.
        steps = shape.steps_to_edge(valley + 0.45 * step, step)
        if steps is None:
            raise NoPalmError(Refusal.PALM_CUT_OFF)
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
