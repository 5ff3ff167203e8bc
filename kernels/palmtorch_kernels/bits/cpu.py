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
    CELLS,
    gallery_signs,
    is_blank,
    overlaps,
    probe_weights,
)
from palmtorch_kernels.compiling import compiled, inlined
from palmtorch_kernels.simd import (
    LANES,
    LOOKS_UP_ZERO,
    TABLE_BYTES,
    Vector,
    add,
    load,
    look_up,
    store,
    zeros_like,
)
from palmtorch_kernels.threads import parallel_for

_SHIFTS_AT_ONCE = 5  # Ten of AVX2's sixteen registers hold their sums.
_PROBES_AT_ONCE = 8  # Their tables and one group of the gallery stay in the L2 cache.


def patterns_of(codes: Tensor) -> Tensor:
    """Each cell as an index into `byte_tables`."""
    return (codes & 0x0F).masked_fill_(is_blank(codes), LOOKS_UP_ZERO)


def side_by_side(cells: Tensor) -> Tensor:
    """(G, cells) -> (groups, cells, 64 templates) uint8 patterns."""
    patterns = F.pad(patterns_of(cells), [0, 0, 0, -len(cells) % LANES])
    return patterns.unflatten(0, (-1, LANES)).mT.contiguous()


def lay_out(gallery: Tensor) -> Tensor:
    return side_by_side(gallery.flatten(1))


def agreements(probes: Tensor, groups: Tensor, reach: int) -> Tensor:
    """(P, layers, 32, 32) and a laid-out gallery -> (P, groups · 64) float32."""
    codes, lanes = np.ascontiguousarray(probes.numpy()), groups.numpy()
    match = _specialised(reach, codes.shape[1], _cells_per_run(codes))
    constants = byte_tables(), overlaps(reach, probes.device).numpy()
    results = np.empty((len(codes), len(lanes), LANES), np.float32)
    if len(codes) >= len(lanes):
        parallel_for(lambda a, b: match(codes[a:b], lanes, results[a:b], 0, *constants), len(codes))
    else:
        parallel_for(lambda a, b: match(codes, lanes[a:b], results, a, *constants), len(lanes))
    return torch.from_numpy(results).flatten(1)


def _cells_per_run(probes: NDArray) -> int:
    """The cells that a signed byte can sum: a whole row, unless all its 128 bits count."""
    return CELLS // 2 if (probes >= 0xF0).all(-1).any() else CELLS


@cache
def byte_tables() -> NDArray[np.int8]:
    """(256, 16): the score of each byte of a probe against each sign pattern of the gallery."""
    every_byte = torch.arange(256).byte()
    patterns = gallery_signs(every_byte[-TABLE_BYTES:])
    return (probe_weights(every_byte).int() @ patterns.int().T).char().numpy()


@cache
def _specialised(reach: int, layers: int, run: int) -> Callable[..., None]:
    """The kernel with its geometry as constants, compiled once and cached on disk."""
    side, pitch = 2 * reach + 1, CELLS + 2 * reach
    padded_shifts = -(-side * side // _SHIFTS_AT_ONCE) * _SHIFTS_AT_ONCE
    cells = layers * CELLS**2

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
        sums = np.empty((padded_shifts, LANES), np.int16)
        shifts = np.arange(padded_shifts) % (side * side)
        shifts = (shifts // side * pitch + shifts % side) * TABLE_BYTES

        for first in range(0, len(probes), _PROBES_AT_ONCE):
            count = min(_PROBES_AT_ONCE, len(probes) - first)
            _fill_tables(tables, probes[first : first + count], byte_tables, reach)
            for group, probe in np.ndindex(len(groups), count):
                sums[:] = 0
                for cell in range(0, cells, run):
                    layer, y, x = cell // CELLS**2, cell // CELLS % CELLS, cell % CELLS
                    table_at = (((probe * layers + layer) * pitch + y) * pitch + x) * TABLE_BYTES
                    cell_at = group * cells + cell
                    for shift in range(0, padded_shifts, _SHIFTS_AT_ONCE):
                        scores = _score_run(tables, table_at, shifts, shift, groups, cell_at, run)
                        for step, score in enumerate(scores):
                            at = (shift + step) * LANES
                            store(sums, at, add(load(sums, at), score))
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
    groups: NDArray,
    cell_at: int,
    run: int,
) -> tuple[Vector, ...]:
    """`run` cells of one row, at five shifts, for 64 templates."""
    a = b = c = d = e = zeros_like(tables)
    for column in range(run):
        patterns = load(groups, (cell_at + column) * LANES)
        at = table_at + column * TABLE_BYTES
        a = add(a, look_up(tables, at + shifts[shift], patterns))
        b = add(b, look_up(tables, at + shifts[shift + 1], patterns))
        c = add(c, look_up(tables, at + shifts[shift + 2], patterns))
        d = add(d, look_up(tables, at + shifts[shift + 3], patterns))
        e = add(e, look_up(tables, at + shifts[shift + 4], patterns))
    return a, b, c, d, e


@inlined
def _keep_best(results: NDArray, sums: NDArray, divisors: NDArray) -> None:
    results[:] = -np.inf
    for shift, divisor in enumerate(divisors):
        for lane in range(LANES):
            results[lane] = max(results[lane], np.float32(sums[shift, lane]) / divisor)
