"""Whole commands, from the start of the process to its end."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from PIL import Image

from palmtorch.data.synthetic.hands import synthetic_hand
from scripts.benchmark_evaluation import HEADLINE_METHODS
from scripts.measuring import Row, duration, run_command
from scripts.workloads import decoded, paper_setting

PALMTORCH = Path(sys.executable).with_name("palmtorch")
_HANDS = 100


def whole_commands(data: Path | None, device: torch.device, shrink: int) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        output, hands = folder / "output", _write_hands(folder / "hands", _HANDS // shrink)

        def timed(job: str, *command: object, repeats: int = 3) -> Row:
            runs = [(*run_command(command, output), output.read_text()) for _ in range(repeats)]
            seconds, peak, printed = min(runs)
            output.write_text(printed)
            return Row("command", job, seconds, peak)

        importing = timed('`python -c "import torch"`', sys.executable, "-c", "import torch")
        yield importing
        yield timed("`--help`", PALMTORCH, "--help")
        on = "--device", device
        gallery = "--gallery", folder / "door.db", *on
        for job, command in {
            "`compare`, two hands": ("compare", *hands[:2], *on),
            "`enroll`, four hands": ("enroll", "007", *hands[:4], "--overwrite", *gallery),
            "`verify`, a hand": ("verify", "007", hands[4], *gallery),
            "`identify`, a hand": ("identify", hands[4], *gallery),
        }.items():
            row = timed(job, PALMTORCH, *command)
            row.limit = importing.seconds
            row.remark = f"{duration(row.seconds - importing.seconds)} more than importing torch"
            yield row
        cutting = "roi", folder / "hands", "--out", folder / "cut"
        yield timed(f"`roi`, {len(hands)} hands", PALMTORCH, *cutting, repeats=1)

        rois = data or _write_rois(folder / "rois", paper_setting("compindex-pca")[0] // shrink)
        for method in HEADLINE_METHODS:
            palms, protocol = paper_setting(method)
            options = "--method", method, "--palms", palms // shrink, "--protocol", protocol
            job = f"`evaluate` with `{method}`, {palms // shrink * 20:,} PNG files"
            row = timed(job, PALMTORCH, "evaluate", rois, *options, *on, "--json")
            seconds = json.loads(output.read_text())["results"][0]["seconds"]
            computing = sum(seconds.values()) - seconds["read"]
            row.remark = (
                f"{duration(row.seconds - computing)} more than its computing, "
                f"with {duration(seconds['read'])} of reading"
            )
            yield row


def _write_hands(folder: Path, count: int) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{capture}.png" for capture in range(max(count, 5))]
    for capture, path in enumerate(paths):
        Image.fromarray(synthetic_hand(0, capture).image).save(path)
    return paths


def _write_rois(folder: Path, palms: int) -> Path:
    database = decoded(None, palms)
    for number, (sample, palm) in enumerate(zip(database.samples, database.labels, strict=True)):
        path = folder / f"session{sample.session}" / f"{palm * 10 + number % 10 + 1:05}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(database[number][0][0].numpy()).save(path)
    return folder
