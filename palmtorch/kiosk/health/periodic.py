"""A job that is repeated in the background, whatever goes wrong in it."""

import logging
import threading
from collections.abc import Callable

_RETRY_SECONDS = 1.0

_logger = logging.getLogger(__name__)


class PeriodicTask:
    """Runs `job` on a thread of its own. The job returns how many seconds to rest."""

    def __init__(self, name: str, job: Callable[[], float]) -> None:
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
                rest = _RETRY_SECONDS
            with self._finished:
                self._done = self._begun
                self._finished.notify_all()
            if self._wanted.wait(rest):
                self._wanted.clear()
