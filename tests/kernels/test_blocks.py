import math
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from palmtorch.methods.search import FAR, GLANCE, NEAR, WIDE
from palmtorch_kernels import blocks
from palmtorch_kernels.blocks import BlockGallery, Sweep, by_block, definition
from tests.kernels.targets import (
    compile_for_sm_90,
    run_in_tritons_interpreter,
    run_on_older_processor,
)

SWEEPS = {"near": NEAR.sweep, "far": FAR.sweep, "wide": WIDE.sweep}
# Few lanes for its side, the longest moves, and sums that reach both ends of a byte.
SWEEPS["extreme"] = Sweep(
    21,
    torch.tensor([[128] * 16, [-128] * 16, [128, -128] * 8, [0] * 16]),
    torch.linspace(-128, 127, 128).char(),
)
KINDS = ["random", "patchy", "blank", "same", "opposite", "flat", "flat opposite"]
PENALTY = torch.randint(33, (64,), generator=torch.Generator().manual_seed(0)).short()


def codes(kind, side, probes=1, templates=1, seed=0):
    """Probes of 2 · `side` cells, and templates of `side`."""
    random = np.random.default_rng(seed)
    mine = random.integers(0, 256, (probes, 2 * side, 2 * side), np.uint8)
    theirs = random.integers(0, 256, (templates, side, side), np.uint8)
    if kind == "patchy":
        mine[:, :side] &= 15
        theirs[..., side // 3 :] &= 15
    elif kind == "blank":
        mine &= 15
    elif kind != "random":  # Every bit counts, so the sums are as large as they can be.
        mine |= 0xFF if "flat" in kind else 0xF0
        theirs = mine[np.arange(templates) % probes, 1::2, 1::2] ^ 15 * ("opposite" in kind)
    return torch.tensor(mine), torch.tensor(theirs)


def random_corners(count, size, seed=0):
    return torch.tensor(np.random.default_rng(seed).integers(-size, size + 1, (count, 2, 4))).int()


@cache
def bit_score(counted, other):
    if other < 16:
        return 0
    return sum(
        1 if counted >> bit & 1 == other >> bit & 1 else -1
        for bit in range(4)
        if counted >> 4 + bit & 1
    )


def naive_block(probe, template, block, down, right, move=None, probe_counts=False):
    """Codes are nested lists. `move[y][x]` is a cell's own further shift."""
    size, total = len(template) // 4, 0
    for y, x in product(range(size), repeat=2):
        y, x = y + block // 4 * size, x + block % 4 * size
        dy, dx = move[y][x] if move else (0, 0)
        row, column = 2 * y + 1 + down + dy, 2 * x + 1 + right + dx
        if 0 <= row < len(probe) and 0 <= column < len(probe):
            both = template[y][x], probe[row][column]
            total += bit_score(*both[:: -1 if probe_counts else 1])
    return total


QUADRANTS = [(0, 1, 4, 5), (2, 3, 6, 7), (8, 9, 12, 13), (10, 11, 14, 15)]


def clamped(total):
    return min(max(total, -128), 127)


def naive_glance(probe, template, plan):
    scores = [
        [naive_block(probe, template, block, *it, probe_counts=True) // 4 for block in range(16)]
        for it in plan.shifts.tolist()
    ]
    placements = plan.placements.numpy()
    sums = np.tile(plan.bonus.tolist(), (placements.shape[1], 1))
    for (pose, place), quadrant in product(np.ndindex(sums.shape), range(4)):
        best = max(
            sum(scores[at][block] for at, block in zip(shifts, QUADRANTS[quadrant], strict=True))
            for shifts in placements[quadrant, pose, plan.options[place].tolist()]
        )
        sums[pose, place] = clamped(sums[pose, place] + best)
    return [sums[:, : plan.near].max(), sums[:, plan.near :].max()]


def naive_align(probe, template, sweep):
    side, lanes, moves = sweep.side, range(len(sweep.bonus)), sweep.moves.tolist()

    @cache
    def block_score(block, lane):
        shift = (it - (side - 1) // 2 for it in divmod(lane, side))
        return naive_block(probe, template, block, *shift) // 4 if lane in lanes else 0

    @cache
    def quadrant_score(pose, quadrant, lane):
        own = (block_score(block, lane + moves[pose][block]) for block in QUADRANTS[quadrant])
        return sum(own) if lane in lanes else 0

    @cache
    def sideways(pose, quadrant, lane):
        tried = [(quadrant_score(pose, quadrant, lane + step), step) for step in (0, 1, -1)]
        return max(tried, key=lambda it: it[0])

    results = []
    for pose, (lane, total) in product(range(len(moves)), enumerate(sweep.bonus.tolist())):
        steps = 0
        for quadrant in range(4):
            rows = {down: lane + down * side for down in (0, 1, -1)}
            tried = {
                down: sideways(pose, quadrant, row)[0] if row in lanes else 0
                for down, row in rows.items()
            }
            down = max(tried, key=tried.get)
            right = sideways(pose, quadrant, min(max(rows[down], 0), lanes[-1]))[1]
            total = clamped(total + tried[down])
            steps += (4 * (down + 1) + right + 1) * 16**quadrant
        results.append([total, pose, lane, steps - 65536 * (steps > 32767)])
    return max(results, key=lambda it: it[0])


def naive_refine(probe, template, corners, penalty):
    def move(y, x):
        v, u = (Fraction(2 * it + 1 - 16, 32) for it in (y, x))
        weights = [(1 - v) * (1 - u), (1 - v) * u, v * (1 - u), v * u]
        return [math.floor(np.dot(weights, axis) / 4 + Fraction(1, 2)) for axis in corners]

    moves = [[move(y, x) for x in range(32)] for y in range(32)]
    shifts = list(product(range(-4, 4), repeat=2))
    scores = np.array(
        [[naive_block(probe, template, block, *it, moves) for it in shifts] for block in range(16)]
    )
    return np.stack([(scores - penalty).max(1), (scores - penalty).argmax(1), abs(scores).sum(1)])


ONE_PAIR = torch.zeros(1, 2, dtype=torch.int64)


@pytest.mark.parametrize("product_type", [torch.float32, torch.float16])
@pytest.mark.parametrize("kind", KINDS)
def test_glance_equals_plain_loops(kind, product_type, device, monkeypatch):
    monkeypatch.setattr(definition, "_product_type", lambda _: product_type)
    probes, templates = codes(kind, 16, 2, 2)
    found = definition.glance(probes.to(device), by_block(templates).to(device), GLANCE)
    expected = [[naive_glance(p, t, GLANCE) for t in templates.tolist()] for p in probes.tolist()]
    assert found.mT.tolist() == expected


@pytest.mark.parametrize("name", SWEEPS)
@pytest.mark.parametrize("kind", KINDS)
def test_align_equals_plain_loops(kind, name, device):
    probes, templates = codes(kind, 16)
    given = (it.to(device) for it in (probes, by_block(templates), ONE_PAIR))
    expected = naive_align(probes[0].tolist(), templates[0].tolist(), SWEEPS[name])
    assert definition.align(*given, SWEEPS[name]).tolist() == [expected]


@pytest.mark.parametrize("size", [0, 30, 400, 2**19 - 1])
@pytest.mark.parametrize("kind", KINDS)
def test_refine_equals_plain_loops(kind, size, device):
    (probes, templates), corners = codes(kind, 32), random_corners(1, size)
    given = (it.to(device) for it in (probes, by_block(templates), ONE_PAIR, corners, PENALTY))
    expected = naive_refine(
        *(it[0].tolist() for it in (probes, templates, corners)), PENALTY.numpy()
    )
    assert definition.refine(*given)[0].tolist() == expected.tolist()


def check_gallery(kind, probes, templates, count, seed, device="cpu", sweeps=tuple(SWEEPS)):
    """Every method of `BlockGallery` against the definition."""
    (coarse, cells), (fine, details) = (codes(kind, it, probes, templates, seed) for it in (16, 32))
    random = np.random.default_rng(seed)
    pairs = torch.tensor(random.integers(0, (probes, templates), (count, 2)))
    if seed % 2:
        pairs = pairs[pairs[:, 0].argsort()]
    gallery = BlockGallery(cells.to(device), details.to(device))
    cells, details = by_block(cells), by_block(details)

    found = gallery.glance(coarse.to(device), GLANCE)
    assert torch.equal(found.cpu(), definition.glance(coarse, cells, GLANCE))
    for sweep in map(SWEEPS.get, sweeps):
        found = gallery.align(coarse.to(device), pairs.to(device), sweep)
        assert torch.equal(found.cpu(), definition.align(coarse, cells, pairs, sweep))
    for size, penalty in [
        (0, PENALTY * 0 + 255),
        (30, PENALTY),
        (400, PENALTY),
        (2**19 - 1, PENALTY),
    ]:
        corners = random_corners(count, size, seed)
        found = gallery.refine(*(it.to(device) for it in (fine, pairs, corners, penalty)))
        assert torch.equal(found.cpu(), definition.refine(fine, details, pairs, corners, penalty))


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=3)
@given(
    probes=st.integers(1, 4),
    templates=st.integers(1, 140),
    count=st.integers(1, 24),
    seed=st.integers(0, 99),
    threads=st.integers(1, 5),
)
@example(probes=2, templates=65, count=41, seed=1, threads=1)
@example(probes=3, templates=129, count=9, seed=2, threads=4)
@example(probes=1, templates=64, count=1, seed=3, threads=3)
def test_the_tuned_version_equals_the_definition(
    kind, probes, templates, count, seed, threads, device
):
    with (
        patch.object(blocks, "_pairs_before_loading", 0),
        patch.object(torch, "get_num_threads", lambda: threads),
    ):
        check_gallery(kind, probes, templates, count, seed, device)


def test_the_batches_before_numba_is_loaded_equal_the_definition(monkeypatch):
    monkeypatch.setattr(blocks, "_pairs_before_loading", 10**6)
    check_gallery("random", 5, 140, 30, seed=0)


def check_numba_version():
    blocks._pairs_before_loading = 0
    for kind in ("random", "same"):
        check_gallery(kind, 2, 65, 5, seed=0, sweeps=["far"])


def test_an_older_processor_gets_the_same_result(tmp_path):
    run_on_older_processor("+ssse3", tmp_path, check_numba_version)


def test_codes_of_another_shape_never_reach_the_unchecked_kernels():
    (coarse, cells), (fine, details) = codes("random", 16), codes("random", 32)
    gallery = BlockGallery(cells, details)
    for call in (
        lambda: BlockGallery(details, cells),
        lambda: gallery.glance(fine, GLANCE),
        lambda: gallery.align(coarse.int(), ONE_PAIR, NEAR.sweep),
        lambda: gallery.refine(coarse, ONE_PAIR, random_corners(1, 0), PENALTY),
    ):
        with pytest.raises(ValueError, match="Codes must be"):
            call()


@pytest.mark.parametrize(
    ("plan", "change"),
    [
        (GLANCE, {"shifts": GLANCE.shifts + 9}),
        (GLANCE, {"near": len(GLANCE.options)}),
        (NEAR.sweep, {"moves": torch.full((1, 16), -129)}),
        (NEAR.sweep, {"moves": torch.zeros(65, 16).long()}),
        (NEAR.sweep, {"bonus": torch.zeros(65).char()}),
        (NEAR.sweep, {"bonus": torch.zeros(640).char()}),
        (NEAR.sweep, {"side": 65}),
    ],
)
def test_plans_that_would_overrun_the_kernels_are_refused(plan, change):
    with pytest.raises(ValueError, match="no room"):
        replace(plan, **change)


class AsStrictAsCuda(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [it for it in tree_leaves((args, kwargs)) if torch.is_tensor(it) and it.ndim]
        if any(it.is_meta for it in tensors):
            assert all(it.is_meta for it in tensors), f"{operation} mixes devices"
            if operation.overloadpacket.__name__ in ("mm", "bmm", "mv", "dot"):
                assert tensors[0].is_floating_point(), "CUDA has no integer products"
        return operation(*args, **kwargs or {})


def test_the_definition_stays_on_its_inputs_device(monkeypatch):
    # The pretend GPU of other tests also says `meta`, and must not share these caches.
    for name in ("score_table", "cell_places", "warp_weights"):
        monkeypatch.setattr(definition, name, getattr(definition, name).__wrapped__)
    (coarse, cells), (fine, details) = codes("random", 16, 2, 3), codes("random", 32, 2, 3)
    given = (
        coarse,
        by_block(cells),
        fine,
        by_block(details),
        ONE_PAIR,
        random_corners(1, 0),
        PENALTY,
    )
    coarse, cells, fine, details, pairs, corners, penalty = (it.to("meta") for it in given)
    with AsStrictAsCuda():
        assert definition.glance(coarse, cells, GLANCE).is_meta
        assert definition.align(coarse, cells, pairs, WIDE.sweep).is_meta
        assert definition.refine(fine, details, pairs, corners, penalty).is_meta


def check_triton_version():
    from palmtorch_kernels.blocks.cuda import block_scores

    several = torch.tensor([[1, 2], [0, 0], [1, 1]])
    for kind, pairs in [("random", several), ("same", ONE_PAIR)]:
        (coarse, cells), (fine, details) = codes(kind, 16, 2, 3), codes(kind, 32, 2, 3)
        for sweep in (NEAR.sweep, WIDE.sweep):
            given = coarse, by_block(cells), pairs, sweep
            assert torch.equal(definition.align(*given, block_scores), definition.align(*given))
        corners = random_corners(len(pairs), 200 * (kind == "random"))
        given = fine, by_block(details), pairs, corners, PENALTY
        assert torch.equal(definition.refine(*given, block_scores), definition.refine(*given))


def test_the_gpu_version_equals_the_definition_in_tritons_interpreter():
    run_in_tritons_interpreter(check_triton_version)


@pytest.mark.parametrize("block_cells", [16, 64])
def test_the_gpu_kernel_compiles_for_sm_90(block_cells, tmp_path):
    pytest.importorskip("triton")
    from palmtorch_kernels.blocks.cuda import LANES, block_scores_kernel

    signature = {"probes": "*u8", "cells": "*u8"}
    signature |= dict.fromkeys(["pairs", "origins", "lanes"], "*i64")
    signature |= {"table": "*i8", "scores": "*i16"}
    signature |= dict.fromkeys(["probe_bytes", "origins_stride", "lane_count"], "i32")
    constants = {"block_cells": block_cells, "blocks": 16, "width": LANES}
    compile_for_sm_90(block_scores_kernel, signature, constants, tmp_path)
