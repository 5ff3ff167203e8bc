"""Sorting values without their indexes."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from palmtorch_kernels.threads import parallel_for

_WORTH_A_THREAD = 1 << 18
_MOST_PARTS = 8


def sort_(values: Tensor) -> Tensor:
    """Sort (N,) in place, lowest first. On the CPU, NumPy sorts ten times as fast as torch."""
    if values.device.type != "cpu":
        return values.copy_(values.sort().values)
    parts = [values.numpy()]
    threads = min(torch.get_num_threads(), _MOST_PARTS)
    while 2 * len(parts) <= threads and len(parts[0]) >= _WORTH_A_THREAD:
        _for_each(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
    _for_each(np.ndarray.sort, parts)
    return values


def _for_each(work: Callable[[np.ndarray], None], parts: list[np.ndarray]) -> None:
    parallel_for(lambda start, stop: list(map(work, parts[start:stop])), len(parts))
