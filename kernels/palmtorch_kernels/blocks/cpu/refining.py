"""`definition.refine`, with 8 × 8 shifts in the lanes."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from palmtorch_kernels.bits.cpu import byte_tables
from palmtorch_kernels.blocks.cpu.patterns import fill_patterns
from palmtorch_kernels.blocks.definition import (
    BLOCKS,
    FINE_CELLS,
    WARP_BITS,
    WINDOW,
    cell_places,
    warp_weights,
)
from palmtorch_kernels.compiling import compiled, inlined
from palmtorch_kernels.simd import (
    LANES,
    LOOKS_UP_ZERO,
    TABLE_BYTES,
    absolute,
    add,
    highest,
    load,
    look_up,
    shift_left,
    store,
    total,
    zeros_like,
)
from palmtorch_kernels.threads import parallel_for

_CELLS, _PITCH = FINE_CELLS**2, 2 * (FINE_CELLS + WINDOW)
_HALF = 1 << WARP_BITS - 1


def refine(
    probes: Tensor, cells: Tensor, pairs: Tensor, corners: Tensor, penalty: Tensor
) -> Tensor:
    results, cpu = torch.empty(len(pairs), 3, BLOCKS, dtype=torch.int16), pairs.device
    each = [part.contiguous().numpy() for part in (results, pairs, corners)]
    warp = cell_places(FINE_CELLS, cpu).int(), warp_weights(cpu)
    # With its lane in a score's low bits, one maximum finds both.
    bonus = (LANES - 1 - torch.arange(LANES) - LANES * penalty).short()
    shared = [part.contiguous().numpy() for part in (probes, cells, *warp, bonus)]

    def work(start: int, stop: int) -> None:
        _refine(*(part[start:stop] for part in each), *shared, byte_tables())

    parallel_for(work, len(pairs), least=100)
    return results


@compiled
def _refine(
    results: NDArray,
    pairs: NDArray,
    corners: NDArray,
    probes: NDArray,
    cells: NDArray,
    places: NDArray,
    weights: NDArray,
    bonus: NDArray,
    tables: NDArray,
) -> None:
    # The spare row, and the spare vector of `strips`, are for the last load and store to run into.
    padded = np.full((_PITCH + 1, _PITCH), -LOOKS_UP_ZERO, np.int8)
    # For each column, the rows of the 8 columns that start there: any 64 bytes are 8 × 8 lanes.
    strips = np.empty(_PITCH * _PITCH * WINDOW + LANES, np.int8)
    origins = np.empty(_CELLS, np.uint32)
    for pair in range(len(pairs)):
        if pair == 0 or pairs[pair, 0] != pairs[pair - 1, 0]:
            fill_patterns(padded, probes[pairs[pair, 0]], WINDOW)
            for x in range(_PITCH - WINDOW + 1):
                for y in range(_PITCH):
                    store(strips, (x * _PITCH + y) * WINDOW, load(padded, y * _PITCH + x))
        origins[:] = 0
        _add_warp(origins, places[0], weights, corners[pair, 0], WINDOW)
        _add_warp(origins, places[1], weights, corners[pair, 1], WINDOW * _PITCH)
        template = cells[pairs[pair, 1]]
        for block in range(BLOCKS):
            score = zeros_like(bonus)
            for first in range(block * 64, block * 64 + 64, 16):  # A byte can sum 16 cells.
                part = zeros_like(tables)
                for step in range(16):
                    cell = np.uint64(first + step)
                    byte, at = template[cell], origins[cell]
                    part = add(part, look_up(tables, byte * TABLE_BYTES, load(strips, at)))
                score = add(score, part)
            best = highest(add(shift_left(score, 6), load(bonus, 0)))
            results[pair, 0, block], results[pair, 1, block] = best >> 6, ~best & 63
            results[pair, 2, block] = total(absolute(score))


@inlined
def _add_warp(
    origins: NDArray, places: NDArray, weights: NDArray, corners: NDArray, stride: int
) -> None:
    """Add one axis of each cell's window to its offset in `strips`."""
    a, b, c, d = corners[0], corners[1], corners[2], corners[3]
    for cell in range(_CELLS):
        move = (
            a * weights[0, cell]
            + b * weights[1, cell]
            + c * weights[2, cell]
            + d * weights[3, cell]
        )
        # Numba widens every result to 64 bits, which would halve the speed.
        origin = np.int32(places[cell] + WINDOW // 2 + (np.int32(move + _HALF) >> WARP_BITS))
        origins[cell] += np.int32(min(max(origin, np.int32(0)), np.int32(_PITCH - WINDOW)) * stride)
