"""Lights for the camera. Their failure is reported, and holds nobody up."""

import threading
import time
from pathlib import Path
from typing import Protocol

from .health import HardwareError, Health, require_range
from .serial_line import SerialLine

BAUD = 9600
FRAME_SECONDS = 0.02  # a frame takes 4 ms on the wire, and closing the port would cut it short
RETRY_SECONDS = 1.0
PATIENCE_SECONDS = 1.0


class Lights(Protocol):
    def switch(self, on: bool) -> None:
        """Switch soon. Never blocks, and never raises."""

    def check(self) -> Health:
        """Send the wanted state again and report, within a second. Never raises."""

    def close(self) -> None:
        """Switch off and free the port."""


class NoLights:
    """`Lights` for a camera whose light is always on."""

    def switch(self, on: bool) -> None:
        pass

    def check(self) -> Health:
        return Health(True, "no lights are set up")

    def close(self) -> None:
        pass


def lcus_frame(channel: int, on: bool) -> bytes:
    body = bytes([0xA0, channel, on])
    return body + bytes([sum(body) & 0xFF])


class Lcus1Lights:
    """`Lights` on `channel` (from 1) of an LCUS USB relay, which starts by switching off.

    The board never answers, so its health says only that the port takes bytes. It stays on if the
    host dies, so it must never drive a lock.
    """

    def __init__(self, port: str | Path, *, channel: int = 1) -> None:
        require_range("the lights' channel", channel, 1, 8)
        self._name = f"lights {port}"
        self._line = SerialLine(port, BAUD)
        self._channel = channel
        self._on = False
        self._fault: str | None = None
        self._wanted = threading.Event()
        self._closed = threading.Event()
        self._sent = threading.Condition()
        self._begun = self._done = 0  # counts of sendings
        self._thread = threading.Thread(target=self._work, name="lights", daemon=True)
        self._thread.start()

    def switch(self, on: bool) -> None:
        self._on = on
        self._wanted.set()

    def check(self) -> Health:
        with self._sent:
            begun = self._begun
            self._wanted.set()
            in_time = self._sent.wait_for(lambda: self._done > begun, PATIENCE_SECONDS)
            fault = self._fault if in_time else "the port does not respond"
        return Health(not fault, f"{self._name}: {fault or ('on' if self._on else 'off')}")

    def close(self) -> None:
        self._closed.set()
        self.switch(False)
        self._thread.join(PATIENCE_SECONDS)

    def _work(self) -> None:
        while not self._closed.is_set():
            self._send(self._on)
            self._wanted.wait(RETRY_SECONDS if self._fault else None)
            self._wanted.clear()
        self._send(False)
        time.sleep(FRAME_SECONDS)
        self._line.close()

    def _send(self, on: bool) -> None:
        self._begun += 1
        fault = None
        try:
            if not self._line.is_open:
                self._line.open()
            self._line.write(lcus_frame(self._channel, on))
        except HardwareError as error:
            self._line.close()
            fault = str(error)
        with self._sent:
            self._fault, self._done = fault, self._begun
            self._sent.notify_all()
