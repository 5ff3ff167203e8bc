"""The kiosk as a card reader on an OSDP bus, where a panel decides and opens the door."""

import importlib.util
import threading
import time
from pathlib import Path

from .health import HardwareError, Health, require_range
from .serial_line import SerialLine

INSTALL_KEY = bytes(range(0x30, 0x40))  # SCBK-D, which the standard prints for all to read
REFRESH_SECONDS = 0.05  # the longest that libosdp may be left alone
POLL_GAP_SECONDS = 2.0  # a panel that is quiet for this long is gone
RETRY_SECONDS = 0.25


def wiegand(card: int, bits: int) -> bytes:
    """`card` between an even parity bit for its upper half and an odd one for its lower half."""
    require_range("the card number", card, 0, 2 ** (bits - 2) - 1)
    upper, lower = divmod(card, 2 ** (bits // 2 - 1))
    word = (upper.bit_count() % 2) << (bits - 1) | card << 1 | (lower.bit_count() + 1) % 2
    return (word << -bits % 8).to_bytes((bits + 7) // 8)


class OsdpLock:
    """A `Lock` that reports the person's card number to a panel. Needs `palmtorch[osdp]`.

    `key` is the 16-byte secure channel key; nothing is sent outside that channel. Cards go as
    Wiegand numbers of `card_bits`, 26 or 34. A pulse is confirmed when the panel has taken the
    card, within `timeout` seconds; whether it then opens, and for how long, is the panel's choice.
    """

    def __init__(
        self,
        port: str | Path,
        *,
        key: bytes,
        address: int = 0,
        baud: int = 9600,
        card_bits: int = 26,
        timeout: float = 1.0,
    ) -> None:
        if importlib.util.find_spec("osdp") is None:
            raise HardwareError("an OSDP reader needs libosdp: pip install 'palmtorch[osdp]'")
        if len(key) != 16 or key == INSTALL_KEY or len(set(key)) == 1:
            raise HardwareError("the OSDP key must be 16 random bytes, and not a default key")
        if card_bits not in (26, 34):
            raise HardwareError(f"a card must have 26 or 34 bits, not {card_bits}")
        require_range("the OSDP address", address, 0, 126)
        require_range("the lock's timeout in seconds", timeout, 0.01, 5)
        from .osdp_session import OsdpSession

        self._name = f"lock {port}"
        self._line = SerialLine(port, baud)
        self._new_session = lambda: OsdpSession(self._line, address, key, baud)
        self._card_bits = card_bits
        self._timeout = timeout
        self._session = self._new_session()
        self._line_fault: str | None = "not connected yet"
        self._changed = threading.Condition()
        self._one_card = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="osdp", daemon=True)
        self._thread.start()

    def pulse(self, card: int | None = None) -> None:
        """See `Lock.pulse`."""
        if card is None:
            raise HardwareError(f"{self._name}: this person has no card number")
        data = wiegand(card, self._card_bits)
        if not self._one_card.acquire(blocking=False):
            raise HardwareError(f"{self._name}: the last card is still on its way")
        try:
            self._hand_over(data)
        finally:
            self._one_card.release()

    def check(self) -> Health:
        """See `Lock.check`."""
        with self._changed:
            self._changed.wait_for(lambda: not self._current_fault(), self._timeout)
            fault = self._current_fault()
        return Health(not fault, f"{self._name}: {fault or 'the panel polls securely'}")

    def close(self) -> None:
        """See `Lock.close`."""
        self._closed.set()
        self._thread.join(self._timeout + REFRESH_SECONDS)

    def _hand_over(self, card: bytes) -> None:
        with self._changed:
            if fault := self._current_fault():
                raise HardwareError(f"{self._name}: {fault}")
            session = self._session
            session.offer(card, self._card_bits)
            self._changed.wait_for(lambda: not session.offering, self._timeout)
            session.withdraw()
            if not session.taken:
                raise HardwareError(f"{self._name}: the panel did not take the card")

    def _current_fault(self) -> str | None:
        if self._line_fault:
            return self._line_fault
        if time.monotonic() - self._session.answered_at > POLL_GAP_SECONDS or self._session.is_void:
            return "the panel does not poll: check the wiring, address and baud rate"
        return None if self._session.secure else "no secure channel: check the key"

    def _work(self) -> None:
        # The session outlives the port: a panel may shun a reader for minutes after it restarts.
        while not self._closed.is_set():
            try:
                self._line.open()
                while not self._closed.is_set():
                    self._answer(self._line.read(1, REFRESH_SECONDS) + self._line.read_waiting())
            except HardwareError as error:
                self._lose(str(error))
                self._closed.wait(RETRY_SECONDS)
        self._lose("is closed")
        self._session.close()

    def _answer(self, heard: bytes) -> None:
        with self._changed:
            if self._session.is_void:
                self._session.close()
                self._session = self._new_session()
            self._line_fault = None
            self._session.refresh(heard)
            self._changed.notify_all()

    def _lose(self, fault: str) -> None:
        with self._changed:
            self._line_fault = fault
            self._session.withdraw()
            self._changed.notify_all()
        self._line.close()
