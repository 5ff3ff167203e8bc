"""The block matcher's inner loop on a GPU. The definition does the rest."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from palmtorch_kernels.blocks.definition import BLOCKS, score_table

LANES = 64


def block_scores(
    probes: Tensor, cells: Tensor, pairs: Tensor, origins: Tensor, lanes: Tensor
) -> Tensor:
    """`definition.block_scores`, without a value for each cell in memory."""
    scores = probes.new_empty(len(pairs), BLOCKS, len(lanes), dtype=torch.int16)
    origins = origins.contiguous().expand(len(pairs), -1)
    inputs = probes.contiguous(), cells.contiguous(), pairs.contiguous(), origins, lanes
    with torch.cuda.device_of(scores):
        block_scores_kernel[(len(pairs), len(lanes) // LANES)](
            *(*inputs, score_table(probes.device), scores, probes.shape[1], origins.stride(0)),
            *(len(lanes), cells.shape[1] // BLOCKS, BLOCKS, LANES),
        )
    return scores


@triton.jit
def block_scores_kernel(  # type: ignore[no-untyped-def]
    probes,
    cells,
    pairs,
    origins,
    lanes,
    table,
    scores,
    probe_bytes,
    origins_stride,
    lane_count,
    block_cells: tl.constexpr,
    blocks: tl.constexpr,
    width: tl.constexpr,
):
    """Every block of one pair, in `width` lanes."""
    pair = tl.program_id(0).to(tl.int64)
    lane = tl.program_id(1) * width + tl.arange(0, width)
    probe = probes + tl.load(pairs + 2 * pair) * probe_bytes + tl.load(lanes + lane)[None, :]
    template = cells + tl.load(pairs + 2 * pair + 1) * blocks * block_cells
    for block in range(blocks):
        cell = block * block_cells + tl.arange(0, block_cells)
        met = tl.load(probe + tl.load(origins + pair * origins_stride + cell)[:, None])
        entries = tl.load(template + cell).to(tl.int32)[:, None] * 256 + met.to(tl.int32)
        total = tl.sum(tl.load(table + entries).to(tl.int32), 0)
        tl.store(scores + (pair * blocks + block) * lane_count + lane, total.to(tl.int16))
