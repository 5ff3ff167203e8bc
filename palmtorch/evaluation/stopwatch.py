"""The time that each stage of an evaluation takes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

STAGES = ("read", "roi", "encode", "match", "metrics")


class Stopwatch:
    """Adds up wall-clock seconds by stage, and names the stages for torch.profiler."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.seconds = dict.fromkeys(STAGES, 0.0)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        with torch.profiler.record_function(f"stage: {name}"):
            start = time.perf_counter()
            yield
            if self._device.type == "cuda":  # Or queued work would be charged to the next stage.
                torch.cuda.synchronize(self._device)
            self.seconds[name] += time.perf_counter() - start
