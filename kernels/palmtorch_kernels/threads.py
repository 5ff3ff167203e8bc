"""CPU threads for work that torch does not spread by itself, and that releases the GIL."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import torch


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """Keyed by process, since a fork has the parent's pool but none of its threads."""
    return ThreadPoolExecutor(os.cpu_count(), "palmtorch-kernel")


def parallel_for(work: Callable[[int, int], object], count: int, least: int = 1) -> None:
    """Call `work(start, stop)` on even parts of `range(count)`, one for each of torch's threads.

    A part has at `least` so many items, since waking a thread takes a tenth of a millisecond.
    """
    parts = max(1, min(torch.get_num_threads(), count // least))
    mine, *others = pairwise(count * part // parts for part in range(parts + 1))
    running = [_pool(os.getpid()).submit(work, *part) for part in others]
    work(*mine)
    for part in running:
        part.result()
