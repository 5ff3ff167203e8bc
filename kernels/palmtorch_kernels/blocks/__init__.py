"""The block matcher, by the fastest version for the device. `definition` says what it computes."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import torch
from torch import Tensor

from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.blocks import definition
from palmtorch_kernels.blocks.definition import (
    BLOCKS,
    COARSE_CELLS,
    FINE_CELLS,
    WINDOW,
    BlockScores,
    Glance,
    Sweep,
    by_block,
    warp_weights,
)

# The definition takes up to a millisecond a pair, and loading Numba half a second. So a process
# starts with the one, and changes to the other once that would have paid.
_pairs_before_loading = 200


class BlockGallery:
    """Templates of (G, 16, 16) coarse and (G, 32, 32) fine cells.

    On the CPU, nothing checks the indexes in `pairs`.
    """

    def __init__(self, coarse: Tensor, fine: Tensor) -> None:
        _check(coarse, COARSE_CELLS)
        _check(fine, FINE_CELLS)
        self.coarse, self.fine = by_block(coarse), by_block(fine)

    @cached_property
    def _side_by_side(self) -> Tensor:
        return import_module(f"{__name__}.cpu").side_by_side(self.coarse)

    def glance(self, probes: Tensor, glance: Glance) -> Tensor:
        """`definition.glance` at every template."""
        _check(probes, 2 * COARSE_CELLS)
        count = len(self.coarse)
        if tuned := _for_the_cpu(probes, len(probes) * (1 + count // 200)):
            return tuned.glance(probes, self._side_by_side, glance).transpose(0, 1)[..., :count]
        return map_batches(
            lambda some: definition.glance(some, self.coarse, glance), probes, 20_000 * (count + 64)
        )

    def align(self, probes: Tensor, pairs: Tensor, sweep: Sweep) -> Tensor:
        """`definition.align` of at least one pair. It is quickest with each probe's together."""
        _check(probes, 2 * COARSE_CELLS)
        if tuned := _for_the_cpu(probes, len(pairs)):
            return tuned.align(probes, self.coarse, pairs, sweep)

        def align(rows: Tensor, scorer: BlockScores) -> Tensor:
            return definition.align(probes, self.coarse, pairs[rows], sweep, scorer)

        return _in_batches(align, pairs, self.coarse, len(sweep.bonus))

    def refine(self, probes: Tensor, pairs: Tensor, corners: Tensor, penalty: Tensor) -> Tensor:
        """`definition.refine`, likewise."""
        _check(probes, 2 * FINE_CELLS)
        if tuned := _for_the_cpu(probes, len(pairs)):
            return tuned.refine(probes, self.fine, pairs, corners, penalty)

        def refine(rows: Tensor, scorer: BlockScores) -> Tensor:
            return definition.refine(probes, self.fine, pairs[rows], corners[rows], penalty, scorer)

        return _in_batches(refine, pairs, self.fine, len(penalty))


def _check(codes: Tensor, side: int) -> None:
    if codes.shape[1:] != (side, side) or codes.dtype != torch.uint8:
        raise ValueError(f"Codes must be (N, {side}, {side}) uint8: {codes.shape}, {codes.dtype}")


def _for_the_cpu(probes: Tensor, pairs: int) -> ModuleType | None:
    """The Numba version, if the probes are on the CPU and it is time to load it."""
    global _pairs_before_loading
    _pairs_before_loading -= pairs
    is_due = probes.device.type == "cpu" and _pairs_before_loading < 0
    return import_module(f"{__name__}.cpu") if is_due else None


def _in_batches(
    match: Callable[[Tensor, BlockScores], Tensor], pairs: Tensor, cells: Tensor, lanes: int
) -> Tensor:
    """`match(rows of pairs, scorer)`, with the best scorer for the device."""
    scorer, bytes_each = definition.block_scores, 20 * lanes * cells.shape[1]
    if pairs.is_cuda and find_spec("triton"):  # Windows has no Triton.
        scorer, bytes_each = import_module(f"{__name__}.cuda").block_scores, 2500 * lanes
    rows = torch.arange(len(pairs), device=pairs.device)
    return map_batches(lambda some: match(some, scorer), rows, bytes_each)
