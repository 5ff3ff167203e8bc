"""The frames here are the examples of Waveshare's manual."""

import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from palmtorch_hardware import HardwareError, ModbusLock
from palmtorch_hardware.checksum import crc16
from palmtorch_hardware.modbus import is_sealed, seal
from palmtorch_hardware.simulators import SimulatedBoard, SimulatedModbusRelay

READ = bytes.fromhex("01 01 00 00 00 08 3D CC")
ALL_OFF = bytes.fromhex("01 01 01 00 51 88")
FIRST_AND_SEVENTH_ON = bytes.fromhex("01 01 01 41 91 B8")
PULSE = bytes.fromhex("01 05 02 00 00 07 8D B0")
ON = bytes.fromhex("01 05 00 00 FF 00 8C 3A")
OFF = bytes.fromhex("01 05 00 00 00 00 CD CA")
REFUSAL = bytes.fromhex("01 85 03 02 91")


class Scripted(SimulatedBoard):
    def __init__(self, answers):
        self.answers = answers
        super().__init__()

    def _consume(self, now):
        request, self._pending = self._pending, b""
        return self.answers.get(request, b"")


def test_the_checksum_has_its_catalogued_check_value():
    assert crc16(b"123456789") == 0x4B37


@given(st.binary(min_size=3, max_size=6), st.integers(0, 39))
def test_a_flipped_bit_breaks_the_seal(body, bit):
    frame = bytearray(seal(body))
    assert is_sealed(bytes(frame))
    frame[bit // 8] ^= 1 << bit % 8
    assert not is_sealed(bytes(frame))


def test_it_sends_the_vendors_frames_and_nothing_else(own):
    board = own(Scripted({READ: ALL_OFF, PULSE: PULSE}))
    door = own(ModbusLock(board.port, seconds=0.7, timeout=5))
    assert door.check().ok
    door.pulse()
    door.close()
    assert b"".join(arrival.data for arrival in board.received) == READ + PULSE


@pytest.mark.parametrize(
    ("answer", "cause"), [(REFUSAL, "exception 3"), (ON, "garbled"), (PULSE[:7] + b"\0", "garbled")]
)
def test_only_the_exact_echo_confirms(own, answer, cause):
    board = own(Scripted({READ: ALL_OFF, PULSE: answer}))
    door = own(ModbusLock(board.port, seconds=0.7, timeout=5))
    assert door.check().ok
    with pytest.raises(HardwareError, match=cause):
        door.pulse()
    assert [arrival.data for arrival in board.received].count(PULSE) == 1


def test_an_adapter_that_only_echoes_gets_no_unlock(own):
    board = own(Scripted({READ: READ, PULSE: PULSE}))
    with pytest.raises(HardwareError, match="garbled"):
        own(ModbusLock(board.port, seconds=0.7, timeout=5)).pulse()
    assert [arrival.data for arrival in board.received] == [READ]


@pytest.mark.parametrize(("relay", "ok"), [(1, False), (2, True), (7, False)])
def test_a_relay_that_is_on_without_a_pulse_is_a_fault(own, relay, ok):
    board = own(Scripted({READ: FIRST_AND_SEVENTH_ON}))
    assert own(ModbusLock(board.port, relay=relay, timeout=5)).check().ok == ok


def test_the_broadcast_address_is_refused(tmp_path):
    with pytest.raises(HardwareError, match="Modbus address"):
        ModbusLock(tmp_path / "port", unit=0)


def test_the_simulator_answers_as_the_manual_says(own):
    board = own(SimulatedModbusRelay())
    port = own(serial.Serial(str(board.port), timeout=10))
    for request, answer, unlocked in [
        (b"\xff\x00" + READ, ALL_OFF, False),
        (ON, ON, True),
        (OFF, OFF, False),
        (seal(bytes.fromhex("01 05 00 00 12 34")), REFUSAL, False),
    ]:
        port.write(request)
        assert port.read(len(answer)) == answer
        assert board.unlocked == unlocked
