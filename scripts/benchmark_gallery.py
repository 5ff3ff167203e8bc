"""How long a gallery takes over each job, on synthetic palms and hands."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from palmtorch import Database, Gallery
from palmtorch.data.synthetic.hands import synthetic_hand
from palmtorch.data.synthetic.palms import synthetic_rois

SAMPLES = 4
VISITOR = "visitor"


class Timing(NamedTuple):
    interface: str
    job: str
    seconds: float


class Sizes(NamedTuple):
    """How many people the trained, the usual and the large gallery hold."""

    trained: int = 153
    usual: int = 1_000
    large: int = 10_000


FULL = Sizes()


def gallery_timings(
    sizes: Sizes = FULL, device: str = "cpu", repeats: int = 50, commands: bool = True
) -> list[Timing]:
    """Medians of `repeats` for what is quick. Every decision must be right, or it is not timed."""
    with TemporaryDirectory() as folder:
        return list(_timings(Path(folder), sizes, device, repeats, commands))


def _timings(
    folder: Path, sizes: Sizes, device: str, repeats: int, commands: bool
) -> Iterator[Timing]:
    rois = synthetic_rois(max(sizes) - 1, SAMPLES, sessions=1, seed=1)[:, 0]
    *samples, frame = (synthetic_hand(0, capture).image for capture in range(SAMPLES + 1))

    for method, counts in (("gabor-kfd", sizes[:1]), ("elastic", sizes[1:])):
        path = folder / f"{method}.db"
        with Gallery(path, method=method, device=device) as gallery:
            gallery.enroll(VISITOR, samples)
            for count in counts:
                crowd = _crowd(rois, len(gallery) - 1, count - 1)
                seconds = _median(partial(gallery.import_database, crowd))
                yield Timing("Python", f"import {len(crowd.palms):,} palms, {method}", seconds)
                gallery.warm_up()
                for job, call in (
                    ("verify a 768×576 frame", partial(gallery.verify, VISITOR, frame)),
                    ("identify a 768×576 frame", partial(gallery.identify, frame)),
                ):
                    yield Timing("Python", f"{job}, {_held(gallery)}", _median(call, repeats))
                again = partial(gallery.enroll, VISITOR, samples, overwrite=True)
                seconds = _median(again, min(repeats, 5))
                yield Timing("Python", f"enrol {SAMPLES} frames, {_held(gallery)}", seconds)
            held = _held(gallery)

    if not commands:
        return
    Image.fromarray(frame).save(image := folder / "frame.png")
    options = [str(image), "--gallery", str(path), "--device", device]
    for job, arguments in (
        ("import torch", ["-c", "import torch"]),
        (f"verify, {held}", ["-m", "palmtorch", "verify", VISITOR, *options]),
        (f"identify, {held}", ["-m", "palmtorch", "identify", *options]),
    ):
        run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
        yield Timing("command", job, _median(run, min(repeats, 3)))


def _crowd(rois: np.ndarray, start: int, stop: int) -> Database:
    palms = np.arange(start, stop).repeat(SAMPLES)
    return Database.from_images(rois[start:stop].reshape(-1, *rois.shape[2:]), palms)


def _held(gallery: Gallery) -> str:
    return f"{len(gallery):,} people, {gallery.status.method}"


def _median(job: Callable[[], object], repeats: int = 1) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        outcome = job()
        seconds.append(time.perf_counter() - start)
        if not outcome or getattr(outcome, "refused", None):
            raise RuntimeError(f"A benchmarked job went wrong: {outcome}")
    return statistics.median(seconds)
