"""An Arduino that runs `hardware/firmware/palmtorch_lock`, where the protocol is set out."""

import re
import time
from pathlib import Path

from .checksum import crc16
from .health import HardwareError
from .lock import GARBLED, SILENT, SerialLock

BAUD = 115_200
GREETING = "READY 1"
MAX_LINE = 48


def seal(text: str) -> bytes:
    return b"%b*%04X\n" % (text.encode(), crc16(text.encode()))


def unseal(line: bytes) -> str | None:
    """The text of a line, or None if it is damaged."""
    text = line[:-6].decode("ascii", "replace")
    return text if seal(text) == line else None


class ArduinoLock(SerialLock):
    """A `Lock` on an Arduino's pin, pulsed for `seconds`.

    Opening the port resets the board, so it is opened once and given up to `boot` seconds to
    greet. A pulse that has to wait for that is dropped as too late, so call `check` first.
    `timeout` bounds the wait for an answer.
    """

    def __init__(
        self, port: str | Path, *, seconds: float = 3.0, timeout: float = 0.5, boot: float = 3.0
    ) -> None:
        super().__init__(port, BAUD, seconds, timeout)
        self._boot = boot

    def _connect(self) -> None:
        super()._connect()
        # Stay quiet while the bootloader listens. A board that does not reset never greets.
        deadline = time.monotonic() + self._boot
        while (left := deadline - time.monotonic()) > 0:
            if self._line.read_line(MAX_LINE, left).endswith(seal(GREETING)):
                return

    def _is_unlocked(self) -> bool:
        return self._status()["state"] == "OPEN"

    def _unlock(self) -> None:
        order = f"{round(self._seconds * 1000)} {self._status()['ticket']}"
        self._ask(f"PULSE {order}", expected=f"PULSED {order}")

    def _status(self) -> re.Match[str]:
        return self._ask("STATUS", expected=r"(?P<state>LOCKED|OPEN) (?P<ticket>\d+)")

    def _ask(self, request: str, expected: str) -> re.Match[str]:
        self._send(seal(request))
        line = self._line.read_line(MAX_LINE, self._timeout)
        if not line:
            raise HardwareError(SILENT)
        if (reply := unseal(line)) is None:
            raise HardwareError(GARBLED)
        if not (match := re.fullmatch(expected, reply)):
            raise HardwareError(f"the controller answered {reply!r}")
        return match
