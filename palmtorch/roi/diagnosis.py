"""Why a shape gave no finger valleys, so that the person can be told what to do."""

import math
from itertools import permutations

import cv2
import numpy as np

from palmtorch.errors import Refusal
from palmtorch.roi.silhouette import SKIN, Silhouette
from palmtorch.roi.valleys import MAX_VALLEYS, find_tips, find_valleys

_DARK = 20  # grey level
# Widths of the shape's edge, in its radii.
_BLURRED_EDGE, _NO_EDGE = 0.4, 0.7
_REACH = 1.85  # palm radii from its centre to the middle of the fingers


def diagnose(shape: Silhouette) -> Refusal:
    """What most likely keeps the shape from being an open hand in full view."""
    on_frame = shape.at_frame(shape.outline)
    valleys = find_valleys(shape)
    if on_frame.all() or np.mean(shape.mask == SKIN) > 0.85 or len(valleys) > MAX_VALLEYS:
        return Refusal.NO_HAND
    if not shape.stands_out(shape.centre, shape.radius):
        return Refusal.NO_HAND
    inside, outside = (cv2.mean(shape.grey, mask)[0] for mask in (shape.mask, ~shape.mask))
    edge = _edge_width(shape, shape.outline[~on_frame], abs(inside - outside))
    gaps = sum(abs(valley.opening) > 0.6 for valley in valleys)
    contact = np.abs(shape.outline[on_frame] - shape.centre) / shape.radius
    cut_off = bool((contact < 1.5).any())
    # A cut through the palm is longer than one through the wrist.
    cut_through = np.count_nonzero(contact < 1.6) * shape.reduction > 1.9 * shape.radius
    # Where the frame bounds the circle, its radius is not the palm's, and fingers seem wide.
    shrunk = cut_through and contact.min() < 1.1 and gaps >= 2
    limbs = _limbs(shape)
    closed = _has_closed_fingers(shape, limbs)

    if edge > _NO_EDGE or not (cut_off or closed or gaps >= 2):
        return Refusal.NO_HAND
    if max(inside, outside) < _DARK:
        return Refusal.TOO_DARK if gaps or closed else Refusal.NO_HAND
    if edge > _BLURRED_EDGE:
        return Refusal.BLURRED if gaps or closed else Refusal.NO_HAND
    if _has_uneven_fingers(limbs) and gaps < 4 and not shrunk:
        return Refusal.FINGERS_CLOSED
    if closed and not (cut_off and (cut_through or gaps >= 4)):
        return Refusal.FINGERS_CLOSED
    return Refusal.PALM_CUT_OFF if cut_off else Refusal.FINGERS_CLOSED


def _edge_width(shape: Silhouette, border: np.ndarray, contrast: float) -> float:
    """Over how many radii the level changes from the shape's to its background's."""
    steps = cv2.morphologyEx(shape.grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    pixels = border / shape.reduction
    slope = float(np.median(steps[pixels.imag.astype(int), pixels.real.astype(int)])) / 2
    # Shading too has a step of one grey level at every threshold.
    return contrast / max(slope - 0.5, 1e-3) * shape.reduction / shape.radius


def _has_closed_fingers(shape: Silhouette, limbs: list[tuple[float, float]]) -> bool:
    """Whether a limb at least two fingers wide leaves the palm, and is not the arm."""
    tips = find_tips(shape)
    tips = tips[~shape.at_frame(tips)] - shape.centre
    ends = np.angle(tips[np.abs(tips) > _REACH * shape.radius])
    for number, (direction, width) in enumerate(limbs):
        others = np.array([other for other, _ in limbs[:number] + limbs[number + 1 :]])
        # The arm runs out of the image, and has no finger beside it.
        is_arm = not (_within(ends, direction, 30) or _within(others, direction, 65))
        if 0.75 < width < 3 and not is_arm:
            return True
    return False


def _has_uneven_fingers(limbs: list[tuple[float, float]]) -> bool:
    """Whether a single finger lies beside several that touch."""
    return any(
        0.25 < thin < 0.65 and 1.7 * thin < thick < 2 and math.cos(one - other) > 0.55
        for (one, thin), (other, thick) in permutations(limbs, 2)
    )


def _limbs(shape: Silhouette) -> list[tuple[float, float]]:
    """What crosses a circle around the palm: directions in radians, and widths in palm radii."""
    step = 2 * np.pi / 180
    circle = shape.centre + _REACH * shape.radius * np.exp(1j * step * np.arange(180))
    inside = shape.contains(circle)
    first_outside = int(inside.argmin())
    changes = np.diff(np.roll(inside, -first_outside), append=False)
    arcs = (np.flatnonzero(changes) + first_outside).reshape(-1, 2).tolist()
    return [((start + end + 1) / 2 * step, (end - start) * step * _REACH) for start, end in arcs]


def _within(directions: np.ndarray, direction: float, degrees: float) -> bool:
    return bool((np.cos(directions - direction) > np.cos(np.radians(degrees))).any())
