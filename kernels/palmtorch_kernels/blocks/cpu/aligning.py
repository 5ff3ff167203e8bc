"""`definition.align`, with 64 shifts in the lanes.

A run holds one value for each of the sweep's lanes, in `vectors` vectors. Zeros lie on both
sides, so a read off its ends needs no check: one vector, or two for the blocks' scores.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from palmtorch_kernels.bits.cpu import byte_tables
from palmtorch_kernels.blocks.cpu.patterns import fill_patterns
from palmtorch_kernels.blocks.definition import BLOCKS, COARSE_CELLS, ROUNDING, Sweep, cell_places
from palmtorch_kernels.compiling import compiled, inlined
from palmtorch_kernels.simd import (
    LANES,
    LOOKS_UP_ZERO,
    TABLE_BYTES,
    Vector,
    add,
    add_clamped,
    highest,
    load,
    look_up,
    maximum,
    shift_right,
    store,
    zeros_like,
)
from palmtorch_kernels.threads import parallel_for

_PAIRS_AT_ONCE = 16  # They share each 16 kB of the probe's lanes while it is in the L1 cache.
_CELLS, _PITCH = COARSE_CELLS**2, 2 * COARSE_CELLS + LANES


def align(probes: Tensor, cells: Tensor, pairs: Tensor, sweep: Sweep) -> Tensor:
    vectors = len(sweep.bonus) // LANES
    kernel = _aligner(sweep.side, vectors, len(sweep.moves))
    results = torch.empty(len(pairs), 4, dtype=torch.int16)
    parts = probes, cells, cell_places(COARSE_CELLS, pairs.device), sweep.moves, sweep.bonus
    found, listed, *shared = (part.contiguous().numpy() for part in (results, pairs, *parts))

    def work(start: int, stop: int) -> None:
        # Each part has room for 256 runs: 16 pairs of 16 blocks, or 64 poses of 4 quadrants.
        scratch = torch.zeros(5, (vectors + 2) * LANES * (_CELLS + 1), dtype=torch.int8).numpy()
        kernel(found[start:stop], listed[start:stop], *shared, byte_tables(), scratch)

    parallel_for(work, len(pairs), least=100)
    return results


@cache
def _aligner(side: int, vectors: int, poses: int) -> Callable[..., None]:
    """The kernel with its geometry as constants, compiled once and cached on disk."""

    @compiled
    def align(
        results: NDArray,
        pairs: NDArray,
        probes: NDArray,
        cells: NDArray,
        places: NDArray,
        moves: NDArray,
        bonus: NDArray,
        tables: NDArray,
        scratch: NDArray,
    ) -> None:
        lanes, scores, quadrants = scratch[0], scratch[1], scratch[2]
        rows, sums = scratch[3], scratch[4]  # `rows` is `quadrants` after its best sideways step.
        padded = np.full((_PITCH, _PITCH), -LOOKS_UP_ZERO, np.int8)
        span = (vectors + 1) * LANES
        first, columns = 0, np.zeros(_PAIRS_AT_ONCE, np.uint64)
        while first < len(pairs):
            probe, count = pairs[first, 0], 0
            if first == 0 or probe != pairs[first - 1, 0]:
                fill_patterns(padded, probes[probe], (side - 1) // 2)
                _lay_out_lanes(lanes, padded, places, side, vectors)
            while (
                count < min(_PAIRS_AT_ONCE, len(pairs) - first) and pairs[first + count, 0] == probe
            ):
                columns[count] = pairs[first + count, 1]
                count += 1
            for vector in range(vectors):
                for pair in range(0, count, 4):
                    _score_four(scores, lanes, tables, cells, columns, pair, vector, vectors)
            for pair in range(count):
                _sum_quadrants(quadrants, scores, pair, moves, poses, vectors)
                for run in range(4 * poses):
                    for at in range(run * span + LANES, (run + 1) * span, LANES):
                        store(rows, at, _best_nearby(quadrants, at, 1))
                result = results[first + pair]
                result[0] = _sum_palm(sums, rows, bonus, side, poses, vectors)
                result[1], result[2] = divmod(_first(sums, result[0]), vectors * LANES)
                result[3] = _steps(result[1], result[2], quadrants, rows, side, vectors)
            first += count

    return align


@inlined
def _lay_out_lanes(
    lanes: NDArray, padded: NDArray, places: NDArray, side: int, vectors: int
) -> None:
    """(cells, lanes), at an odd stride, so that the cells spread over the cache's sets.

    Each store runs on past its row, and the next one overwrites that.
    """
    for cell in range(_CELLS):
        for row in range(-(-vectors * LANES // side)):
            source = (places[0, cell] + row) * _PITCH + places[1, cell]
            store(lanes, cell * (vectors | 1) * LANES + row * side, load(padded, source))


@inlined
def _score_four(
    scores: NDArray,
    lanes: NDArray,
    tables: NDArray,
    cells: NDArray,
    columns: NDArray,
    pair: int,
    vector: int,
    vectors: int,
) -> None:
    """Every block of four templates, in 64 lanes. Spare ones repeat earlier `columns`."""
    one, two = cells[columns[pair]], cells[columns[pair + 1]]
    three, four = cells[columns[pair + 2]], cells[columns[pair + 3]]
    for block in range(BLOCKS):
        a = b = c = d = zeros_like(scores)
        for cell in range(block * 16, block * 16 + 16):
            patterns = load(lanes, (cell * (vectors | 1) + vector) * LANES)
            a = add(a, look_up(tables, one[cell] * TABLE_BYTES, patterns))
            b = add(b, look_up(tables, two[cell] * TABLE_BYTES, patterns))
            c = add(c, look_up(tables, three[cell] * TABLE_BYTES, patterns))
            d = add(d, look_up(tables, four[cell] * TABLE_BYTES, patterns))
        for number, score in enumerate((a, b, c, d)):
            run = (pair + number) * BLOCKS + block
            store(scores, (run * (vectors + 2) + vector + 2) * LANES, shift_right(score, ROUNDING))


@inlined
def _sum_quadrants(
    quadrants: NDArray, scores: NDArray, pair: int, moves: NDArray, poses: int, vectors: int
) -> None:
    """A run for each pose and quadrant, from a pair's 16 runs of `scores`."""
    span, run = (vectors + 1) * LANES, (vectors + 2) * LANES
    for pose in range(poses):
        for quadrant in range(4):
            block = quadrant // 2 * 8 + quadrant % 2 * 2
            at = (pair * BLOCKS + block) * run + LANES
            a, b = at + moves[pose, block], at + run + moves[pose, block + 1]
            c, d = at + 4 * run + moves[pose, block + 4], at + 5 * run + moves[pose, block + 5]
            for lane in range(LANES, span, LANES):
                top = add(load(scores, a + lane), load(scores, b + lane))
                bottom = add(load(scores, c + lane), load(scores, d + lane))
                store(quadrants, (4 * pose + quadrant) * span + lane, add(top, bottom))


