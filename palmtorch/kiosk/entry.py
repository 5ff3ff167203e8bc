"""Coming in: ID, PIN, hand, verdict."""

from palmtorch.kiosk import screens
from palmtorch.kiosk.collection import ADMITTED, UNRECOGNISED
from palmtorch.kiosk.door import Claim, Door
from palmtorch.kiosk.office import Office
from palmtorch.kiosk.records.lockouts import PALM_ONLY
from palmtorch.kiosk.screens import Screen, Step
from palmtorch.kiosk.visit import TYPING_SECONDS, Visit
from palmtorch.kiosk.watcher import Sighting


class Entry(Visit):
    """Everybody goes through the same screens, and a refusal always comes at the same moment:
    `verdict_seconds` after the first still frame. So neither tells why the door stayed shut.
    """

    def __init__(self, office: Office, door: Door, *, palm_only: bool = False) -> None:
        super().__init__(office, door)
        self._settings = self._config.entry
        self._subject = PALM_ONLY
        self._claim: Claim | None = None
        self._tried: Sighting | None = None
        self._show(screens.ASK_ID, TYPING_SECONDS)
        if palm_only and not self._must_wait():
            self._scan()

    def answer(self, digits: str) -> None:
        if self.screen.step == Step.PIN:
            self._scan(pin=digits)
            return
        self._subject = digits
        if self._must_wait():
            return
        if self._settings.pin:
            self._show(screens.ASK_PIN, TYPING_SECONDS)
        else:
            self._scan()

    def see(self, sighting: Sighting) -> None:
        self._advise(sighting.advice)
        if not (self._claim and sighting.capture and self._is_due(sighting)):
            return
        if not self._tried:
            self._show(Screen(Step.SCAN, screens.CHECKING), self._settings.verdict_seconds)
        self._tried = sighting
        if self._door.admit(self._claim, sighting.capture, sighting.frame.time):
            self.finish(screens.ADMITTED)
            self._collect(ADMITTED)

    def expire(self) -> None:
        self.abandon("no hand in time")
        if self._tried:
            self.finish(screens.REFUSED)
        else:
            self._leave()

    def abandon(self, cause: str, *, our_fault: bool = False) -> None:
        if self._claim is None:
            return
        if self._tried:
            self._door.refuse(self._claim)
            self._collect(UNRECOGNISED)
        else:
            # A passer-by who touches the screen should not lock everybody out.
            refund = our_fault or self._subject == PALM_ONLY
            self._door.abandon(self._claim, cause, refund=refund)

    @property
    def settled(self) -> bool:
        return self._tried is not None

    def _must_wait(self) -> bool:
        if seconds := self._door.wait(self._subject):
            self.finish(screens.wait(seconds))
        return bool(seconds)

    def _scan(self, pin: str = "") -> None:
        self._claim = self._door.claim(self._subject, pin)
        self._show(Screen(Step.SCAN, screens.SHOW_HAND), self._settings.hand_seconds)

    def _is_due(self, sighting: Sighting) -> bool:
        """Tries are spread out, since neighbouring frames fail together."""
        gap = self._settings.verdict_seconds / (self._settings.tries + 1)
        return not self._tried or sighting.frame.time - self._tried.frame.time >= gap

    def _advise(self, advice: str) -> None:
        if not self._tried:
            self.screen = Screen(Step.SCAN, advice)

    def _collect(self, outcome: str) -> None:
        if self._claim and self._tried and self._tried.capture:
            hand, roi = self._tried.frame.image, self._tried.capture.roi
            self._collection.keep(self._claim.person_id, outcome, hand, roi)
