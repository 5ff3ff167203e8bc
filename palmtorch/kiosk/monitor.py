"""Background checks, which find a fault before a visitor does and notice when it has healed."""

import logging
import threading
from collections.abc import Callable

from palmtorch.errors import PalmtorchError
from palmtorch.kiosk.devices import Devices
from palmtorch.kiosk.health import HealthBoard, check_log
from palmtorch.kiosk.office import Office
from palmtorch_hardware import Health

ROUND_SECONDS = 3.0
RETRY_SECONDS = 1.0
CAMERA_SECONDS = 30.0
LIT_CAMERA_SECONDS = 600.0  # rare, since the lights flash

_logger = logging.getLogger(__name__)


class Routine:
    """Runs `job` on a thread of its own. The job returns how many seconds to rest."""

    def __init__(self, name: str, job: Callable[[], float | None]) -> None:
        self._job = job
        self._wanted = threading.Event()
        self._stopping = False
        self._finished = threading.Condition()
        self._begun = self._done = 0
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wanted.set()

    def run_now(self, patience: float) -> None:
        """Wait for a run that begins after this call."""
        with self._finished:
            begun = self._begun
            self.wake()
            self._finished.wait_for(lambda: self._done > begun, patience)

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        self._thread.join(10)

    def _work(self) -> None:
        while not self._stopping:
            self._begun += 1
            try:
                rest = self._job()
            except Exception:
                _logger.exception("The kiosk's %s failed, and will try again", self._thread.name)
                rest = RETRY_SECONDS
            with self._finished:
                self._done = self._begun
                self._finished.notify_all()
            if self._wanted.wait(rest):
                self._wanted.clear()


def check_gallery(office: Office) -> Health:
    try:
        status = office.gallery.status
    except (PalmtorchError, OSError) as error:
        return Health(False, str(error))
    summary = f"{status.method} on {office.gallery.device}, {status.people} enrolled"
    return Health(status.ready, f"{summary}. {status.needs}" if status.needs else summary)


def check_clock(office: Office) -> Health:
    doubt = office.records.calendar.doubt()
    return Health(not doubt, doubt or "agrees with the records")


class Monitor:
    def __init__(self, office: Office, devices: Devices, board: HealthBoard) -> None:
        self._office = office
        self._devices = devices
        self._board = board
        self._probed = False
        # Apart, since a camera or a controller that is at fault can take seconds to say so.
        self._records = Routine("records check", self._check_records)
        self._camera = Routine("camera check", self._check_camera)
        self._routines = [self._records, Routine("lock check", self._check_lock), self._camera]

    def start(self) -> None:
        for routine in self._routines:
            routine.start()

    def stop(self) -> None:
        self._devices.eye.switch(False)
        for routine in reversed(self._routines):
            routine.stop()
        self._board.save()

    def check_now(self) -> None:
        for routine in reversed(self._routines):
            routine.run_now(patience=8)

    def review(self) -> None:
        """Soon look again at the records, and at the camera if it has failed."""
        self._records.wake()
        if self._board.faulty("camera"):
            self._camera.wake()

    def _check_lock(self) -> float:
        # A check takes the serial line for some milliseconds, which a pulse should not wait for.
        if not self._devices.eye.on or self._board.faulty("lock"):
            self._board.report("lock", self._devices.lock.check())
        if self._office.config.lights:
            self._board.report("lights", self._devices.eye.lights.check())
        return RETRY_SECONDS if self._board.faulty("lock", "lights") else ROUND_SECONDS

    def _check_camera(self) -> float:
        eye, rest = self._devices.eye, CAMERA_SECONDS
        if eye.on:
            return ROUND_SECONDS  # the visit reports on it
        health = eye.check(lit=False)
        if not health.ok and self._office.config.lights and "dark" in health.detail:
            health, rest = eye.check(lit=True), LIT_CAMERA_SECONDS
        if not eye.on:  # a visit that began meanwhile cut the check short
            self._board.report("camera", health)
        return rest if health.ok else ROUND_SECONDS

    def _check_records(self) -> float:
        board, write = self._board, self._board.faulty("log") or not self._probed
        board.report("log", check_log(self._office.records, write=write))
        self._probed = True
        if not self._devices.eye.on:
            board.report("gallery", check_gallery(self._office))
            board.report("clock", check_clock(self._office))
        board.save()
        return RETRY_SECONDS if board.faulty("log") else ROUND_SECONDS
