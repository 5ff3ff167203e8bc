"""From an image of a hand to a 128×128 ROI with the fingers at the top, or a named refusal."""

from palmtorch.roi.capture import Capture, InputKind, acquire, extract, guess_input
from palmtorch.roi.drawing import draw_hand
from palmtorch.roi.hand import Hand, cut_roi, locate_hand
from palmtorch.roi.quality import refusals
from palmtorch.roi.recipes import DEFAULT_RECIPE, RECIPES, resolve_recipe

__all__ = [
    "DEFAULT_RECIPE",
    "RECIPES",
    "Capture",
    "Hand",
    "InputKind",
    "acquire",
    "cut_roi",
    "draw_hand",
    "extract",
    "guess_input",
    "locate_hand",
    "refusals",
    "resolve_recipe",
]
