"""The least time that the machine's arithmetic allows for a job."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from palmtorch import Database, evaluate
from palmtorch_kernels.bits import BitGallery, definition
from palmtorch_kernels.blocks import COARSE_CELLS, FINE_CELLS, WINDOW, BlockGallery
from palmtorch_kernels.simd import LANES, add, load, look_up, store, zeros_like
from palmtorch_kernels.threads import parallel_for
from palmtorch_kernels.winners import cpu
from scripts.measuring import best_seconds

_ROUNDS = 20_000_000


@cache
def flops_a_second(device: torch.device, dtype: torch.dtype = torch.float32) -> float:
    """In one large matrix product."""
    side = 2048 if device.type == "cpu" else 8192
    matrix = torch.ones(side, side, device=device, dtype=dtype)
    return 2 * side**3 / best_seconds(lambda: (matrix @ matrix)[0, 0].item(), 5)


@cache
def cells_a_second(device: torch.device) -> float:
    """Cells of four bits compared: by byte shuffles on cached data, or by tensor cores."""
    if device.type == "cuda":
        return flops_a_second(device, torch.float16) / (2 * definition.PLANES)
    threads = torch.get_num_threads()
    memory = np.ones((threads, 4096), np.int8)
    seconds = best_seconds(lambda: parallel_for(lambda a, _: _only_look_up(memory[a]), threads))
    return threads * _ROUNDS * 4 * LANES / seconds


@numba.njit(nogil=True)
def _only_look_up(memory: NDArray) -> None:
    first, second = load(memory, 0), load(memory, LANES)
    a = b = c = d = zeros_like(memory)
    for turn in range(_ROUNDS):
        at = (turn & 63) * 32
        a, b = add(a, look_up(memory, at, first)), add(b, look_up(memory, at, second))
        c, d = add(c, look_up(memory, at + 16, first)), add(d, look_up(memory, at + 16, second))
    for number, total in enumerate((a, b, c, d)):
        store(memory, number * LANES, total)


def _fft_flops(shape: Any, dimensions: list[int], *_: Any, **__: Any) -> int:
    return round(5 * math.prod(shape) * math.log2(math.prod(shape[axis] for axis in dimensions)))


def _winners_flops(images: Tensor, *matrices: Tensor) -> int:
    """Torch cannot see into this kernel. Only the products with entries other than zero count."""
    reduction, columns, rows, mixing, _ = (int(part.count_nonzero()) for part in matrices)
    side, size = matrices[0].shape
    return 2 * len(images) * (reduction * (size + side) + (columns + rows + mixing * side) * side)


# The cells that a call compares, from its arguments.
_CELLS_COMPARED: dict[tuple[type, str], Callable[..., int]] = {
    (BitGallery, "agreements"): lambda gallery, probes: (
        len(probes) * (2 * gallery.reach + 1) ** 2 * gallery.codes.numel()
    ),
    (BlockGallery, "glance"): lambda gallery, probes, glance: (
        len(probes) * len(gallery.coarse) * len(glance.shifts) * COARSE_CELLS**2
    ),
    (BlockGallery, "align"): lambda gallery, probes, pairs, sweep: (
        len(pairs) * len(sweep.bonus) * COARSE_CELLS**2
    ),
    (BlockGallery, "refine"): lambda gallery, probes, pairs, corners, penalty: (
        len(pairs) * WINDOW**2 * FINE_CELLS**2
    ),
}


@contextmanager
def counting_cells() -> Iterator[list[int]]:
    """Yields a list that gains the cells compared by each call of either matcher."""
    counts: list[int] = []

    def counted(method: Callable[..., Tensor], cells: Callable[..., int]) -> Callable[..., Tensor]:
        def call(*arguments: Any, **named: Any) -> Tensor:
            counts.append(cells(*arguments, **named))
            return method(*arguments, **named)

        return call

    with ExitStack() as patches:
        for (owner, name), cells in _CELLS_COMPARED.items():
            patches.enter_context(patch.object(owner, name, counted(getattr(owner, name), cells)))
        yield counts


def arithmetic_seconds(
    database: Database, method: str, protocol: str, device: torch.device
) -> float:
    """The run's matrix products, convolutions, FFTs and bit comparisons, each at its peak rate."""
    transforms = {torch.ops.aten._fft_c2c: _fft_flops}
    with (
        FlopCounterMode(display=False, custom_mapping=transforms) as counter,
        patch.object(cpu, "winners", wraps=cpu.winners) as winners,
        counting_cells() as cells,
    ):
        evaluate(database, method, protocol=protocol, device="cpu")
    unseen = sum(_winners_flops(*call.args) for call in winners.call_args_list)
    seconds = (counter.get_total_flops() + unseen) / flops_a_second(device)
    return seconds + (sum(cells) / cells_a_second(device) if cells else 0)
