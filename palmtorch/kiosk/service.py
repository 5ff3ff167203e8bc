"""The state machine at work: fed by the camera, the touch page and the clock."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import cv2
import torch

from palmtorch.errors import PalmtorchError
from palmtorch.kiosk.config import Config
from palmtorch.kiosk.devices import Devices, open_devices
from palmtorch.kiosk.flow import Flow
from palmtorch.kiosk.health import HealthBoard
from palmtorch.kiosk.monitor import Monitor
from palmtorch.kiosk.occupancy import occupy
from palmtorch.kiosk.office import Office
from palmtorch.kiosk.records import RecordsError
from palmtorch.kiosk.records.events import Kind
from palmtorch.kiosk.routine import Routine
from palmtorch.kiosk.screens import Step
from palmtorch_hardware import FrameSource, HardwareError, Health

_TIDY_SECONDS = 600
_FRAME_PATIENCE = 0.1
_NO_SCREEN = Health(False, "no browser shows the touch page")


class Kiosk:
    """Any thread may use it. Make one with `open_kiosk`.

    Attributes:
        screen: What the touch page should show now.
    """

    def __init__(self, office: Office, devices: Devices) -> None:
        self.office = office
        self.config = office.config
        self.board = HealthBoard(office.records)
        self.monitor = Monitor(office, devices, self.board)
        self.flow = Flow(office, devices.lock, devices.eye, self.board)
        self.screen = self.flow.screen
        self._camera = devices.eye.camera
        self._turn = threading.RLock()
        self._viewers: list[Callable[[], None]] = []
        self._routine = Routine("flow", self._advance)
        self._last_frame = self._tidied = -math.inf
        self.board.on_change = self._health_changed

    def press(self, action: str, digits: str = "") -> None:
        """See `Flow.press`."""
        with self._turn:
            if self._viewers:
                self.flow.press(action, digits)
                self._publish()
        self._routine.wake()

    @contextmanager
    def viewed(self, on_change: Callable[[], None]) -> Iterator[None]:
        """Be a screen for a while. With none, the kiosk stays idle. This never blocks."""
        self._viewers.append(on_change)
        self._routine.wake()
        try:
            yield
        finally:
            self._viewers.remove(on_change)
            self._routine.wake()

    def alert_viewers(self) -> None:
        for on_change in list(self._viewers):
            on_change()

    def _advance(self) -> float:
        """One frame or one deadline. Returns the time to the next."""
        flow, clock = self.flow, self.office.clock
        if flow.looking_since is not None:
            self._look()
        with self._turn:
            shown = Health(True, "the touch page is open") if self._viewers else _NO_SCREEN
            self.board.report("screen", shown)
            if not self._viewers:
                flow.abandon("the screen was closed")
            flow.tick()
            self._publish()
            if flow.looking_since is not None:
                return 0
            if self.screen.step == Step.IDLE and clock.uptime() - self._tidied > _TIDY_SECONDS:
                self._tidy()
            return max(0, min(flow.deadline - clock.uptime(), _TIDY_SECONDS / 10))

    def _look(self) -> None:
        try:
            patience = min(_FRAME_PATIENCE, self.flow.deadline - self.office.clock.uptime())
            frame = self._camera.wait(self._last_frame, patience)
        except HardwareError as error:
            self.board.report("camera", Health(False, str(error)))
            with self._turn:
                self.flow.see_nothing()
            return
        if frame is None:
            return
        self._last_frame = frame.time
        with self._turn:
            if self._viewers:
                self.flow.see(frame)
                self._publish()
        if self.board.faulty("camera"):
            self.board.report("camera", self._camera.health())

    def _publish(self) -> None:
        if (screen := self.flow.screen) != self.screen:
            if self.screen.step == Step.SAVING:
                self.monitor.review()  # one more palm may have made a trained method ready
            self.screen = screen
            self.alert_viewers()

    def _health_changed(self) -> None:
        self._routine.wake()
        self.monitor.review()

    def _tidy(self) -> None:
        self._tidied = self.office.clock.uptime()
        try:
            self.office.tidy()
        except PalmtorchError as error:
            self._log(Kind.FAULT, f"tidying failed: {error}")

    def _log(self, kind: Kind, detail: str) -> None:
        with suppress(RecordsError):  # a kiosk on a full disk still starts, to show the fault
            self.office.records.events.log(kind, detail=detail)

    @contextmanager
    def _running(self) -> Iterator[None]:
        self._log(Kind.SERVICE, "started")
        self._tidy()
        self.office.gallery.warm_up()
        with ExitStack() as stack:
            stack.callback(self._log, Kind.SERVICE, "stopped")
            self.monitor.start()
            stack.callback(self.monitor.stop)
            stack.callback(self.flow.abandon, "the kiosk was stopped")
            self._routine.start()
            stack.callback(self._routine.stop)
            yield


def use_one_thread() -> None:
    """One palm is too little work to share out, and the browser needs a core of its own."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


@contextmanager
def open_kiosk(config: Config, source: FrameSource | None = None) -> Iterator[Kiosk]:
    """A running kiosk without its pages. `source` takes the place of the settings' camera."""
    with Office(config) as office, occupy(config.folder), open_devices(config, source) as devices:
        kiosk = Kiosk(office, devices)
        with kiosk._running():
            yield kiosk
