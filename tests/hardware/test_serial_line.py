import os
import time

import pytest

from palmtorch_hardware import HardwareError
from palmtorch_hardware.serial_line import SerialLine
from palmtorch_hardware.simulators import SimulatedLcus1


def test_a_busy_computer_is_no_lost_link(own, monkeypatch, eventually):
    board, write = own(SimulatedLcus1()), os.write
    line = own(SerialLine(board.port, 9600))
    line.open()
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda *arguments: time.sleep(0.15) or write(*arguments))
        line.write(bytes.fromhex("A0 01 01 A2"))
    eventually(lambda: board.on)


def test_a_full_port_fails_and_its_queue_is_discarded_on_closing():
    board, host = os.openpty()
    line = SerialLine(os.ttyname(host), 9600)
    line.open()
    line.write(bytes(4096))  # fills the far end, so that what follows stays in the queue
    line.write(b"unlock")
    with pytest.raises(HardwareError, match="lost"):
        line.write(bytes(1_000_000))
    line.close()

    os.write(host, b"end")
    arrived = b""
    while not arrived.endswith(b"end"):
        arrived += os.read(board, 65536)
    os.close(board)
    os.close(host)
    assert b"unlock" not in arrived
