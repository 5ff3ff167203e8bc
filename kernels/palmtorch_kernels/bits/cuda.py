"""The bit matcher on a GPU: tensor cores score the blocks, and one Triton kernel does the rest.

Half precision is exact here: a block's score is a whole number of at most 256 a layer, and
float16 holds every whole number up to 2,048.
"""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.bits.definition import (
    BLOCKS,
    Search,
    block_scores,
    gallery_signs,
    into_blocks,
)

LANES = 256  # Templates for each program; also keeps the products' rows aligned.


def lay_out(gallery: Tensor) -> Tensor:
    """(G, layers, 32, 32) -> (16, G rounded up to whole programs, layers · 256) float16."""
    blocks = into_blocks(gallery_signs(gallery))
    return F.pad(blocks, [0, 0, 0, -len(gallery) % LANES]).half()


def agreements(probes: Tensor, blocks: Tensor, search: Search) -> Tensor:
    """(P, layers, 32, 32) and a laid-out gallery -> (P, G rounded up) float32."""
    _, width, depth = blocks.shape
    divisors = search.divisors(probes.device)

    def match(batch: Tensor) -> Tensor:
        scores = block_scores(batch, blocks, search)
        results = scores.new_empty(len(batch), width, dtype=torch.float32)
        with torch.cuda.device_of(scores):
            best_sums_kernel[(len(batch), width // LANES)](
                *(scores, divisors, results, scores.stride(0), width),
                *(search.block_shifts, 2 * search.slack + 1, BLOCKS, LANES),
            )
        return results

    return map_batches(match, probes, 2 * BLOCKS * search.block_shifts**2 * (width + 2 * depth))


@triton.jit
def best_sums_kernel(  # type: ignore[no-untyped-def]
    scores,
    divisors,
    results,
    block_stride,
    width,
    side: tl.constexpr,
    window: tl.constexpr,
    blocks: tl.constexpr,
    lanes: tl.constexpr,
):
    """`definition.best_sums` for one probe and `lanes` templates, with no scores written back."""
    whole: tl.constexpr = side - window + 1
    probe = tl.program_id(0).to(tl.int64)
    templates = tl.program_id(1) * lanes + tl.arange(0, lanes)
    own_scores = scores + probe * side * side * width + templates
    best = tl.full([lanes], float("-inf"), tl.float32)
    for shift in range(whole * whole):
        corner = own_scores + (shift // whole * side + shift % whole) * width
        total = tl.zeros([lanes], tl.float32)
        for _ in range(blocks):
            nearby = tl.load(corner).to(tl.float32)
            for step in tl.static_range(1, window * window):
                score = tl.load(corner + (step // window * side + step % window) * width)
                nearby = tl.maximum(nearby, score.to(tl.float32))
            total += nearby
            corner += block_stride
        # Triton's plain division is approximate.
        best = tl.maximum(best, tl.div_rn(total, tl.load(divisors + shift)))
    tl.store(results + probe * width + templates, best)
