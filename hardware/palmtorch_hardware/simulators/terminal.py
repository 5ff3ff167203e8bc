"""A board on a pseudo-terminal, which a driver opens like any serial port."""

import fcntl
import os
import select
import struct
import tempfile
import termios
import threading
import time
import tty
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self

RECORDS = 1000  # bounded, so that a simulated kiosk can run for ever


class Arrival(NamedTuple):
    time: float  # `time.monotonic()`
    data: bytes


class SimulatedBoard(ABC):
    """Plugged in from the start, at `port`, a path that stays the same through unplugging.

    `received` holds the last 1,000 arrivals of bytes, as they were sent. Use it as a context
    manager, or call `close`.
    """

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="palmtorch-")
        self.port = Path(self._folder.name, "port")
        self.received: deque[Arrival] = deque(maxlen=RECORDS)
        self._fault: Literal["silent", "garbled"] | None = None
        self._pending = b""
        self._plug = threading.Lock()
        self._thread: threading.Thread | None = None
        self.repair()

    def unplug(self) -> None:
        """Take the port away, even from a driver that has it open."""
        with self._plug:
            if self._thread:
                self.port.unlink(missing_ok=True)
                os.close(self._cord)
                self._thread.join()
                self._thread = None

    def silence(self) -> None:
        """Neither act nor answer, as with a cut wire."""
        self._fault = "silent"

    def garble(self) -> None:
        """Damage the bytes both ways, and answer with noise."""
        self._fault = "garbled"

    def repair(self) -> None:
        """End any fault, plugging the board in again if need be."""
        with self._plug:
            self._fault = None
            if self._thread:
                return
            board, host = os.openpty()
            tty.setraw(host)
            os.set_blocking(board, False)
            fcntl.ioctl(board, termios.TIOCPKT, struct.pack("i", 1))
            unplugged, self._cord = os.pipe()
            self.port.symlink_to(os.ttyname(host))
            self._thread = threading.Thread(
                target=self._work,
                args=(board, host, unplugged),
                name="simulated board",
                daemon=True,
            )
            self._thread.start()

    def close(self) -> None:
        self.unplug()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work(self, board: int, host: int, unplugged: int) -> None:
        # The host's end is held open too, or the board's would signal a hang-up without pause.
        try:
            while unplugged not in select.select([board, unplugged], [], [])[0]:
                with suppress(BlockingIOError):
                    if reply := self._react(os.read(board, 4096)):
                        os.write(board, reply)
        finally:
            for descriptor in (board, host, unplugged):
                os.close(descriptor)

    def _react(self, packet: bytes) -> bytes:
        now = time.monotonic()
        event, data = packet[0], packet[1:]
        if data:
            self.received.append(Arrival(now, data))
        if self._fault:
            return bytes(byte ^ 0x55 for byte in data) if self._fault == "garbled" else b""
        # A pseudo-terminal has no DTR line, but pyserial flushes its input on opening.
        if event & termios.TIOCPKT_FLUSHREAD:
            self._pending = b""
            return self._opened()
        self._pending += data
        return self._consume(now) if data else b""

    def _opened(self) -> bytes:
        """React to the port being opened, and return what the board says."""
        return b""

    @abstractmethod
    def _consume(self, now: float) -> bytes:
        """Act on the whole requests in `_pending`, remove them, and return the answers."""
