import os

import pytest

from palmtorch_hardware import HardwareError
from palmtorch_hardware.serial_line import SerialLine


def test_a_full_port_times_out_and_its_queue_is_discarded_on_closing():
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
