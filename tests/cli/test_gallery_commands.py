import subprocess
import sys

import pytest
from PIL import Image

from palmtorch.data.synthetic.hands import empty_scene
from palmtorch.data.synthetic.palms import synthetic_rois
from scripts.benchmark_gallery import gallery_rows


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """`{palm}/{n}.png` for the palms 007, 7 and 8, with three images each."""
    folder = tmp_path_factory.mktemp("palms")
    for name, [rois] in zip(["007", "7", "8"], synthetic_rois(3, 3, sessions=1), strict=True):
        (folder / name).mkdir()
        for number, roi in enumerate(rois):
            Image.fromarray(roi).save(folder / name / f"{number}.png")
    return folder


@pytest.fixture
def door(cli, tmp_path):
    """Runs a command on one gallery."""
    return lambda *arguments: cli(*arguments, "--gallery", tmp_path / "door.db")


def test_enroll_verify_identify_and_remove(door, images):
    enrolled = door("enroll", "007", images / "007/0.png", images / "007/1.png")
    assert enrolled.status == 0
    assert "2 images (input: roi)" in enrolled.stdout
    assert "door.db.key" in enrolled.stderr
    assert door("enroll", "007", images / "8/0.png", "--add-palm", "--json").json["samples"] == [
        2,
        1,
    ]

    accepted = door("verify", "007", images / "007/2.png", "--json")
    assert (accepted.status, accepted.json["accepted"], accepted.json["fmr"]) == (0, True, 1e-6)
    assert accepted.json["distance"] < accepted.json["threshold"]
    assert door("verify", "007", images / "7/2.png").status == 1
    assert door("verify", "7", images / "007/2.png").status == 2
    assert door("identify", images / "8/2.png").stdout.startswith("Identified 007:")
    nobody = door("identify", images / "7/2.png", "--json")
    assert (nobody.status, nobody.json["id"]) == (1, None)
    assert "2 + 1" in door("gallery", "list").stdout

    assert door("gallery", "remove", "007").status == 0
    assert door("identify", images / "8/2.png", "--json").json["distance"] is None


def test_failures_leave_no_gallery(door, images, tmp_path):
    for command in (
        ["verify", "7", images / "7/0.png"],
        ["identify", images / "7/0.png"],
        ["enroll", "7", images / "7/missing.png"],
        ["enroll", "7", images / "7/0.png", "--method", "unheard-of"],
        ["gallery", "list"],
        ["gallery", "remove", "7"],
        ["gallery", "rebuild"],
        ["gallery", "backup", tmp_path / "copy.db"],
        ["gallery", "import", images / "missing"],
    ):
        assert door(*command).status == 2, command
    assert not list(tmp_path.iterdir())


def test_an_image_without_a_palm_has_its_own_status(door, images, tmp_path):
    Image.fromarray(empty_scene()).save(tmp_path / "wall.png")
    door("enroll", "7", images / "7/0.png")
    for command in (["enroll", "8"], ["verify", "7"], ["identify"]):
        outcome = door(*command, tmp_path / "wall.png")
        assert (outcome.status, "wall.png" in outcome.stderr) == (3, True)


def test_import_counts_and_names_refusals(door, images):
    door("enroll", "eight", images / "8/0.png")
    outcome = door("gallery", "import", images, "--samples", 2)
    assert outcome.status == 1
    for part in ("Added 2 palms, refused 1", "already enrolled as 'eight'", "3 images left out"):
        assert part in outcome.stdout
    people = door("gallery", "list", "--json").json["people"]
    assert [person["id"] for person in people] == ["007", "7", "eight"]


def test_a_trained_method_says_what_it_needs_until_it_is_changed(door, images):
    assert "27 more palms" in door("gallery", "import", images, "--method", "gabor-kfd").stdout
    waiting = door("verify", "7", images / "7/0.png")
    assert (waiting.status, "27 more palms" in waiting.stderr) == (2, True)
    assert door("gallery", "rebuild", "--method", "elastic", "--json").json["gallery"]["ready"]
    assert door("verify", "7", images / "7/0.png").status == 0


def test_backup_and_restore_carry_the_key(cli, door, images, tmp_path):
    door("gallery", "import", images)
    assert door("gallery", "backup", tmp_path / "copy.db").status == 0
    assert door("gallery", "backup", tmp_path / "copy.db").status == 2
    (tmp_path / "empty").mkdir()
    restored = "--gallery", tmp_path / "empty/door.db"
    assert cli("gallery", "restore", tmp_path / "copy.db", *restored).status == 0
    assert cli("verify", "8", images / "8/0.png", *restored).status == 0


def test_verify_imports_nothing_slow(door, images, tmp_path):
    door("gallery", "import", images)
    command = [sys.executable, "-X", "importtime", "-m", "palmtorch", "verify", "7"]
    command += [images / "7/0.png", "--gallery", tmp_path / "door.db", "--device", "cpu"]
    imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "palmtorch.gallery.store" in imports
    for slow in ("numba", "palmtorch.evaluation", "sklearn", "matplotlib", "fastapi"):
        assert slow not in imports


def test_the_benchmark_runs():
    jobs = [row.job for row in gallery_rows("cpu", shrink=1000)]
    assert {"identify a 768×576 frame, 30 people, gabor-kfd", "verify, 32 people, elastic"} < set(
        jobs
    )
