"""What the bit matcher computes, in plain torch. The tuned versions must equal it exactly.

A code is (layers, 32, 32) uint8. Each byte describes four planes of one cell: its low four bits
are their signs, and its high four say which of them count. A cell where none counts is blank.

A counted bit of the probe scores +1 where the gallery has the same sign, −1 where it has the
other, and 0 where the gallery's cell is blank or the shifted probe has run off the edge. The
gallery is cut into 4 × 4 blocks of 8 × 8 cells. For each shift of the whole code, every block takes
its best score within `slack` cells of that shift. The agreement is the best sum of the 16 blocks,
divided by a number of cells.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

CELLS = 32
BLOCK = 8
BLOCKS = (CELLS // BLOCK) ** 2
PLANES = 4


@dataclass(frozen=True)
class Search:
    """How far to look, in cells.

    Attributes:
        reach: The farthest that any block moves.
        slack: How far a block may stray from the whole code's shift.
        by_overlap: Divide by the cells that overlap at the whole code's shift, not by all cells.
    """

    reach: int
    slack: int = 0
    by_overlap: bool = False

    @property
    def block_shifts(self) -> int:
        """Along one axis."""
        return 2 * self.reach + 1

    @property
    def whole_shifts(self) -> int:
        """Along one axis."""
        return self.block_shifts - 2 * self.slack

    def divisors(self, device: torch.device) -> Tensor:
        """(whole_shifts²,) float32."""
        shifts = torch.arange(self.whole_shifts, device=device) - self.whole_shifts // 2
        lengths = CELLS - shifts.abs() * self.by_overlap
        return torch.outer(lengths, lengths).flatten().float()


def pack(signs: Tensor, counted: Tensor) -> Tensor:
    """(..., up to 4 planes, 32, 32) bool -> (..., 32, 32) uint8. `counted` broadcasts."""
    planes = signs.view(torch.uint8) + (counted.view(torch.uint8) << PLANES)
    code = planes[..., 0, :, :].clone()
    for plane in range(1, planes.shape[-3]):
        code.add_(planes[..., plane, :, :], alpha=1 << plane)
    return code


def is_blank(codes: Tensor) -> Tensor:
    return codes < 1 << PLANES


def probe_weights(codes: Tensor, axis: int = -1) -> Tensor:
    """uint8 -> int8 with a new axis of four planes: +1, −1, or 0 for a bit that does not count."""
    planes = [
        ((codes >> plane & 1) * 2 - 1) * (codes >> PLANES + plane & 1) for plane in range(PLANES)
    ]
    return torch.stack(planes, axis).view(torch.int8)


def gallery_signs(codes: Tensor) -> Tensor:
    """(...) uint8 -> (..., 4) int8 of +1, −1, or 0 in a blank cell."""
    return probe_weights(torch.where(is_blank(codes), codes, codes | 0xF0))


def into_blocks(cells: Tensor) -> Tensor:
    """(N, layers, 32, 32, planes) -> (16, N, layers · 64 · planes)."""
    blocks = cells.unflatten(3, (-1, BLOCK)).unflatten(2, (-1, BLOCK))
    return blocks.permute(2, 4, 0, 1, 3, 5, 6).reshape(BLOCKS, len(cells), -1)


def block_scores(probes: Tensor, gallery_blocks: Tensor, search: Search) -> Tensor:
    """Every block at every shift, as matrix products in the type of `gallery_blocks`.

    (P, layers, 32, 32) and (16, G, layers · 256) -> (16, P, block_shifts, block_shifts, G).
    """
    weights = F.pad(probe_weights(probes), [0, 0, *[search.reach] * 4]).to(gallery_blocks.dtype)
    shifted = weights.unfold(2, CELLS, 1).unfold(3, CELLS, 1).permute(0, 2, 3, 1, 5, 6, 4)
    scores = into_blocks(shifted.flatten(0, 2)) @ gallery_blocks.mT
    return scores.unflatten(1, shifted.shape[:3])


def best_sums(scores: Tensor, search: Search) -> Tensor:
    """(16, P, block_shifts, block_shifts, G) -> (P, G) float32."""
    window = 2 * search.slack + 1
    for axis in (2, 3):
        scores = scores.unfold(axis, window, 1).amax(-1)
    sums = scores.float().sum(0).flatten(1, 2)
    return (sums / search.divisors(sums.device)[:, None]).amax(1)


def agreements(probes: Tensor, gallery: Tensor, search: Search) -> Tensor:
    """(P, layers, 32, 32) and (G, layers, 32, 32) -> (P, G) float32; higher is more alike."""
    gallery_blocks = into_blocks(gallery_signs(gallery)).float()
    return best_sums(block_scores(probes, gallery_blocks, search), search)
