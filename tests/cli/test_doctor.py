import cv2
import numpy as np
import pytest

from palmtorch.kiosk.admin.service import AdminService
from palmtorch.kiosk.config import load_config
from palmtorch.kiosk.service import open_kiosk
from palmtorch_hardware.simulators import SimulatedArduino
from tests.kiosk.rig import be_patient


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    be_patient(monkeypatch)


@pytest.fixture
def board():
    with SimulatedArduino() as arduino:
        yield arduino


@pytest.fixture
def settings(tmp_path, board):
    """A sound installation, with a video file for a camera."""
    video = cv2.VideoWriter(tmp_path / "door.avi", cv2.VideoWriter.fourcc(*"MJPG"), 100, (64, 48))
    for frame in np.random.default_rng(0).integers(256, size=(20, 48, 64, 3), dtype=np.uint8):
        video.write(frame)
    video.release()
    path = tmp_path / "kiosk.toml"
    camera = '[camera]\nsource = "door.avi"\nsettle_seconds = 0'
    path.write_text(f'[lock]\ntype = "arduino"\nport = "{board.port}"\n{camera}')
    with AdminService(load_config(path)) as admin:
        admin.set_password("correct horse battery")
    return path


def faults(outcome):
    return {part for part, check in outcome.json["checks"].items() if not check["ok"]}


def test_a_sound_installation_passes_without_a_pulse(cli, settings, board):
    outcome = cli("doctor", "--config", settings, "--json")
    assert (outcome.status, faults(outcome), board.pulse_count) == (0, set(), 0)
    assert outcome.json["checks"].keys() >= {"device", "match", "camera", "lock", "gallery"}


def test_every_fault_is_named(cli, settings, board, tmp_path):
    board.unplug()
    (tmp_path / "door.avi").unlink()
    (tmp_path / "kiosk-data/gallery.db").write_text("not a gallery")
    outcome = cli("doctor", "--config", settings, "--device", "cuda:99", "--json")
    assert (outcome.status, faults(outcome)) == (
        1,
        {"device", "match", "camera", "lock", "gallery"},
    )


def test_a_running_kiosk_is_asked_and_not_disturbed(cli, settings, board):
    with open_kiosk(load_config(settings)) as kiosk:
        kiosk.monitor.check_now()
        assert faults(cli("doctor", "--config", settings, "--json")) == {"screen"}
        assert faults(cli("operator", "health", "--config", settings, "--json")) == {"screen"}
    assert board.resets == 1


def test_without_settings_it_says_what_was_simulated(cli):
    outcome = cli("doctor")
    assert (outcome.status, outcome.stdout.count("simulated")) == (0, 3)
    assert "No real camera" in outcome.stderr