@inlined
def _best_nearby(values: NDArray, at: int, stride: int) -> Vector:
    return maximum(load(values, at), maximum(load(values, at + stride), load(values, at - stride)))


@inlined
def _sum_palm(
    sums: NDArray, rows: NDArray, bonus: NDArray, side: int, poses: int, vectors: int
) -> int:
    """Fill `sums` for every pose and lane, and return the highest."""
    best = zeros_like(sums)
    for pose in range(poses):
        for vector in range(vectors):
            score = load(bonus, vector * LANES)
            for quadrant in range(4):
                at = ((4 * pose + quadrant) * (vectors + 1) + vector + 1) * LANES
                score = add_clamped(score, _best_nearby(rows, at, side))
            store(sums, (pose * vectors + vector) * LANES, score)
            best = maximum(best, score) if pose or vector else score
    return highest(best)


@inlined
def _first(values: NDArray, best: int) -> int:
    """Where the highest value, `best`, first occurs."""
    at = 0
    while highest(load(values, at)) != best:
        at += LANES
    while values[np.uint64(at)] != best:
        at += 1
    return at


@inlined
def _steps(pose: int, lane: int, quadrants: NDArray, rows: NDArray, side: int, vectors: int) -> int:
    """The step that each quadrant took, packed as in the definition."""
    steps = 0
    for quadrant in range(4):
        first = (4 * pose + quadrant) * (vectors + 1) * LANES + LANES
        down = _best_step(rows, first + lane, side)
        right = _best_step(
            quadrants, first + min(max(lane + down * side, 0), vectors * LANES - 1), 1
        )
        steps |= (4 * (down + 1) + right + 1) << 4 * quadrant
    return steps


@inlined
def _best_step(values: NDArray, at: int, stride: int) -> int:
    step = 1 if values[at + stride] > values[at] else 0
    return -1 if values[at - stride] > values[at + step * stride] else step
