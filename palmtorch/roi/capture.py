"""From any image, a whole hand or an ROI that is already cut, to a checked ROI."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal, get_args

import numpy as np

from palmtorch.data.images import Grey, ImageLike, as_roi, name_of, read_grey
from palmtorch.errors import InputError, NoPalmError
from palmtorch.roi.hand import Hand, cut_roi, locate_hand
from palmtorch.roi.landmarks import find_landmarks
from palmtorch.roi.quality import refusals
from palmtorch.roi.recipes import DEFAULT_RECIPE, resolve_recipe
from palmtorch.roi.silhouette import Silhouette, silhouettes
from palmtorch.roi.valleys import find_valleys

InputKind = Literal["auto", "roi", "hand"]

# Sides of a square image, in pixels. Between the two, its content decides.
_SMALLEST_HAND, _LARGEST_ROI = 170, 320
_SHAPES_TO_GUESS_BY = 4


@dataclass(frozen=True, eq=False)
class Capture:
    """A (128, 128) uint8 ROI, what the image was taken for, and the hand if it showed one."""

    roi: Grey
    kind: Literal["roi", "hand"]
    hand: Hand | None = None
    recipe: str | None = None  # by which the hand was cut


def guess_input(grey: Grey) -> Literal["roi", "hand"]:
    """Whether an (H, W) image is an ROI that is already cut, or should hold a whole hand."""
    short, long = sorted(grey.shape)
    if long > 1.1 * short or long > _LARGEST_ROI:
        return "hand"
    if long < _SMALLEST_HAND:
        return "roi"
    shapes = islice(silhouettes(grey), _SHAPES_TO_GUESS_BY)
    return "hand" if any(map(_is_on_a_background, shapes)) else "roi"


def _is_on_a_background(shape: Silhouette) -> bool:
    """Shadows in an ROI make shapes too, but with neither fingers nor a background's contrast."""
    if not shape.stands_out(shape.centre, shape.radius):
        return False
    stark = shape.tones.contrast > 0.3 * np.percentile(shape.grey, 95) and shape.coverage < 0.85
    return stark or find_landmarks(shape, find_valleys(shape)) is not None


def extract(grey: Grey, input: InputKind = "auto", recipe: str = DEFAULT_RECIPE) -> Capture:
    """The ROI of an (H, W) image, with its quality unchecked. Raises NoPalmError."""
    if input not in get_args(InputKind):
        raise InputError(f"The input is auto, roi or hand, not '{input}'.")
    if (guess_input(grey) if input == "auto" else input) == "roi":
        return Capture(as_roi(grey), "roi")
    hand = locate_hand(grey, recipe)
    return Capture(cut_roi(grey, hand), "hand", hand, resolve_recipe(recipe))


def acquire(image: ImageLike, input: InputKind = "auto", recipe: str = DEFAULT_RECIPE) -> Capture:
    """Read an image, cut its ROI and check that it can be matched. Raises NoPalmError."""
    import torch

    try:
        capture = extract(read_grey(image), input, recipe)
    except NoPalmError as error:
        raise NoPalmError(error.reason, name_of(image)) from None
    [reason] = refusals(torch.tensor(capture.roi)[None])
    if reason:
        raise NoPalmError(reason, name_of(image))
    return capture
