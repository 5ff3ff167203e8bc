import threading

from palmtorch_hardware import Lcus1Lights, NoLights, lights
from palmtorch_hardware.serial_line import SerialLine
from palmtorch_hardware.simulators import SimulatedLcus1


def test_the_frames_are_the_vendors():
    assert lights.lcus_frame(1, True).hex(" ") == "a0 01 01 a2"
    assert lights.lcus_frame(1, False).hex(" ") == "a0 01 00 a1"
    assert lights.lcus_frame(2, True).hex(" ") == "a0 02 01 a3"


def test_lights_go_off_at_the_start_and_at_the_end(own, eventually):
    board = own(SimulatedLcus1())
    board.on = True
    lamp = own(Lcus1Lights(board.port))
    eventually(lambda: not board.on)
    lamp.switch(True)
    eventually(lambda: board.on)
    lamp.close()
    eventually(lambda: not board.on)


def test_unplugged_lights_are_reported_and_come_back_by_themselves(own, eventually, monkeypatch):
    monkeypatch.setattr(lights, "RETRY_SECONDS", 0.01)
    board = own(SimulatedLcus1())
    lamp = own(Lcus1Lights(board.port))
    eventually(lambda: lamp.check().ok)
    board.unplug()
    lamp.switch(True)
    assert not lamp.check().ok
    board.repair()
    eventually(lambda: board.on)
    eventually(lambda: lamp.check().ok)


def test_a_stuck_port_blocks_nobody(own, monkeypatch):
    board, freed = own(SimulatedLcus1()), threading.Event()
    monkeypatch.setattr(SerialLine, "write", lambda *_: freed.wait())
    monkeypatch.setattr(lights, "PATIENCE_SECONDS", 0.02)
    lamp = own(Lcus1Lights(board.port))
    lamp.switch(True)
    assert "does not respond" in lamp.check().detail
    freed.set()


def test_no_lights_are_healthy():
    assert NoLights().check().ok
