"""What the block matcher computes, in plain torch. The tuned versions must equal it exactly.

It lays a template's cells over a probe's code, which is sampled twice as finely. Both are bytes as
`bits.pack` makes them. A counted bit of the template scores +1 where the probe has the same sign,
−1 where it has the other, and 0 where the probe is blank or ends. The template is cut into 4 × 4
blocks, in 2 × 2 quadrants, and each block gets a score at each of many shifts. Shifts are down and
right, in the probe's cells.

Each shift that is tried side by side with others is a lane. A pose is a turn or a change of scale,
imitated by giving each block a shift of its own. Of equal scores, the first wins.

`glance` and `align` drop the low bits of each block's score, and clamp their sums to a signed byte.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from palmtorch_kernels.bits.definition import gallery_signs, probe_weights

BLOCKS = 16
COARSE_CELLS, FINE_CELLS = 16, 32
ROUNDING = 2
"""The low bits that `glance` and `align` drop."""
GLANCE_REACH, NUDGES = 8, 4
LONGEST_MOVE = 128
WINDOW = 8
"""`refine` tries each block at WINDOW × WINDOW shifts, from −4 to 3."""
WARP_BITS = 12
"""The binary places of a warp weight times a corner, in cells of the probe."""

BlockScores = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class Glance:
    """Where `glance` looks: at H places under K poses.

    Attributes:
        shifts: (S, 2) int64, at most `GLANCE_REACH`.
        placements: (4, K, S, 4): for each quadrant, pose and shift, the shifts of its four blocks.
        options: (H, `NUDGES`): for each place, the shifts of which each quadrant takes the best.
        bonus: (H,) int8, where each place's sum starts.
        near: So many of the places, the first, are reported apart from the rest.
    """

    shifts: Tensor
    placements: Tensor
    options: Tensor
    bonus: Tensor
    near: int

    def __post_init__(self) -> None:
        if self.shifts.abs().max() > GLANCE_REACH or not 0 < self.near < len(self.options):
            raise ValueError("The kernels have no room for this glance")


@dataclass(frozen=True, eq=False)
class Sweep:
    """Where `align` looks. Lane k is the shift (k // side, k % side), less (side − 1) // 2.

    Attributes:
        moves: (K, 16) int64, by how many lanes each pose moves each block, at most ±128.
        bonus: (lanes,) int8, where each lane's sum starts. The lanes are a multiple of 64.

    The side, the rows of lanes and the poses are each at most 64.
    """

    side: int
    moves: Tensor
    bonus: Tensor

    def __post_init__(self) -> None:
        lanes, poses = len(self.bonus), len(self.moves)
        is_large = max(self.side, lanes / self.side, poses) > 64
        if is_large or lanes % 64 or self.moves.abs().max() > LONGEST_MOVE:
            raise ValueError("The kernels have no room for this sweep")


@cache
def score_table(device: torch.device) -> Tensor:
    """(256, 256) int8: the score of each byte of a template against each byte of a probe."""
    every_byte = torch.arange(256).byte()
    return (probe_weights(every_byte).int() @ gallery_signs(every_byte).int().T).char().to(device)


def by_block(cells: Tensor) -> Tensor:
    """(..., C, C) -> (..., C²), with each block's cells together."""
    blocks = cells.unflatten(-1, (4, -1)).unflatten(-3, (4, -1))
    return blocks.transpose(-2, -3).flatten(-4)


@cache
def cell_places(cells: int, device: torch.device) -> Tensor:
    """(2, cells²) int64: the row and column of each cell, in a probe's code."""
    line = 2 * torch.arange(cells) + 1
    return by_block(torch.stack(torch.meshgrid(line, line, indexing="ij"))).to(device)


@cache
def warp_weights(device: torch.device) -> Tensor:
    """(4, 1024) int32: bilinear weights of the quadrants' centres. Each column sums to 1,024."""
    down, right = cell_places(FINE_CELLS, device).int() - FINE_CELLS // 2
    return torch.stack([y * x for y in (32 - down, down) for x in (32 - right, right)])


def glance(probes: Tensor, cells: Tensor, glance: Glance) -> Tensor:
    """(P, 32, 32) probes and (G, 256) templates -> (P, 2, G) int8: the best near and far score.

    Here alone, it is the probe's bits that count, and the template only gives their signs.
    """
    device, kind = probes.device, _product_type(probes.device)
    places = cell_places(COARSE_CELLS, device) + GLANCE_REACH + glance.shifts.to(device)[..., None]
    down, right = places.unbind(1)
    met = probe_weights(F.pad(probes, [GLANCE_REACH] * 4)).to(kind)[:, down, right]
    signs = gallery_signs(cells).to(kind).reshape(len(cells), BLOCKS, 64).permute(1, 2, 0)
    scores = (met.reshape(-1, BLOCKS, 64).transpose(0, 1) @ signs).short() >> ROUNDING

    # (16, P · S, G) -> (quadrant, its block, S, P, G)
    sizes = len(probes), len(glance.shifts), len(cells)
    scores = scores.view(2, 2, 2, 2, *sizes).permute(0, 2, 1, 3, 5, 4, 6)
    scores, block = scores.flatten(2, 3).flatten(0, 1), torch.arange(4, device=device)
    best = [
        own[block, placed].sum(2, dtype=torch.int16)[:, glance.options.to(device)].amax(2)
        for own, placed in zip(scores, glance.placements.to(device), strict=True)
    ]
    sums = _clamped_sum(glance.bonus[:, None, None], best).tensor_split([glance.near], 1)
    return torch.stack([part.amax((0, 1)) for part in sums], 1).char()


def _product_type(device: torch.device) -> torch.dtype:
    """CUDA has no integer products. Either of these is exact for a block's 64 signs."""
    return torch.float16 if device.type == "cuda" else torch.float32


def _clamped_sum(start: Tensor, parts: Sequence[Tensor]) -> Tensor:
    return reduce(lambda total, part: (total + part).clamp_(-128, 127), parts, start.to(parts[0]))


def block_scores(
    probes: Tensor, cells: Tensor, pairs: Tensor, origins: Tensor, lanes: Tensor
) -> Tensor:
    """(P, flat) and (G, C) uint8, (N, 2) pairs of them -> (N, 16, L) int16.

    Cell c meets the probe's byte at `origins` (N or 1, C), plus each of `lanes` (L,).
    """
    places = (pairs[:, :1] * probes.shape[1] + origins)[:, :, None] + lanes
    entries = probes.take(places).int().add_(cells[pairs[:, 1], :, None].int() << 8)
    scores = score_table(probes.device).flatten().index_select(0, entries.flatten())
    return scores.view(len(pairs), BLOCKS, -1, len(lanes)).sum(2, dtype=torch.int16)


def align(
    probes: Tensor, cells: Tensor, pairs: Tensor, sweep: Sweep, scorer: BlockScores = block_scores
) -> Tensor:
    """The best pose and shift of (N, 2) pairs of (P, 32, 32) probes and (G, 256) templates.

    At each, every quadrant takes the best of the 3 × 3 lanes around it. Returns
    (N, 4) int16: the score, the pose, the lane, and each quadrant's own step from that
    lane, as two bits for down and two for right, each 0, 1 or 2 for −1, 0 or 1.
    """
    device, side, count = probes.device, sweep.side, len(sweep.bonus)
    before, after = (side - 1) // 2, max(count // side + 1, side // 2)
    padded = F.pad(probes, [before, after] * 2)
    places = cell_places(COARSE_CELLS, device)
    lane, pitch = torch.arange(count, device=device), padded.shape[2]
    origins, lanes = places[:1] * pitch + places[1:], lane // side * pitch + lane % side
    scores = scorer(padded.flatten(1), cells, pairs, origins, lanes) >> ROUNDING

    block = torch.arange(BLOCKS, device=device)[:, None]
    sources = LONGEST_MOVE + sweep.moves.to(device)[..., None] + lane
    moved = F.pad(scores, [LONGEST_MOVE] * 2)[:, block, sources]  # (N, K, 16, lanes)
    quadrants = moved.unflatten(2, (2, 2, 2, 2)).sum((3, 5), dtype=torch.int16).flatten(2, 3)

    def neighbours(values: Tensor, stride: int) -> Tensor:
        """Each lane, the next and the one before, which is the order in which they win ties."""
        padded = F.pad(values, [stride, stride])
        return torch.stack(
            [padded.narrow(-1, stride + step * stride, count) for step in (0, 1, -1)]
        )

    sideways = neighbours(quadrants, 1)
    upright = neighbours(sideways.amax(0), side)
    score, best = _clamped_sum(sweep.bonus, upright.amax(0).unbind(2)).flatten(1).max(1)

    # Trace the best sum back to the step that each quadrant took.
    pair, pose, at = torch.arange(len(pairs), device=device), best // count, best % count
    down = (upright[:, pair, pose, :, at].argmax(1) + 1) % 3
    rows = (at[:, None] + (down - 1) * side).clamp(0, count - 1)
    quadrant = torch.arange(4, device=device)
    right = (sideways[:, pair[:, None], pose[:, None], quadrant, rows].argmax(0) + 1) % 3
    return torch.stack([score, pose, at, ((down * 4 + right) << 4 * quadrant).sum(1)], 1).short()


def refine(
    probes: Tensor,
    cells: Tensor,
    pairs: Tensor,
    corners: Tensor,
    penalty: Tensor,
    scorer: BlockScores = block_scores,
) -> Tensor:
    """Each block of (N, 2) pairs of (P, 64, 64) probes and (G, 1024) templates, under a warp.

    `corners` is (N, 2, 4) int32: how far down and right each quadrant's centre moves, in quarters
    of a probe's cell, below 2¹⁹. Returns (N, 3, 16) int16: each block's best score less the (64,)
    `penalty` of 0 to 255, the lane of that, and the sum of its 64 scores' sizes.
    """
    device, pitch = probes.device, probes.shape[1] + 2 * WINDOW
    padded = F.pad(probes, [WINDOW] * 4).flatten(1)
    # A window that is clamped lies wholly in the blank border.
    down, right = (warped_places(corners) + WINDOW // 2).clamp_(0, pitch - WINDOW).unbind(1)
    lane, origins = torch.arange(WINDOW**2, device=device), down * pitch + right
    scores = scorer(padded, cells, pairs, origins, lane // WINDOW * pitch + lane % WINDOW)
    parts = *(scores - penalty).max(2), scores.abs().sum(2)
    return torch.stack([part.short() for part in parts], 1)


def warped_places(corners: Tensor) -> Tensor:
    """(N, 2, 4) corners -> (N, 2, 1024): where in the probe each cell of the template lies."""
    moves = (corners[..., None] * warp_weights(corners.device)).sum(2)
    return cell_places(FINE_CELLS, corners.device) + ((moves + (1 << WARP_BITS - 1)) >> WARP_BITS)
