"""A Modbus RTU relay board with Waveshare's timed "flash on" command."""

import struct
import time
from pathlib import Path

from .checksum import crc16
from .health import HardwareError, require_range
from .lock import GARBLED, SILENT, SerialLock

READ_COILS = 0x01
WRITE_COIL = 0x05
EXCEPTION = 0x80  # added to the function in a refusal
EXCEPTION_SIZE = 5
TIMED_ON = 0x0200  # plus the relay, from 0; the value is in tenths of a second
REQUEST = struct.Struct(">BBHH")  # unit, function, address, value


def seal(body: bytes) -> bytes:
    return body + crc16(body).to_bytes(2, "little")


def is_sealed(frame: bytes) -> bool:
    return frame == seal(frame[:-2])


class ModbusLock(SerialLock):
    """A `Lock` on `relay` (from 1) of the board with address `unit`, pulsed for `seconds`.

    `timeout` bounds the wait for an answer.
    """

    def __init__(
        self,
        port: str | Path,
        *,
        seconds: float = 3.0,
        relay: int = 1,
        unit: int = 1,
        baud: int = 9600,
        timeout: float = 0.5,
    ) -> None:
        require_range("the relay's number", relay, 1, 32)
        require_range("the Modbus address", unit, 1, 247)  # 0 would unlock every board on the bus
        super().__init__(port, baud, seconds, timeout)
        self._coil = relay - 1
        self._unit = unit
        self._frame_gap = max(3.5 * 11 / baud, 0.00175)  # the silence that separates RTU frames
        self._quiet_at = 0.0

    def _is_unlocked(self) -> bool:
        bank, bit = divmod(self._coil, 8)
        reply = self._ask(self._request(READ_COILS, 8 * bank, 8), reply_size=6)
        return bool(reply[3] >> bit & 1)

    def _unlock(self) -> None:
        request = self._request(WRITE_COIL, TIMED_ON + self._coil, round(self._seconds * 10))
        if self._ask(request, reply_size=len(request)) != request:
            raise HardwareError(GARBLED)

    def _request(self, function: int, address: int, value: int) -> bytes:
        return seal(REQUEST.pack(self._unit, function, address, value))

    def _ask(self, request: bytes, reply_size: int) -> bytes:
        if (pause := self._quiet_at - time.monotonic()) > 0:
            time.sleep(pause)
        self._send(request)
        reply = self._line.read(EXCEPTION_SIZE, self._timeout)
        if not reply:
            raise HardwareError(SILENT)
        if reply[:2] == bytes([self._unit, request[1] | EXCEPTION]) and is_sealed(reply):
            raise HardwareError(f"the controller refused, with Modbus exception {reply[2]}")
        reply += self._line.read(reply_size - len(reply), self._timeout)
        self._quiet_at = time.monotonic() + self._frame_gap
        if len(reply) != reply_size or reply[:2] != request[:2] or not is_sealed(reply):
            raise HardwareError(GARBLED)
        return reply
