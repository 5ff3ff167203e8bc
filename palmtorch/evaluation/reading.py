"""Decoding images and cutting their ROIs in the background, on every core."""

import time
from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from palmtorch.data.database import Database
from palmtorch.data.images import ROI_SIZE, read_grey
from palmtorch.data.protocols import Indexes
from palmtorch.errors import NoPalmError, Refusal
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.progress import track
from palmtorch.roi import Capture, InputKind, extract, refusals
from palmtorch_kernels.batching import large_empty

_IMAGES_PER_TASK = 32
_NOTHING = Capture(np.zeros((ROI_SIZE, ROI_SIZE), np.uint8), "hand")


@dataclass(frozen=True)
class Acquired:
    """What became of some samples.

    Attributes:
        samples: (N,) those that gave a usable ROI.
        rois: (N, 128, 128) uint8 on the device.
        pixels: The same ROIs in the computer's main memory.
        failures: Why each of the others gave none.
        kinds: How many images were taken for an `roi`, and how many for a `hand`.
    """

    samples: Indexes
    rois: Tensor
    pixels: np.ndarray
    failures: dict[int, Refusal]
    kinds: Counter[str]


@dataclass
class _Outcome:
    failures: dict[int, Refusal] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)
    reading: float = 0.0
    cutting: float = 0.0


class Source(NamedTuple):
    """The images, and how to get an ROI from each."""

    database: Database
    input: InputKind
    recipe: str


class Reading:
    """Starts on some samples at once, in the background."""

    def __init__(
        self, source: Source, samples: Indexes, device: torch.device, pool: Executor
    ) -> None:
        self._source, self._samples, self._device = source, samples, device
        shape = len(samples), ROI_SIZE, ROI_SIZE
        if device.type == "cuda":
            self._rois = torch.empty(shape, dtype=torch.uint8, pin_memory=True)
        else:
            self._rois = large_empty(shape, torch.uint8, torch.device("cpu"))
        starts = range(0, len(samples), _IMAGES_PER_TASK)
        self._tasks = [pool.submit(self._read, start) for start in starts]
        self._acquired: Acquired | None = None

    def _read(self, start: int) -> _Outcome:
        database, kind, recipe = self._source
        outcome, rois = _Outcome(), []
        for place, index in enumerate(self._samples[start:][:_IMAGES_PER_TASK].tolist(), start):
            began = time.perf_counter()
            sample = database.samples[index]
            grey = read_grey(sample.image, sample.name)
            decoded = time.perf_counter()
            try:
                capture = extract(grey, kind, recipe)
            except NoPalmError as error:
                capture, outcome.failures[place] = _NOTHING, error.reason
            rois.append(capture.roi.tobytes())
            outcome.kinds.append(capture.kind)
            outcome.reading += decoded - began
            outcome.cutting += time.perf_counter() - decoded
        # One copy a task: each copy hands the interpreter's lock over, which costs more than it.
        self._rois.numpy()[start : start + len(rois)].data.cast("B")[:] = b"".join(rois)
        return outcome

    def finish(self, watch: Stopwatch) -> Acquired:
        """Wait for the ROIs, and check their quality."""
        if self._acquired is None:
            self.wait(watch)
            with watch.stage("roi"):
                self._acquired = self._check([task.result() for task in self._tasks])
        return self._acquired

    def wait(self, watch: Stopwatch) -> None:
        if self._acquired:
            return
        before = watch.seconds["read"]
        with watch.stage("read"):
            outcomes = [task.result() for task in track(self._tasks, "Reading")]
        # Each thread does both jobs, so the wait is split as their own time was.
        cutting = sum(outcome.cutting for outcome in outcomes)
        share = cutting / (cutting + sum(outcome.reading for outcome in outcomes) or 1)
        moved = share * (watch.seconds["read"] - before)
        watch.seconds["read"] -= moved
        watch.seconds["roi"] += moved

    def _check(self, outcomes: list[_Outcome]) -> Acquired:
        rois, pixels = self._rois.to(self._device, non_blocking=True), self._rois.numpy()
        failures = {place: reason for place, reason in enumerate(refusals(rois)) if reason}
        for outcome in outcomes:
            failures |= outcome.failures
        kept = np.delete(np.arange(len(rois)), list(failures))
        if failures:
            rois = rois[torch.as_tensor(kept, device=self._device)]
            pixels = rois.numpy() if self._device.type == "cpu" else pixels[kept]
        self._rois = rois
        named = {int(self._samples[place]): failures[place] for place in sorted(failures)}
        kinds = Counter(kind for outcome in outcomes for kind in outcome.kinds)
        return Acquired(self._samples[kept], rois, pixels, named, kinds)
