"""Timing a job in a process of its own, and that process's peak memory (on Linux)."""

import multiprocessing
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class Row:
    """One line of the table. `baseline` and `limit` are seconds, like `seconds`."""

    interface: str
    job: str
    seconds: float
    peak_bytes: int | None = None
    baseline: float | None = None
    limit: float | None = None
    remark: str = ""

    def cells(self) -> list[str]:
        baseline = self.baseline
        return [
            self.interface,
            self.job,
            duration(self.seconds),
            f"{self.peak_bytes / 1e9:.2f} GB" if self.peak_bytes else "",
            f"{baseline / self.seconds:.1f}× ({duration(baseline)})" if baseline else "",
            f"{self.seconds / self.limit:.1f}×" if self.limit else "",
            self.remark,
        ]


HEADER = ["Interface", "Job", "Time", "Peak memory", "Faster than baseline", "Over the limit", ""]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.0995 else f"{seconds * 1000:.2g} ms"


def best_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(process: int | str = "self") -> int:
    """Read from /proc, since `ru_maxrss` starts from the size of the parent."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def in_a_new_process(job: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def run_command(arguments: Sequence[object], output: Path) -> tuple[float, int]:
    """The seconds and the peak memory of a command that must succeed."""
    peak, start = 0, time.perf_counter()
    with (
        output.open("w") as file,
        subprocess.Popen(list(map(str, arguments)), stdout=file) as child,
    ):
        while child.poll() is None:
            with suppress(OSError):
                peak = max(peak, peak_bytes(child.pid))
            time.sleep(0.005)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return time.perf_counter() - start, peak
