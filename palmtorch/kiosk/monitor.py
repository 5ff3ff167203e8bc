"""Background checks, which find a fault before a visitor does and notice when it has healed."""

from palmtorch.errors import PalmtorchError
from palmtorch.kiosk.devices import Devices
from palmtorch.kiosk.health import HealthBoard, check_log
from palmtorch.kiosk.office import Office
from palmtorch.kiosk.routine import Routine
from palmtorch_hardware import Health

ROUND_SECONDS = 3.0
RETRY_SECONDS = 1.0
CAMERA_SECONDS = 30.0
LIT_CAMERA_SECONDS = 600.0  # rare, since the lights flash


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
        log = check_log(self._office.records, write=write)
        if write or not log.ok:  # free space alone must not undo a visit's report of a failed write
            board.report("log", log)
        self._probed = True
        if not self._devices.eye.on:
            board.report("gallery", check_gallery(self._office))
            board.report("clock", check_clock(self._office))
        board.save()
        return RETRY_SECONDS if board.faulty("log") else ROUND_SECONDS
