"""Why a shape gave no finger valleys, so that the person can be told what to do."""

import cv2
import numpy as np

from palmtorch.errors import Refusal
from palmtorch.roi.geometry import Axes
from palmtorch.roi.silhouette import SKIN, Silhouette
from palmtorch.roi.valleys import MAX_VALLEYS, find_tips, find_valleys

_DARK = 20  # grey level
# Widths of the shape's edge, in its radii.
_BLURRED_EDGE, _NO_EDGE = 0.22, 0.55


def diagnose(shape: Silhouette) -> Refusal:
    """What most likely keeps the shape from being an open hand in full view."""
    on_frame = shape.at_frame(shape.outline)
    valleys = find_valleys(shape)
    if on_frame.mean() > 0.8 or np.mean(shape.mask == SKIN) > 0.85 or len(valleys) > MAX_VALLEYS:
        return Refusal.NO_HAND
    inside, outside = (cv2.mean(shape.grey, mask)[0] for mask in (shape.mask, ~shape.mask))
    edge = _edge_width(shape, shape.outline[~on_frame], abs(inside - outside))
    cut_off = bool((np.abs(shape.outline[on_frame] - shape.centre) < 1.5 * shape.radius).any())
    gaps = sum(abs(valley.opening) > 0.6 for valley in valleys)
    closed = _has_closed_fingers(shape)

    if edge > _NO_EDGE or not (cut_off or closed or gaps >= 2):
        return Refusal.NO_HAND
    if max(inside, outside) < _DARK:
        return Refusal.TOO_DARK if gaps or closed else Refusal.NO_HAND
    if edge > _BLURRED_EDGE:
        return Refusal.BLURRED if gaps or closed else Refusal.NO_HAND
    if closed and not (cut_off and gaps >= 3):
        return Refusal.FINGERS_CLOSED
    return Refusal.PALM_CUT_OFF if cut_off else Refusal.FINGERS_CLOSED


def _edge_width(shape: Silhouette, border: np.ndarray, contrast: float) -> float:
    """Over how many radii the level changes from the shape's to its background's."""
    steps = cv2.morphologyEx(shape.grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    pixels = border / shape.reduction
    slope = float(np.median(steps[pixels.imag.astype(int), pixels.real.astype(int)])) / 2
    # Shading too has a step of one grey level at every threshold.
    return contrast / max(slope - 0.5, 1e-3) * shape.reduction / shape.radius


def _has_closed_fingers(shape: Silhouette) -> bool:
    """Whether a part as long as a finger and twice as wide ends inside the image."""
    tips = find_tips(shape)
    for tip in tips[~shape.at_frame(tips)].tolist():
        length = abs(tip - shape.centre) / shape.radius
        along = Axes(shape.centre, (tip - shape.centre) / length)
        if (
            2 < length < 4.5
            and np.mean(shape.view(along.window(1.1 - 0.4j, 0.8), 12) == SKIN) > 0.9
        ):
            return True
    return False
