"""Otsu's threshold, and the others to try where it does not part the hand from its background."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

_LEVELS = np.arange(256.0)
_MIN_CONTRAST = 3  # grey levels between hand and background
_PADDING = 3  # grey levels up to this are the black corners of a turned picture
# Which of Otsu's splits (see `_splits`), and where in it, from 0 at the background's mean level
# to 1 at the hand's. Otsu's own threshold is 0.5.
_LADDER = ((0, 0.4), (0, 0.2), (0, 0.6), (0, 0.08), (1, 0.5), (0, 0.02), (1, 0.75), (2, 0.5))
_FAINT = 0.1


@dataclass(frozen=True)
class Tones:
    """How a hand was told from its background."""

    bright: bool  # whether it is the brighter of the two
    contrast: float  # grey levels between the scene's two tones
    faint: bool  # whether the threshold is so low that only a rig's black background stays out


def segmentations(grey: NDArray) -> Iterator[tuple[NDArray, Tones]]:
    """(H, W) binary images of what might be skin, the likeliest first."""
    counts = np.bincount(grey[::3, ::3].ravel(), minlength=256)
    rim = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    dark_rim = bool(np.mean(rim < sum(_otsu_means(counts)) / 2) > 0.5)
    for bright in (dark_rim, not dark_rim):
        splits = _splits(counts if bright else (counts * (_LEVELS > _PADDING))[::-1])
        for split, rung in _LADDER:
            background, hand = splits[split]
            tones = Tones(bright, splits[0][1] - splits[0][0], faint=rung < _FAINT)
            if hand - background < _MIN_CONTRAST or (tones.faint and not bright):
                continue
            level = math.ceil(background + rung * (hand - background))
            low, high = (level, 255) if bright else (_PADDING + 1, 255 - level)
            binary = cv2.inRange(grey, np.array(low), np.array(high))
            if tones.faint:  # A crease in deep shade may still part a finger from the palm.
                binary = cv2.morphologyEx(binary, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
            yield binary, tones


def _splits(counts: NDArray) -> list[tuple[float, float]]:
    """Otsu's split of the whole histogram, of its upper class and of its lower class.

    The last two serve scenes of three tones, such as a hand in a grey box with black corners.
    """
    whole = _otsu_means(counts)
    upper = sum(whole) / 2 < _LEVELS
    return [whole, _otsu_means(counts * upper), _otsu_means(counts * ~upper)]


def _otsu_means(counts: NDArray) -> tuple[float, float]:
    """The mean levels of the two classes into which Otsu's threshold splits a histogram."""
    below, sums = counts.cumsum(dtype=float), (counts * _LEVELS).cumsum()
    above = below[-1] - below
    dark, light = sums / np.maximum(below, 1), (sums[-1] - sums) / np.maximum(above, 1)
    between = below * above * (light - dark) ** 2
    best = between.argmax()
    return (float(dark[best]), float(light[best])) if between[best] else (0, 0)
