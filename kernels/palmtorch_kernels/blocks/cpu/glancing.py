"""`definition.glance`, with 64 templates in the lanes."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from palmtorch_kernels.bits.cpu import byte_tables
from palmtorch_kernels.blocks.definition import COARSE_CELLS, GLANCE_REACH, NUDGES, ROUNDING, Glance
from palmtorch_kernels.compiling import compiled, inlined
from palmtorch_kernels.simd import (
    LANES,
    TABLE_BYTES,
    Vector,
    add,
    add_clamped,
    load,
    look_up,
    maximum,
    shift_right,
    store,
    zeros_like,
)
from palmtorch_kernels.threads import parallel_for

_PITCH = 2 * (COARSE_CELLS + GLANCE_REACH)
_SHIFTS_AT_ONCE = 3


def glance(probes: Tensor, groups: Tensor, glance: Glance) -> Tensor:
    """(P, 32, 32) probes and templates `side_by_side` -> (2, P, groups · 64) int8."""
    results = torch.empty(2, len(probes), len(groups) * LANES, dtype=torch.int8)
    # The kernel takes every index as an offset in bytes.
    down, right = glance.shifts.T + GLANCE_REACH
    shifts = F.pad((down * _PITCH + right) * TABLE_BYTES, [0, -len(down) % _SHIFTS_AT_ONCE])
    places = (glance.placements + torch.arange(4) * len(shifts)) * LANES
    parts = results, probes, groups, shifts, places.int(), (glance.options * LANES).int()
    arrays = [part.contiguous().numpy() for part in (*parts, glance.bonus.repeat_interleave(LANES))]
    rows = max(4, places.shape[1]) * max(len(shifts), len(glance.bonus))

    def work(start: int, stop: int) -> None:
        scratch = torch.empty(3, rows * LANES, dtype=torch.int8)  # Unlike NumPy's, it is aligned.
        _glance(*arrays, glance.near, byte_tables(), scratch.numpy(), start, stop)

    parallel_for(work, len(probes) * len(groups), least=10)
    return results


@compiled
def _glance(
    results: NDArray,
    probes: NDArray,
    groups: NDArray,
    shifts: NDArray,
    placements: NDArray,
    options: NDArray,
    bonus: NDArray,
    near: int,
    byte_tables: NDArray,
    scratch: NDArray,
    start: int,
    stop: int,
) -> None:
    tables = np.zeros((_PITCH, _PITCH, TABLE_BYTES), np.int8)
    for job in range(start, stop):
        probe, group = divmod(job, len(groups))
        if job == start or group == 0:
            _fill_tables(tables, probes[probe], byte_tables)
        _sum_places(scratch, groups[group], tables, shifts, placements, options, bonus)
        sums, poses = scratch[2], placements.shape[1]
        store(results[0], job * LANES, _best(sums, poses, len(options), 0, near))
        store(results[1], job * LANES, _best(sums, poses, len(options), near, len(options)))


@inlined
def _sum_places(
    scratch: NDArray,
    group: NDArray,
    tables: NDArray,
    shifts: NDArray,
    placements: NDArray,
    options: NDArray,
    bonus: NDArray,
) -> None:
    """Fill `sums`, the last of `scratch`, for every pose and place."""
    scores, quadrants, sums = scratch[0], scratch[1], scratch[2]
    for quadrant in range(4):
        for within in range(4):
            top, left = quadrant // 2 * 2 + within // 2, quadrant % 2 * 2 + within % 2
            _score_block(scores, within, group, tables, shifts, top, left)
        for pose in range(placements.shape[1]):
            _sum_blocks(quadrants, scores, placements[quadrant, pose])
            own = sums[pose * len(bonus) :]
            _add_best(own, own if quadrant else bonus, quadrants, options)


@inlined
def _best(sums: NDArray, poses: int, places: int, first: int, stop: int) -> Vector:
    """Over every pose, and the places from `first` to `stop`."""
    best = load(sums, first * LANES)
    for pose in range(poses):
        for place in range(first, stop):
            best = maximum(best, load(sums, (pose * places + place) * LANES))
    return best


@inlined
def _fill_tables(tables: NDArray, probe: NDArray, byte_tables: NDArray) -> None:
    for (y, x), byte in np.ndenumerate(probe):
        for pattern in range(TABLE_BYTES):
            tables[y + GLANCE_REACH, x + GLANCE_REACH, pattern] = byte_tables[byte, pattern]


@inlined
def _score_block(
    scores: NDArray,
    within: int,
    group: NDArray,
    tables: NDArray,
    shifts: NDArray,
    top: int,
    left: int,
) -> None:
    """One block at every shift. It is number `within` of its quadrant."""
    origin = ((8 * top + 1) * _PITCH + 8 * left + 1) * TABLE_BYTES
    for shift in range(0, len(shifts), _SHIFTS_AT_ONCE):
        one, two, three = (
            origin + shifts[shift],
            origin + shifts[shift + 1],
            origin + shifts[shift + 2],
        )
        a = b = c = zeros_like(scores)
        for row in range(4):
            for column in range(4):
                patterns = load(group, ((4 * top + left) * 16 + 4 * row + column) * LANES)
                at = 2 * (row * _PITCH + column) * TABLE_BYTES
                a = add(a, look_up(tables, one + at, patterns))
                b = add(b, look_up(tables, two + at, patterns))
                c = add(c, look_up(tables, three + at, patterns))
        for step, score in enumerate((a, b, c)):
            store(
                scores, (within * len(shifts) + shift + step) * LANES, shift_right(score, ROUNDING)
            )


@inlined
def _sum_blocks(quadrants: NDArray, scores: NDArray, placements: NDArray) -> None:
    """One quadrant under one pose, at every shift."""
    for number in range(len(placements)):
        score = load(scores, placements[number, 0])
        for block in range(1, 4):
            score = add(score, load(scores, placements[number, block]))
        store(quadrants, number * LANES, score)


@inlined
def _add_best(sums: NDArray, before: NDArray, quadrants: NDArray, options: NDArray) -> None:
    """Add the quadrant's best option to each place."""
    for number in range(len(options)):
        best = load(quadrants, options[number, 0])
        for nudge in range(1, NUDGES):
            best = maximum(best, load(quadrants, options[number, nudge]))
        store(sums, number * LANES, add_clamped(load(before, number * LANES), best))
