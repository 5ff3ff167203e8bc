"""The kiosk's state machine. It has no threads, and knows time only from the office's clock."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from palmtorch.errors import PalmtorchError
from palmtorch.kiosk import screens
from palmtorch.kiosk.credentials import is_number
from palmtorch.kiosk.door import Door, DoorError
from palmtorch.kiosk.enrolment import Enrolment
from palmtorch.kiosk.entry import Entry
from palmtorch.kiosk.health import HealthBoard
from palmtorch.kiosk.office import Office
from palmtorch.kiosk.records import RecordsError
from palmtorch.kiosk.records.events import Kind
from palmtorch.kiosk.screens import Screen, Step
from palmtorch.kiosk.visit import Visit
from palmtorch.kiosk.watcher import Sighting, Watcher
from palmtorch_hardware import Frame, Health, Lock

_logger = logging.getLogger(__name__)


class Switch(Protocol):
    def switch(self, on: bool) -> None:
        """Turn the lights and the camera on or off."""


class Flow:
    """Feed it `press`, `see` and `tick`, from one thread at a time. None of them raises.

    Attributes:
        sighting: The newest frame while the camera is on, for the live picture.
        looking_since: The uptime at which the camera came on, or None while it is off.
    """

    def __init__(self, office: Office, lock: Lock, eye: Switch, board: HealthBoard) -> None:
        self.sighting: Sighting | None = None
        self.looking_since: float | None = None
        self._office = office
        self._config = office.config
        self._clock = office.clock
        self._eye = eye
        self._board = board
        self._door = Door(office, lock, board)
        self._watcher = Watcher(office.gallery.recipe, self._config.entry.still_seconds)
        self._visit: Visit | None = None
        self._blind = False

    @property
    def screen(self) -> Screen:
        if self._visit:
            return self._visit.screen
        if self._board.faulty("lock", "log"):
            return screens.out_of_service(self._config, Step.IDLE)
        if self._board.faulty("gallery"):
            return screens.idle(self._config, "Entry is not available yet.")
        camera = "The camera may be out of order." if self._board.faulty("camera") else ""
        return screens.idle(self._config, camera)

    @property
    def deadline(self) -> float:
        """The uptime at which `tick` next has something to do."""
        return self._visit.deadline if self._visit else math.inf

    def press(self, action: str, digits: str = "") -> None:
        """`start`, `use-id`, `enrol`, `cancel`, or the name of the step that is being answered.

        Anything that does not fit the screen is ignored, so a double tap does no harm.
        """
        self.tick()
        screen = self.screen
        with self._guarded():
            if action == "cancel":
                self.abandon("cancelled")
            elif action in ("start", "use-id", "enrol") and screen.step in (Step.IDLE, Step.RESULT):
                self._begin(action)
            elif self._visit and action == screen.step and _is_answer(screen, digits):
                self._visit.answer(digits)

    def see(self, frame: Frame) -> None:
        self.tick()
        if not self._visit or self.looking_since is None or frame.time <= self.looking_since:
            return
        with self._guarded():
            self._blind = False
            self.sighting = self._watcher.see(frame)
            self._visit.see(self.sighting)

    def see_nothing(self) -> None:
        """The camera is at fault. The visit goes on until its deadline, in case it recovers."""
        self.tick()
        if self._visit and self.looking_since is not None:
            with self._guarded():
                self._blind, self.sighting = True, None
                self._watcher.forget()
                self._visit.see_nothing()

    def tick(self) -> None:
        if not self._visit or self._clock.uptime() < self._visit.deadline:
            return
        with self._guarded():
            if self._visit.screen.step == Step.RESULT:
                self._visit = None
            elif self._blind and not self._visit.settled:
                self._visit.abandon("no picture from the camera", our_fault=True)
                self._visit.finish(screens.out_of_service(self._config))
            else:
                self._visit.expire()

    def abandon(self, cause: str) -> None:
        """Go back to idle at once."""
        visit, self._visit = self._visit, None
        with self._guarded():
            if visit and visit.screen.step != Step.RESULT:
                visit.abandon(cause)

    def _begin(self, action: str) -> None:
        self._visit = None
        if self._board.faulty("lock", "log"):
            return
        if action == "enrol":
            self._visit = Enrolment(self._office, self._door)
        elif not self._board.faulty("gallery"):
            palm_only = action == "start" and self._config.entry.palm_only
            self._visit = Entry(self._office, self._door, palm_only=palm_only)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Whatever goes wrong inside ends the visit, with the door locked and the camera off."""
        try:
            yield
        except Exception as error:
            self._report(error)
            if self._visit and self._visit.screen.step != Step.RESULT:
                self._visit.finish(screens.out_of_service(self._config))
        if self._visit and self._visit.screen.step == Step.IDLE:
            self._visit = None
        self._look(self.screen.step in (Step.SCAN, Step.WITHDRAW))

    def _report(self, error: Exception) -> None:
        if isinstance(error, RecordsError):
            self._board.report("log", Health(False, f"cannot be written ({error})"))
        elif not isinstance(error, DoorError):  # the door has logged that one itself
            if not isinstance(error, PalmtorchError):
                _logger.error("A visit failed", exc_info=error)
            with suppress(RecordsError):
                self._office.records.events.log(Kind.FAULT, detail=f"a visit failed: {error}")

    def _look(self, on: bool) -> None:
        if on != (self.looking_since is not None):
            self.looking_since = self._clock.uptime() if on else None
            self._blind, self.sighting = False, None
            self._watcher.forget()
            self._eye.switch(on)


def _is_answer(screen: Screen, digits: str) -> bool:
    if screen.digits is None:
        return screen.step == Step.CONSENT
    return is_number(digits, range(screen.digits[0], screen.digits[1] + 1))
