"""Waiting for a still hand of plausible size and shape."""

from dataclasses import dataclass

from palmtorch.errors import NoPalmError, Refusal
from palmtorch.kiosk.visits.screens import SHOW_HAND
from palmtorch.roi import Capture, Hand, check_quality, cut_roi, locate_hand
from palmtorch_hardware import Frame

HOLD_STILL, TOO_FAR, TOO_NEAR = "Hold still", "Move your hand closer", "Move your hand back"

_MOST_MOVEMENT = 0.04  # of the ROI's side
_SMALLEST, _LARGEST = 0.12, 0.85  # the ROI's side, of the frame's shorter one


@dataclass(frozen=True, eq=False)
class Observation:
    """What one frame shows. It has a `capture` only if that is fit to be matched."""

    frame: Frame
    advice: str
    hand: Hand | None = None
    capture: Capture | None = None


class HandTracker:
    """A hand is still once it has kept its place for `still_seconds`, and over two frames."""

    def __init__(self, recipe: str, still_seconds: float) -> None:
        self._recipe = recipe
        self._still_seconds = still_seconds
        self._rest: tuple[Hand, float] | None = None  # where and when it last came to rest

    def forget(self) -> None:
        self._rest = None

    def see(self, frame: Frame) -> Observation:
        rest, self._rest = self._rest, None
        try:
            hand = locate_hand(frame.image, self._recipe)
        except NoPalmError as error:
            absent = error.reason == Refusal.NO_HAND
            return Observation(frame, SHOW_HAND if absent else error.reason.advice)
        size = hand.side / min(frame.image.shape)
        if not _SMALLEST <= size <= _LARGEST:
            return Observation(frame, TOO_FAR if size < _SMALLEST else TOO_NEAR, hand)
        if rest is None or hand.movement_from(rest[0]) > _MOST_MOVEMENT:
            self._rest = hand, frame.time
            return Observation(frame, HOLD_STILL, hand)
        self._rest = rest
        if frame.time - rest[1] < self._still_seconds:
            return Observation(frame, HOLD_STILL, hand)
        capture = Capture(cut_roi(frame.image, hand), "hand", hand, self._recipe)
        try:
            return Observation(frame, HOLD_STILL, hand, check_quality(capture))
        except NoPalmError as error:
            return Observation(frame, error.reason.advice, hand)
