"""Why a shape gave no finger valleys, so that the person can be told what to do."""

import math
from itertools import permutations

import cv2
import numpy as np

from palmtorch.errors import Refusal
from palmtorch.roi.silhouette import BACKGROUND, SKIN, Silhouette
from palmtorch.roi.valleys import MAX_VALLEYS, find_tips, find_valleys

_DARK = 20  # grey level
# Widths of the shape's edge, in its radii.
_BLURRED_EDGE, _NO_EDGE = 0.4, 0.7
_SEAM = 0.87  # of the level of the skin beside it
_SECOND_LOOKS = 4
_REACH = 1.85  # palm radii from its centre to the middle of the fingers


def diagnose(shapes: list[Silhouette]) -> Refusal:
    """Why none of an image's shapes, the likeliest first, is an open hand in full view."""
    first, *others = shapes
    reason = _fault(first)
    if reason == Refusal.NO_HAND and first.stands_out(first.centre, first.radius):
        # Some of the background may have joined the hand, and another threshold parts them.
        alike = [shape for shape in others if shape.tones.bright == first.tones.bright]
        if Refusal.FINGERS_CLOSED in map(_fault, alike[:_SECOND_LOOKS]):
            return Refusal.FINGERS_CLOSED
    return reason


def _fault(shape: Silhouette) -> Refusal:
    on_frame = shape.at_frame(shape.outline)
    valleys = find_valleys(shape)
    if on_frame.all() or shape.coverage > 0.85 or len(valleys) > MAX_VALLEYS:
        return Refusal.NO_HAND
    if not shape.stands_out(shape.centre, shape.radius):
        return Refusal.NO_HAND
    inside, outside = (shape.grey[shape.mask == part].mean() for part in (SKIN, BACKGROUND))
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
    # A circle that the frame bounds lies within the palm, whose creases would pass for seams.
    if gaps < 3 and (contact > 1.03).all() and _has_seams(shape):
        return Refusal.FINGERS_CLOSED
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


def _has_seams(shape: Silhouette) -> bool:
    """Whether two dark lines or more run outwards through the skin, between fingers that touch."""
    turns = np.exp(2j * np.pi * np.arange(-10, 370) / 360)
    rings: np.ndarray = shape.centre + shape.radius * np.outer(np.linspace(1.1, 1.7, 9), turns)
    levels, across = shape.levels_at(rings), np.ones((1, 13), np.uint8)
    inside = cv2.erode(shape.contains(rings).view(np.uint8), across) > 0
    dark = inside & (levels < _SEAM * cv2.morphologyEx(levels, cv2.MORPH_CLOSE, across))
    seams = (dark[:, 10:-10] & ~dark[:, 9:-11]).sum(1)
    return bool(np.count_nonzero(seams >= 2) >= 3)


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
