"""Sorting values without their indexes."""

import torch
from torch import Tensor

from palmtorch_kernels.threads import share_out

_WORTH_A_THREAD = 1 << 18
_MOST_PARTS = 8


def sort_(values: Tensor) -> Tensor:
    """Sort (N,) in place, lowest first. On the CPU, NumPy's SIMD sort is ten times torch's speed."""
    if values.device.type != "cpu":
        return values.copy_(values.sort().values)
    parts = [values.numpy()]
    while 2 * len(parts) <= min(torch.get_num_threads(), _MOST_PARTS):
        if len(parts[0]) < _WORTH_A_THREAD:
            break
        share_out(lambda a, b: [p.partition(len(p) // 2) for p in parts[a:b]], len(parts))
        parts[:] = [half for p in parts for half in (p[: len(p) // 2], p[len(p) // 2 :])]
    share_out(lambda a, b: [part.sort() for part in parts[a:b]], len(parts))
    return values
