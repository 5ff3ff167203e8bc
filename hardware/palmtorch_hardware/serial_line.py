"""A serial port that never keeps bytes for later."""

import errno
import os
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import serial

from .health import HardwareError, require_range

PORT_ERRORS = (OSError, ValueError, termios.error)  # pyserial lets all three through
OPEN_FAILURES = {
    errno.ENOENT: "no such port: it may be unplugged",
    errno.EACCES: "not permitted: add this user to the port's group, usually dialout",
    errno.EWOULDBLOCK: "the port is already in use",
}


class SerialLine:
    """An 8N1 port, held exclusively while open. Its owner keeps threads apart."""

    def __init__(self, port: str | Path, baud: int) -> None:
        require_range("the baud rate", baud, 1200, 921_600)
        self._port = serial.Serial(baudrate=baud, timeout=0, exclusive=True)
        self._port.port = str(port)

    @property
    def is_open(self) -> bool:
        return self._port.is_open

    def open(self) -> None:
        try:
            self._port.open()
        except PORT_ERRORS as error:
            if not (number := getattr(error, "errno", None)):
                raise HardwareError("is not a serial port") from error
            raise HardwareError(OPEN_FAILURES.get(number, os.strerror(number))) from error

    def write(self, data: bytes) -> None:
        """Queue all of `data` at once, or fail.

        pyserial's own write would also fail, with the bytes sent, whenever this thread had to
        wait longer than its timeout for a core.
        """
        with _reporting_loss():
            if os.write(self._port.fileno(), data) < len(data):
                raise BlockingIOError

    def read(self, size: int, timeout: float) -> bytes:
        """`size` bytes, or as many as came in time."""
        with _reporting_loss():
            self._set_timeout(timeout)
            return self._port.read(size)

    def read_line(self, limit: int, timeout: float) -> bytes:
        with _reporting_loss():
            self._set_timeout(timeout)
            return self._port.read_until(b"\n", limit)

    def read_waiting(self) -> bytes:
        with _reporting_loss():
            return self._port.read(self._port.in_waiting)

    def close(self) -> None:
        """Close, discarding unsent bytes: the kernel would go on trying to send them for 30 s."""
        with suppress(*PORT_ERRORS):
            self._port.reset_output_buffer()
        with suppress(*PORT_ERRORS):
            self._port.close()

    def _set_timeout(self, timeout: float) -> None:
        if timeout != self._port.timeout:  # setting it configures the whole port again
            self._port.timeout = timeout


@contextmanager
def _reporting_loss() -> Iterator[None]:
    try:
        yield
    except PORT_ERRORS as error:
        raise HardwareError("the link was lost") from error
