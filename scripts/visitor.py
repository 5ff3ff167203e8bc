"""A scripted person at a simulated kiosk, for tests and benchmarks."""

import threading
from collections.abc import Callable

from palmtorch.kiosk.service import Kiosk
from palmtorch.kiosk.visits.screens import Screen, Step

_PATIENCE_SECONDS = 60


class Visitor:
    """Give `notice` to `Kiosk.viewed`. Replace `press` to send the keys over HTTP."""

    def __init__(self, kiosk: Kiosk) -> None:
        self.press: Callable[[str, str], object] = kiosk.press
        self._kiosk = kiosk
        self._changed = threading.Condition()

    def notice(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def begin(self, person_id: str, pin: str = "") -> None:
        self._type(("start", ""), (Step.ID, person_id), *[(Step.PIN, pin)] * bool(pin))

    def enter(self, person_id: str, pin: str = "") -> Screen:
        self.begin(person_id, pin)
        return self.outcome()

    def enrol(self, code: str, pin: str = "") -> Screen:
        pins = [(Step.NEW_PIN, pin), (Step.REPEAT_PIN, pin)] if pin else []
        self._type(("enrol", ""), (Step.CODE, code), (Step.CONSENT, ""), *pins)
        return self.outcome()

    def outcome(self) -> Screen:
        """Wait for the result, or for the kiosk to give up."""
        with self._changed:
            while (screen := self._kiosk.screen).step not in (Step.RESULT, Step.IDLE):
                if not self._changed.wait(_PATIENCE_SECONDS):
                    raise TimeoutError(f"the kiosk is stuck at '{screen.title}'")
        return screen

    def _type(self, *keys: tuple[str, str]) -> None:
        for action, digits in keys:
            self.press(action, digits)
