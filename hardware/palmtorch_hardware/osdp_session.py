"""One conversation with an OSDP panel. This is the only module that needs libosdp."""

import math
import time

import osdp

from .serial_line import SerialLine

START_OF_MESSAGE = 0x53
CONTROL_OFFSET = 4
SEQUENCE_MASK = 0x03
SECURE_FLAG = 0x08
MAX_BACKLOG = 4096


class _Buffers(osdp.Channel):
    """Keeps the port, and so its errors, out of libosdp's callbacks."""

    def __init__(self) -> None:
        self.heard = b""
        self.reply = b""

    def read(self, max_bytes: int) -> bytes:
        data, self.heard = self.heard[:max_bytes], self.heard[max_bytes:]
        return data

    def write(self, buf: bytes) -> int:
        self.reply = bytes(buf)
        return len(buf)

    def flush(self) -> None:
        self.heard = b""


class OsdpSession:
    """Answers the panel's polls, and follows one card at a time. Its owner keeps threads apart."""

    def __init__(self, line: SerialLine, address: int, key: bytes, baud: int) -> None:
        self.answered_at = -math.inf
        self.offering = False
        self.taken = False
        self.is_void = False  # it must not answer again
        self._line = line
        self._buffers = _Buffers()
        self._card_in_reply = False
        self._acknowledgement: int | None = None
        flags = [osdp.LibFlag.EnforceSecure]
        self._device = osdp.PeripheralDevice(
            osdp.PDInfo(address, self._buffers, scbk=key, flags=flags, baud_rate=baud),
            osdp.PDCapabilities([(osdp.Capability.CardDataFormat, 1, 1)]),
            log_level=osdp.LogLevel.Emergency,
            command_handler=_obey,
            event_completion_handler=self._note_card,
        )

    @property
    def secure(self) -> bool:
        return self._device.is_sc_active()

    def offer(self, data: bytes, bits: int) -> None:
        self.taken, self._acknowledgement = False, None
        card = osdp.events.CardRead(format=osdp.CardFormat.Wiegand, data=data, bits=bits)
        self.offering = self._device.submit_event(card)

    def withdraw(self) -> None:
        """Make sure that a card on offer goes out no more."""
        if self.offering and not self._device.flush_events():
            self.is_void = True  # it has been sent, and a repeated poll would fetch it again
        self.offering = False

    def refresh(self, heard: bytes) -> None:
        self._buffers.heard = (self._buffers.heard + heard)[-MAX_BACKLOG:]
        self._buffers.reply, self._card_in_reply = b"", False
        self._device.ctx.refresh()
        while self._device.get_command(timeout=-1):  # libosdp queues them all, without limit
            pass
        if self.offering and not self.secure:
            self.withdraw()
        if reply := self._buffers.reply:
            self._line.write(reply)
            self.answered_at = time.monotonic()
            self._follow_card(reply[reply.index(START_OF_MESSAGE) + CONTROL_OFFSET])

    def close(self) -> None:
        # Only this frees the device, and it insists on a started one. No reply reaches the line.
        self._device.start()
        self._device.teardown()

    def _note_card(self, _: osdp.Event, status: osdp.CompletionStatus) -> None:
        self._card_in_reply = status == osdp.CompletionStatus.Ok

    def _follow_card(self, control: int) -> None:
        # A panel acknowledges a reply only by moving on to the next sequence number: 1, 2, 3, 1.
        if self._card_in_reply:
            self._acknowledgement = SECURE_FLAG | (control & SEQUENCE_MASK) % 3 + 1
        elif self.offering and control & (SECURE_FLAG | SEQUENCE_MASK) == self._acknowledgement:
            self.offering, self.taken = False, True


def _obey(command: osdp.Command) -> osdp.Command | None:
    if isinstance(command, osdp.commands.Keyset | osdp.commands.Comset):
        # The settings fix the key, address and speed; a change would be lost at the next start.
        raise osdp.NakError(osdp.NakCode.Record)
    if isinstance(command, osdp.commands.Status) and command.type == osdp.StatusReportType.Local:
        return osdp.commands.Status(type=command.type, report=bytes(2))  # no tamper, no power fault
    return None
