"""The bit matcher on a GPU: tensor cores score the shifts, and one Triton kernel does the rest.

Half precision is exact here: each product sums only `_PART` signs, and float16 holds every whole
number up to 2,048.
"""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.bits.definition import gallery_signs, overlaps, shifted_weights

LANES = 256  # Templates for each program; also keeps the products' rows aligned.
_PART = 2048


def _in_parts(signs: Tensor) -> Tensor:
    """(N, layers · 4096) -> (parts, N, 2048)."""
    return signs.unflatten(1, (-1, _PART)).transpose(0, 1)


def lay_out(gallery: Tensor) -> Tensor:
    """(G, layers, 32, 32) -> (parts, G rounded up to whole programs, 2048) float16."""
    signs = F.pad(gallery_signs(gallery).flatten(1), [0, 0, 0, -len(gallery) % LANES])
    return _in_parts(signs).contiguous().half()


def agreements(probes: Tensor, signs: Tensor, reach: int) -> Tensor:
    """(P, layers, 32, 32) and a laid-out gallery -> (P, G rounded up) float32."""
    parts, width, _ = signs.shape
    divisors = overlaps(reach, probes.device)

    def match(batch: Tensor) -> Tensor:
        weights = _in_parts(shifted_weights(batch, reach, signs.dtype).flatten(0, 1))
        scores = (weights @ signs.mT).contiguous()
        results = scores.new_empty(len(batch), width, dtype=torch.float32)
        with torch.cuda.device_of(scores):
            best_means_kernel[(len(batch), width // LANES)](
                scores, divisors, results, scores.stride(0), width, len(divisors), parts, LANES
            )
        return results

    return map_batches(match, probes, 2 * parts * len(divisors) * (width + 2 * _PART))


@triton.jit
def best_means_kernel(  # type: ignore[no-untyped-def]
    scores,
    divisors,
    results,
    part_stride,
    width,
    shifts: tl.constexpr,
    parts: tl.constexpr,
    lanes: tl.constexpr,
):
    """Sum the parts and keep the best shift, for one probe and `lanes` templates."""
    probe = tl.program_id(0).to(tl.int64)
    templates = tl.program_id(1) * lanes + tl.arange(0, lanes)
    best = tl.full([lanes], float("-inf"), tl.float32)
    for shift in range(shifts):
        part = scores + (probe * shifts + shift) * width + templates
        total = tl.zeros([lanes], tl.float32)
        for _ in tl.static_range(parts):
            total += tl.load(part).to(tl.float32)
            part += part_stride
        # Triton's plain division is approximate.
        best = tl.maximum(best, tl.div_rn(total, tl.load(divisors + shift)))
    tl.store(results + probe * width + templates, best)
