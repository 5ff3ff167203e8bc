"""The bit matcher on the CPU, by table look-up.

The gallery holds one cell a byte, with 64 templates side by side. Each cell of the probe selects a
16-entry table: its score against every possible gallery cell. One byte shuffle then scores that
cell against a whole register of templates, and blank cells cost nothing, as they look up 0.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from palmtorch_kernels.bits.definition import (
    BLOCK,
    BLOCKS,
    CELLS,
    Search,
    gallery_signs,
    into_blocks,
    is_blank,
    probe_weights,
)
from palmtorch_kernels.compiling import compiled, inlined
from palmtorch_kernels.simd import (
    LANES,
    TABLE_BYTES,
    Vector,
    add,
    load,
    look_up,
    maximum,
    store,
    zeros_like,
)
from palmtorch_kernels.threads import parallel_for

_LOOKS_UP_ZERO = 0x80
_SHIFTS_AT_ONCE = 5  # Ten of AVX2's sixteen registers hold their sums.
_PROBES_AT_ONCE = 8  # Their tables and one group of the gallery stay in the L2 cache.


def lay_out(gallery: Tensor) -> Tensor:
    """(G, layers, 32, 32) -> (groups, 16, layers · 64 cells · 64 templates) uint8."""
    indexes = (gallery & 0x0F).masked_fill_(is_blank(gallery), _LOOKS_UP_ZERO)
    blocks = F.pad(into_blocks(indexes[..., None]), [0, 0, 0, -len(gallery) % LANES])
    return blocks.unflatten(1, (-1, LANES)).permute(1, 0, 3, 2).flatten(2).contiguous()


def agreements(probes: Tensor, groups: Tensor, search: Search) -> Tensor:
    """(P, layers, 32, 32) and a laid-out gallery -> (P, groups · 64) float32."""
    codes, lanes = np.ascontiguousarray(probes.numpy()), groups.numpy()
    match = _specialised(search.reach, search.slack, codes.shape[1], _rows_per_run(codes))
    constants = _byte_tables(), search.divisors(probes.device).numpy()
    results = np.empty((len(codes), len(lanes), LANES), np.float32)
    if len(codes) >= len(lanes):
        parallel_for(lambda a, b: match(codes[a:b], lanes, results[a:b], 0, *constants), len(codes))
    else:
        parallel_for(lambda a, b: match(codes, lanes[a:b], results, a, *constants), len(lanes))
    return torch.from_numpy(results).flatten(1)


def _rows_per_run(probes: NDArray) -> int:
    """The rows of a block that a signed byte can sum: four, unless all their 128 bits count."""
    full = probes >= 0xF0
    for step in (1, 2):
        full = full[..., step:, :] & full[..., :-step, :]
    for step in (1, 2, 4):
        full = full[..., step:] & full[..., :-step]
    return 2 if full.any() else 4


@cache
def _byte_tables() -> NDArray[np.int8]:
    """(256, 16): the score of each byte of a probe against each sign pattern of the gallery."""
    every_byte = torch.arange(256).byte()
    patterns = gallery_signs(every_byte[-TABLE_BYTES:])
    return (probe_weights(every_byte).int() @ patterns.int().T).char().numpy()


@cache
def _specialised(reach: int, slack: int, layers: int, rows_per_run: int) -> Callable[..., None]:
    """The kernel with its geometry as constants, compiled once and cached on disk."""
    side, pitch = 2 * reach + 1, CELLS + 2 * reach
    padded_shifts = -(-side * side // _SHIFTS_AT_ONCE) * _SHIFTS_AT_ONCE
    runs = layers * BLOCK // rows_per_run

    @compiled
    def match(
        probes: NDArray,
        groups: NDArray,
        results: NDArray,
        first_group: int,
        byte_tables: NDArray,
        divisors: NDArray,
    ) -> None:
        tables = np.zeros((_PROBES_AT_ONCE, layers, pitch, pitch, TABLE_BYTES), np.int8)
        scores = np.empty((runs, padded_shifts, LANES), np.int8)
        row_bests = np.empty((side, side, LANES), np.int16)
        sums = np.empty((len(divisors), LANES), np.int16)
        shifts = np.arange(padded_shifts) % (side * side)
        shifts = (shifts // side * pitch + shifts % side) * TABLE_BYTES

        for first in range(0, len(probes), _PROBES_AT_ONCE):
            count = min(_PROBES_AT_ONCE, len(probes) - first)
            _fill_tables(tables, probes[first : first + count], byte_tables, reach)
            for group, probe in np.ndindex(len(groups), count):
                sums[:] = 0
                for block in range(BLOCKS):
                    for run in range(runs):
                        layer, row = divmod(run * rows_per_run, BLOCK)
                        top, left = divmod(block, CELLS // BLOCK)
                        y = (probe * layers + layer) * pitch + top * BLOCK + row
                        table_at = (y * pitch + left * BLOCK) * TABLE_BYTES
                        cell_at = ((group * BLOCKS + block) * runs + run) * rows_per_run * BLOCK
                        for shift in range(0, padded_shifts, _SHIFTS_AT_ONCE):
                            totals = _score_run(
                                tables,
                                table_at,
                                shifts,
                                shift,
                                pitch,
                                groups,
                                cell_at,
                                rows_per_run,
                            )
                            for step, total in enumerate(totals):
                                store(scores, (run * padded_shifts + shift + step) * LANES, total)
                    _add_best_nearby(sums, row_bests, scores, runs, padded_shifts, side, slack)
                _keep_best(results[first + probe, first_group + group], sums, divisors)

    return match


@inlined
def _fill_tables(tables: NDArray, probes: NDArray, byte_tables: NDArray, reach: int) -> None:
    for (probe, layer, y, x), byte in np.ndenumerate(probes):
        for pattern in range(TABLE_BYTES):
            tables[probe, layer, y + reach, x + reach, pattern] = byte_tables[byte, pattern]


@inlined
def _score_run(
    tables: NDArray,
    table_at: int,
    shifts: NDArray,
    shift: int,
    pitch: int,
    groups: NDArray,
    cell_at: int,
    rows: int,
) -> tuple[Vector, ...]:
    """Some rows of one block, at five shifts, for 64 templates."""
    a = b = c = d = e = zeros_like(tables)
    for row in range(rows):
        for column in range(BLOCK):
            patterns = load(groups, (cell_at + row * BLOCK + column) * LANES)
            at = table_at + (row * pitch + column) * TABLE_BYTES
            a = add(a, look_up(tables, at + shifts[shift], patterns))
            b = add(b, look_up(tables, at + shifts[shift + 1], patterns))
            c = add(c, look_up(tables, at + shifts[shift + 2], patterns))
            d = add(d, look_up(tables, at + shifts[shift + 3], patterns))
            e = add(e, look_up(tables, at + shifts[shift + 4], patterns))
    return a, b, c, d, e


@inlined
def _add_best_nearby(
    sums: NDArray, bests: NDArray, scores: NDArray, runs: int, shifts: int, side: int, slack: int
) -> None:
    """Join one block's runs, then add its best score near each whole shift to `sums`."""
    window, whole = 2 * slack + 1, side - 2 * slack
    for y in range(side):
        for x in range(side):
            score = zeros_like(sums)
            for run in range(runs):
                score = add(score, load(scores, (run * shifts + y * side + x) * LANES))
            if x >= window - 1:
                best = score
                for back in range(1, window):
                    best = maximum(best, load(bests, (y * side + x - back) * LANES))
                store(bests, (y * side + x - window + 1) * LANES, best)
            if window > 1:
                store(bests, (y * side + x) * LANES, score)
    for y in range(whole):
        for x in range(whole):
            best = load(bests, (y * side + x) * LANES)
            for down in range(1, window):
                best = maximum(best, load(bests, ((y + down) * side + x) * LANES))
            store(sums, (y * whole + x) * LANES, add(load(sums, (y * whole + x) * LANES), best))


@inlined
def _keep_best(results: NDArray, sums: NDArray, divisors: NDArray) -> None:
    results[:] = -np.inf
    for shift, divisor in enumerate(divisors):
        for lane in range(LANES):
            results[lane] = max(results[lane], np.float32(sums[shift, lane]) / divisor)
