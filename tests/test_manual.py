"""The manual's examples, run as they are printed, on synthetic palms and simulated devices."""

import io
import os
import re
import shlex
from functools import cache, partial
from pathlib import Path

import cv2
import pytest

import palmtorch
import palmtorch_hardware
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.report import writing
from palmtorch_hardware.simulators import SimulatedModbusRelay, SimulatedSource
from tests.kiosk.rig import hand

ROOT = Path(os.environ.get("PALMTORCH_MANUAL", Path(__file__).parents[1]))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"```(python|sh|)\n(.*?)```", re.DOTALL)

# What the pages leave to the reader, and what would take minutes or never end.
STAND_INS = {"--palms 385": "--palms 8", "palms=385": "palms=8", "/backups/": "copy-of-"}
NOT_RUN = ("palmtorch kiosk", "palmtorch evaluate attempts")
DATABASES = {
    (8, 10, 0): ["PolyU", "Tongji/ROI"],
    (8, 3, 0): ["palms", "first", "DATA"],
    (8, 3, 1): ["second"],
    (60, 3, 2): ["MyPalms", "other-palms"],
}


@cache
def database(palms, images, seed):
    return synthetic_database(palms, images, seed=seed)


def write(path, image):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, image)


def lay_out_files(text):
    for size, names in DATABASES.items():
        for name in (name for name in names if name in text):
            for number, sample in enumerate(database(*size).samples):
                write(f"{name}/{sample.palm}/session{sample.session}/{number}.bmp", sample.image)
    for capture, name in enumerate(["a", "b", "1", "2", "3", "4", "probe", "hand"]):
        write(f"{name}.jpg", hand(500, capture))
    for palm in range(3):
        for capture in range(2):
            write(f"photos/{palm}/{capture}.png", hand(palm, capture))
    for name in ("theirs.csv", "ours.csv"):
        Path(name).write_text("genuine,score\n1,0.9\n0,0.2\n0,0.1\n")
    Path("genuine.txt").write_text("0.9\n")
    Path("impostor.txt").write_text("0.2\n0.1\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.parametrize("language", ["python", "shell"])
def test_every_example_runs(page, language, cli, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for printed, stand_in in STAND_INS.items():
        text = text.replace(printed, stand_in)
    examples = [
        code for kind, code in EXAMPLE.findall(text) if (kind == "python") == (language == "python")
    ]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(writing, "_save_plot", lambda *_: b"")
    monkeypatch.setattr("sys.stdin", io.StringIO("a long password\n"))
    lay_out_files("".join(examples))

    if language == "shell":
        for line in "".join(examples).splitlines():
            if line.startswith("palmtorch ") and not line.startswith(NOT_RUN):
                if "--background" in line:  # It starts a gallery of its own.
                    Path("door.db").unlink()
                outcome = cli(*shlex.split(line, comments=True)[1:])
                # A weak method may reject a true pair, and the doctor finds no lock plugged in.
                may_refuse = "--model" in line or " doctor " in line
                assert outcome.status <= may_refuse, (line, outcome.stderr)
        return
    with SimulatedModbusRelay() as relay:
        lock = partial(palmtorch_hardware.ModbusLock, relay.port, timeout=5)
        monkeypatch.setattr(palmtorch_hardware, "ModbusLock", lambda _, **rest: lock(**rest))
        monkeypatch.setattr(palmtorch_hardware, "OpenCVSource", lambda _: SimulatedSource(hand(1)))
        names = {"palmtorch": palmtorch}
        for code in examples:
            exec(code, names)
    if page.name == "own-method.md":
        assert names["result"].eer < 0.3
        assert names["loaded"].fingerprint == names["mine"].fingerprint
        report = Path("comparison/report.html").read_text("utf-8")
        assert all(name in report for name in ("my network", "thumbnail", "elastic"))


def test_the_names_that_earlier_manuals_gave_stay():
    from palmtorch.evaluation.scorefiles.scored import read_scores

    assert read_scores is palmtorch.read_scores
