"""The firmware's own code, compiled for this machine against a mock Arduino.h."""

import shutil
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmtorch_hardware import ArduinoLock
from palmtorch_hardware.arduino import seal, unseal
from palmtorch_hardware.simulators import SimulatedArduino, SimulatedBoard

MOCK = Path(__file__).parent / "arduino"
SKETCH = Path(__file__).parents[2] / "hardware/firmware/palmtorch_lock"
STATUS = seal("STATUS")
PULSE = seal("PULSE 3000 1")


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    program = tmp_path_factory.mktemp("firmware") / "firmware"
    options = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{MOCK}", f"-I{SKETCH}"]
    subprocess.run(["g++", *options, MOCK / "main.cpp", "-o", program], check=True)
    return program


def play(firmware, *steps):
    """Send bytes, or set the clock to a number and read the pin. Returns what follows READY."""
    script = b"".join(step if isinstance(step, bytes) else b"\t%d;" % step for step in steps)
    output = subprocess.run([firmware], input=script, capture_output=True, check=True).stdout
    greeting, *lines = output.splitlines(keepends=True)
    assert greeting == seal("READY 1")
    return [unseal(line) or line.decode().strip() for line in lines]


@pytest.mark.parametrize("start", [0, 2**32 - 1000])
def test_it_starts_locked_and_times_the_pulse_even_as_the_clock_wraps(firmware, start):
    last, end = (start + 2999) % 2**32, (start + 3000) % 2**32
    assert play(firmware, start, STATUS, PULSE, last, STATUS, end, STATUS) == [
        "pin 0",
        "LOCKED 1",
        "PULSED 3000 1",
        "pin 1",
        "OPEN 2",
        "pin 0",
        "LOCKED 3",
    ]


def test_a_late_or_repeated_pulse_opens_nothing(firmware):
    assert play(firmware, STATUS, 500, PULSE, 501)[-2:] == ["ERROR ticket", "pin 0"]
    assert play(firmware, STATUS, seal("PULSE 100 1"), 100, seal("PULSE 100 1"), 101)[-2:] == [
        "ERROR ticket",
        "pin 0",
    ]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (seal("PULSE 99 1"), "length"),
        (seal("PULSE 30001 1"), "length"),
        (seal("PULSE 4294970296 1"), "command"),
        (seal("PULSE -3000 1"), "command"),
        (seal("PULSE 3000"), "command"),
        (seal("PULSE 3000 65537"), "ticket"),
        (seal("OPEN"), "command"),
        (b"PULSE 3000 1\n", "checksum"),
        (b"x" * 300 + PULSE, "checksum"),
        (b"\n", "checksum"),
    ],
)
def test_a_wrong_line_opens_nothing(firmware, line, error):
    assert play(firmware, STATUS, line, 1) == ["LOCKED 1", f"ERROR {error}", "pin 0"]


@given(st.integers(0, 8 * len(PULSE) - 1))
def test_a_flipped_bit_opens_nothing(firmware, bit):
    line = bytearray(PULSE)
    line[bit // 8] ^= 1 << bit % 8
    assert play(firmware, STATUS, bytes(line) + b"\n", 1)[-1] == "pin 0"


@given(
    st.lists(
        st.sampled_from([STATUS, STATUS, b"noise\n", seal("PULSE"), seal("PULSE 5 1")])
        | st.builds(lambda ticket: seal(f"PULSE 30000 {ticket}"), st.integers(0, 3))
    )
)
def test_the_simulator_answers_as_the_firmware_does(firmware, lines):
    with SimulatedArduino() as twin:
        twin._pending = b"".join(lines)
        answers = twin._consume(now=time.monotonic()).splitlines(keepends=True)
    assert list(map(unseal, answers)) == play(firmware, *lines)


def test_the_driver_works_the_firmware(firmware, own):
    class Board(SimulatedBoard):
        def _opened(self):
            return process.stdout.readline()

        def _consume(self, now):
            request, self._pending = self._pending, b""
            process.stdin.write(request)
            return process.stdout.readline()

    with subprocess.Popen([firmware], 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        door = own(ArduinoLock(own(Board()).port, timeout=5))
        assert door.check().detail.endswith(": locked")
        door.pulse()
        assert door.check().detail.endswith(": unlocked")
