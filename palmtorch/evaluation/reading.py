"""Decoding images and cutting their ROIs in the background, on every core."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from palmtorch.data.database import Sample
from palmtorch.data.images import ROI_SIZE, read_image
from palmtorch.data.protocols import Indexes
from palmtorch.errors import NoPalmError, Refusal
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.progress import track
from palmtorch.roi import InputKind, extract, refusals
from palmtorch_kernels.batching import large_empty

_IMAGES_PER_TASK = 32


@dataclass(frozen=True)
class RoiSet:
    """The (N,) samples that gave a usable ROI, and those (N, 128, 128) uint8 ROIs.

    `rois` is on the device, and `pixels` is the same in the computer's main memory.
    """

    samples: Indexes
    rois: Tensor
    pixels: np.ndarray

    def keeping(self, kept: np.ndarray) -> "RoiSet":
        """Only where (N,) `kept` is true."""
        if kept.all():
            return self
        rois = self.rois.index_select(
            0, torch.as_tensor(np.flatnonzero(kept), device=self.rois.device)
        )
        return RoiSet(self.samples[kept], rois, rois.numpy() if rois.is_cpu else self.pixels[kept])


@dataclass
class _Job:
    samples: Indexes
    rois: Tensor
    tasks: list = field(default_factory=list)
    result: RoiSet | None = None


class RoiReader:
    """Reads each image once, however often it is asked for.

    Attributes:
        kinds: Whether each sample read so far was taken for an `roi` or a `hand`.
        failures: Why each of those that gave no usable ROI gave none.
    """

    def __init__(
        self, samples: Sequence[Sample], input: InputKind, recipe: str, group: ProcessGroup
    ) -> None:
        self.samples, self.input, self.recipe, self._device = samples, input, recipe, group.device
        self.kinds: dict[int, str] = {}
        self.failures: dict[int, Refusal] = {}
        self.watch = Stopwatch(group.device)
        self._pool = ThreadPoolExecutor(group.cores, "palmtorch-reader")
        self._jobs: list[_Job] = []
        self._latest: dict[bytes, RoiSet] = {}

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def start(self, *sets: Indexes) -> None:
        jobs = [self._job(samples) for samples in sets]
        if self._device.type == "cpu":  # Torch's threads stall when readers take their cores.
            for job in jobs:
                self._wait(job)

    def read(self, samples: Indexes) -> RoiSet:
        """The usable ROIs of these sorted samples. Raises NoPalmError if there is none."""
        if found := self._latest.get(samples.tobytes()):
            return found
        job = self._job(samples)
        if job.result is None:
            self._wait(job)
            with self.watch.stage("roi"):
                job.result = self._check_quality(job)
        found = job.result.keeping(np.isin(job.result.samples, samples))
        if not len(found.samples):
            name, reason = self.samples[samples[0]].name, self.failures[samples[0]]
            raise NoPalmError(reason, f"None of {len(samples):,} images is usable. {name}")
        # A part of a job is a copy, and an evaluation asks for each of its three sets many times.
        self._latest = dict([*self._latest.items(), (samples.tobytes(), found)][-3:])
        return found

    def _job(self, samples: Indexes) -> _Job:
        if job := next((it for it in self._jobs if np.isin(samples, it.samples).all()), None):
            return job
        shape = len(samples), ROI_SIZE, ROI_SIZE
        if self._device.type == "cuda":
            job = _Job(samples, torch.empty(shape, dtype=torch.uint8, pin_memory=True))
        else:
            job = _Job(samples, large_empty(shape, torch.uint8, torch.device("cpu")))
        starts = range(0, len(samples), _IMAGES_PER_TASK)
        job.tasks = [self._pool.submit(self._read_some, job, start) for start in starts]
        self._jobs.append(job)
        return job

    def _read_some(self, job: _Job, start: int) -> tuple[float, float]:
        """Fill some of the job's ROIs, and return the seconds of decoding and of cutting."""
        rois, decoding, cutting = [], 0.0, 0.0
        for index in job.samples[start:][:_IMAGES_PER_TASK].tolist():
            began = time.perf_counter()
            image = read_image(self.samples[index].image, self.samples[index].name)
            decoded = time.perf_counter()
            try:
                capture = extract(image, self.input, self.recipe)
                self.kinds[index] = capture.kind
                rois.append(capture.roi.tobytes())
            except NoPalmError as error:
                self.kinds[index], self.failures[index] = "hand", error.reason
                rois.append(bytes(ROI_SIZE**2))
            decoding += decoded - began
            cutting += time.perf_counter() - decoded
        # One copy a task: each copy hands the interpreter's lock over, which costs more than it.
        job.rois.numpy()[start : start + len(rois)].data.cast("B")[:] = b"".join(rois)
        return decoding, cutting

    def _wait(self, job: _Job) -> None:
        if not job.tasks:
            return
        seconds, before = self.watch.seconds, self.watch.seconds["read"]
        with self.watch.stage("read"):
            decoding, cutting = np.sum([it.result() for it in track(job.tasks, "Reading")], 0)
        job.tasks = []
        # Each thread does both jobs, so the wait is split as their own time was.
        moved = float(cutting / (decoding + cutting or 1)) * (seconds["read"] - before)
        seconds["read"] -= moved
        seconds["roi"] += moved

    def _check_quality(self, job: _Job) -> RoiSet:
        found = RoiSet(job.samples, job.rois.to(self._device, non_blocking=True), job.rois.numpy())
        reasons = zip(job.samples.tolist(), refusals(found.rois), strict=True)
        for index, reason in reasons:
            if reason:
                self.failures.setdefault(index, reason)
        found = found.keeping(~np.isin(job.samples, list(self.failures)))
        job.rois = found.rois
        return found
