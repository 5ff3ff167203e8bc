"""What the bit matcher computes, in plain torch. The tuned versions must equal it exactly.

A code is (layers, 32, 32) uint8. Each byte describes four planes of one cell: its low four bits
are their signs, and its high four say which of them count. A cell where none counts is blank.

A counted bit of the probe scores +1 where the gallery has the same sign, −1 where it has the
other, and 0 where the gallery's cell is blank or the shifted probe has run off the edge. The probe
shifts by up to `reach` cells each way. The agreement is the best mean score of the cells that
overlap.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

CELLS = 32
PLANES = 4


def pack(signs: Tensor, counted: Tensor) -> Tensor:
    """(..., up to 4 planes, H, W) floats of 0 and 1 -> (..., H, W) uint8.

    `counted` broadcasts, and `signs` is overwritten.
    """
    code, *others = signs.add_(counted, alpha=1 << PLANES).unbind(-3)
    for plane, other in enumerate(others, start=1):
        code.add_(other, alpha=1 << plane)
    return code.short().byte()  # Twice as quick as in one step.


def is_blank(codes: Tensor) -> Tensor:
    return codes < 1 << PLANES


def counted_bits(codes: Tensor) -> Tensor:
    return (codes >> 4 & 1) + (codes >> 5 & 1) + (codes >> 6 & 1) + (codes >> 7)


def probe_weights(codes: Tensor, axis: int = -1) -> Tensor:
    """uint8 -> int8 with a new axis of four planes: +1, −1, or 0 for a bit that does not count."""
    planes = [
        ((codes >> plane & 1) * 2 - 1) * (codes >> PLANES + plane & 1) for plane in range(PLANES)
    ]
    return torch.stack(planes, axis).view(torch.int8)


def gallery_signs(codes: Tensor) -> Tensor:
    """(...) uint8 -> (..., 4) int8 of +1, −1, or 0 in a blank cell."""
    return probe_weights(torch.where(is_blank(codes), codes, codes | 0xF0))


def overlaps(reach: int, device: torch.device) -> Tensor:
    """(shifts,) float32: the cells that overlap at each of the (2 · reach + 1)² shifts."""
    lengths = CELLS - torch.arange(-reach, reach + 1, device=device).abs()
    return torch.outer(lengths, lengths).flatten().float()


def shifted_weights(probes: Tensor, reach: int, dtype: torch.dtype) -> Tensor:
    """(P, layers, 32, 32) -> (P, shifts, layers · 4096)."""
    weights = F.pad(probe_weights(probes), [0, 0, *[reach] * 4]).to(dtype)
    shifted = weights.unfold(2, CELLS, 1).unfold(3, CELLS, 1).permute(0, 2, 3, 1, 5, 6, 4)
    return shifted.flatten(3).flatten(1, 2)


def agreements(probes: Tensor, gallery: Tensor, reach: int) -> Tensor:
    """(P, layers, 32, 32) and (G, layers, 32, 32) -> (P, G) float32; higher is more alike."""
    signs = gallery_signs(gallery).flatten(1).float()
    scores = shifted_weights(probes, reach, signs.dtype) @ signs.T
    return (scores / overlaps(reach, scores.device)[:, None]).amax(1)
