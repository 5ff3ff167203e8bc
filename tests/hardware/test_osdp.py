"""The reader against libosdp's own control panel, over a pseudo-terminal."""

import gc
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmtorch_hardware import HardwareError, OsdpLock
from palmtorch_hardware.osdp_reader import INSTALL_KEY, wiegand
from palmtorch_hardware.simulators import SimulatedBoard

osdp = pytest.importorskip("osdp")

KEY = bytes.fromhex("3f9a0c51e27b48d6a1c5f0937e2d64b8")
ACKNOWLEDGEMENT_BYTES = 15  # a card's reply is longer


class Panel(SimulatedBoard, osdp.Channel):
    """A control panel at the board's end of the line. While `deaf`, it misses cards."""

    def __init__(self, key):
        self.key, self.cards, self.deaf, self.inbox = key, [], False, []
        super().__init__()
        self.boot()

    def boot(self):
        flags = [osdp.LibFlag.EnforceSecure] if self.key else []
        info = osdp.PDInfo(0, self, scbk=self.key, flags=flags)
        self.panel = osdp.ControlPanel([info], osdp.LogLevel.Emergency, self.take)
        self.was_online = False
        self.panel.start()

    def shuns_the_reader(self):
        """libosdp's panel waits five minutes before it polls a lost reader again."""
        self.was_online |= bool(self.panel.is_online(0))
        return self.was_online and not self.panel.is_online(0)

    def take(self, address, event):
        self.cards.append(event)
        return 0

    def close(self):
        self.panel.teardown()
        super().close()

    def _work(self, board, host, unplugged):
        self.wire = open(board, "wb", buffering=0, closefd=False)  # noqa: SIM115
        super()._work(board, host, unplugged)

    def _consume(self, now):
        if not (self.deaf and len(self._pending) > ACKNOWLEDGEMENT_BYTES):
            self.inbox.append(self._pending)
        self._pending = b""
        return b""

    def read(self, max_bytes):
        return self.inbox.pop(0) if self.inbox else b""

    def write(self, buf):
        with self._plug:
            if self._thread and not self._fault and hasattr(self, "wire"):
                self.wire.write(buf)
        return len(buf)

    def flush(self):
        self.inbox.clear()


@pytest.fixture
def panel(own):
    return own(Panel(KEY))


@pytest.fixture
def door(panel, own, eventually):
    door = own(OsdpLock(panel.port, key=KEY, timeout=5))
    eventually(lambda: door.check().ok)
    return door


@given(st.sampled_from([26, 34]), st.integers(0, 2**24 - 1))
def test_wiegand_has_even_then_odd_parity(bits, card):
    word = "".join(f"{byte:08b}" for byte in wiegand(card, bits))[:bits]
    assert int(word[1:-1], 2) == card
    assert word[: bits // 2].count("1") % 2 == 0
    assert word[bits // 2 :].count("1") % 2 == 1


@pytest.mark.parametrize("key", [b"", KEY[:15], INSTALL_KEY, bytes(16)])
def test_a_real_key_is_required(tmp_path, key):
    with pytest.raises(HardwareError, match="key"):
        OsdpLock(tmp_path / "port", key=key)


def test_the_panel_gets_each_card_once_and_encrypted(panel, door):
    for card, cause in [(None, "no card number"), (2**24, "card number must be")]:
        with pytest.raises(HardwareError, match=cause):
            door.pulse(card)
    for card in (0xABCDEF, 7, 7):
        door.pulse(card)
    assert [(card.data, card.bits) for card in panel.cards] == [
        (wiegand(card, 26), 26) for card in (0xABCDEF, 7, 7)
    ]
    assert wiegand(0xABCDEF, 26) not in b"".join(arrival.data for arrival in panel.received)


@pytest.mark.parametrize("key", [None, KEY[::-1]])
def test_a_panel_without_the_key_gets_no_card(own, eventually, key):
    panel = own(Panel(key))
    door = own(OsdpLock(panel.port, key=KEY, timeout=0.05))
    eventually(lambda: "check the key" in door.check().detail)
    with pytest.raises(HardwareError):
        door.pulse(7)
    assert not panel.cards


@pytest.mark.parametrize("fault", ["unplug", "silence", "deaf"])
def test_a_card_that_was_not_taken_never_arrives_later(panel, door, eventually, fault):
    eventually(lambda: not panel.shuns_the_reader() and panel.was_online)
    door._timeout = 0.2
    if fault == "deaf":
        panel.deaf = True
    else:
        getattr(panel, fault)()
    with pytest.raises(HardwareError):
        door.pulse(111)

    panel.deaf = False
    panel.repair()
    door._timeout = 2

    def accepted():
        if panel.shuns_the_reader():
            panel.panel.teardown()
            panel.boot()
        try:
            door.pulse(222)
        except HardwareError:
            return False
        return True

    eventually(accepted)
    assert {card.data for card in panel.cards} == {wiegand(222, 26)}


def test_a_closed_reader_is_freed(tmp_path):
    door = OsdpLock(tmp_path / "port", key=KEY, timeout=5)
    session = weakref.ref(door._session)
    door.close()
    del door
    gc.collect()
    assert session() is None
