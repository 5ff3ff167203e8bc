"""Finding a hand in an image, and cutting its ROI."""

import cmath
import math
from contextlib import suppress
from dataclasses import astuple, dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from palmtorch.data.images import ROI_SIZE, Grey
from palmtorch.errors import NoPalmError, Refusal
from palmtorch.roi.diagnosis import diagnose
from palmtorch.roi.geometry import Axes, as_complex, as_pairs, sample_square
from palmtorch.roi.landmarks import find_landmarks
from palmtorch.roi.recipes import DEFAULT_RECIPE, RECIPES, Recipe, resolve_recipe
from palmtorch.roi.refinement import is_between_fingers, refine
from palmtorch.roi.silhouette import SKIN, Silhouette, silhouettes
from palmtorch.roi.valleys import find_valleys

_MIN_SKIN = 0.85  # of the square
_MIN_SIDE = 32  # pixels
_EDGE_PIXELS, _TONE_WINDOW = 5, (31, 31)  # of the ROI
_DISTANT = 26  # a palm's radius in pixels of the reduced image


@dataclass(frozen=True, eq=False)
class Hand:
    """Where a hand lies, as x and y in the image's pixels."""

    outline: NDArray[np.float64]  # (N, 2)
    valleys: NDArray[np.float64]  # (3, 2) from left to right; (2, 2) if the middle gap is closed
    corners: NDArray[np.float64]  # (4, 2), the ROI's, clockwise from its top left

    @property
    def centre(self) -> NDArray[np.float64]:
        """(2,) the middle of the square."""
        return self.corners.mean(0)

    @property
    def side(self) -> float:
        """The square's side in pixels."""
        return abs(self.square.unit)

    @property
    def angle(self) -> float:
        """Degrees anticlockwise from fingers up."""
        return -math.degrees(cmath.phase(self.square.unit))

    def movement_from(self, earlier: "Hand") -> float:
        """How far the square's corners have moved at most, as a fraction of its side."""
        return self.square.movement_from(earlier.square)

    @property
    def square(self) -> Axes:
        """The axes in which the ROI is the unit square."""
        top_left, top_right = as_complex(self.corners[:2]).tolist()
        return Axes(top_left, top_right - top_left)


def locate_hand(grey: Grey, recipe: str = DEFAULT_RECIPE) -> Hand:
    """The hand in an (H, W) image. Raises NoPalmError where there is none to cut an ROI from."""
    place_square = RECIPES[resolve_recipe(recipe)]
    shapes, reason = [], None
    for shape in silhouettes(grey):
        shapes.append(shape)
        try:
            if hand := _as_hand(grey, shape, place_square):
                return hand
        except NoPalmError as error:
            reason = reason or error.reason
    if not shapes:
        raise NoPalmError(Refusal.NO_HAND)
    likeliest = shapes[0]
    if likeliest.reduction > 1 and likeliest.radius < _DISTANT * likeliest.reduction:
        with suppress(NoPalmError):
            return _look_closer(grey, likeliest, recipe)
    raise NoPalmError(reason or diagnose(shapes))


def cut_roi(grey: Grey, hand: Hand) -> Grey:
    """The hand's square as (128, 128) uint8, fingers at the top.

    Where the square reaches past the hand, it is filled with the tone of the skin nearby: the
    hand's edge would be the ROI's strongest feature, and is alike on every hand.
    """
    square = hand.square
    roi = sample_square(grey, square, ROI_SIZE)
    outline = (as_complex(hand.outline) - square.origin) / square.unit * ROI_SIZE
    skin: NDArray = np.zeros_like(roi)
    cv2.fillPoly(skin, [as_pairs(outline).astype(np.int32)], (1,))
    if skin.all():
        return roi
    skin = cv2.erode(skin, np.ones((_EDGE_PIXELS, _EDGE_PIXELS), np.uint8))
    kept = skin.astype(np.float32)
    mean = cv2.mean(roi, skin)[0]
    # Far from any skin, the added weight lets the tone fade to the mean.
    tone = mean + cv2.blur(kept * (roi - mean), _TONE_WINDOW) / (cv2.blur(kept, _TONE_WINDOW) + 0.1)
    return (tone + cv2.blur(kept, (5, 5)) ** 2 * (roi - tone)).round().astype(np.uint8)


def _as_hand(grey: Grey, shape: Silhouette, place_square: Recipe) -> Hand | None:
    """None if the shape is no open hand. Raises NoPalmError if it is one, but gives no ROI."""
    rough = find_landmarks(shape, find_valleys(shape))
    landmarks = rough and refine(grey, shape, rough)
    if landmarks is None:
        return None
    if not landmarks.pegged and is_between_fingers(grey, landmarks):
        raise NoPalmError(Refusal.FINGERS_CLOSED)
    square = place_square(shape, landmarks)
    if np.mean(shape.view(square, 24) == SKIN) < _MIN_SKIN:
        raise NoPalmError(Refusal.PALM_CUT_OFF)
    if abs(square.unit) < _MIN_SIDE:
        raise NoPalmError(Refusal.TOO_LITTLE_DETAIL)
    valleys = (landmarks.left, landmarks.middle, landmarks.right)
    return Hand(
        outline=as_pairs(shape.outline),
        valleys=as_pairs([valley for valley in valleys if valley is not None]),
        corners=as_pairs([square.to_image(corner) for corner in (0, 1, 1 + 1j, 1j)]),
    )


def _look_closer(grey: Grey, shape: Silhouette, recipe: str) -> Hand:
    """Search only around a small shape, whose finger gaps the reduction may have closed."""
    centre, reach = as_pairs([shape.centre])[0], 4.5 * shape.radius
    (left, top), (right, bottom) = np.maximum([centre - reach, centre + reach], 0).astype(int)
    hand = locate_hand(grey[top:bottom, left:right], recipe)
    return Hand(*(points + np.array([left, top]) for points in astuple(hand)))
