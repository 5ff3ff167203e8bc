"""Where `elastic` looks for a palm. Points are x + iy, in ROI pixels from the centre.

Under a pose, a point of the template lies at pose × that point in the probe, plus the shift.
"""

import cmath
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from palmtorch.data.images import ROI_SIZE
from palmtorch_kernels.blocks import BLOCKS, WINDOW, Glance, Sweep, warp_weights

STEP = 4
"""The distance between the cells of a probe's coarse code."""
ZERO = -100
"""Where scores start, so that they fill a signed byte."""

_TURNS, _SCALES = (1, cmath.rect(1, 0.16), cmath.rect(1, -0.16)), (1, 0.85, 1.17)
_SINGLE_POSES = [*_TURNS, *_SCALES[1:]]
_ALL_POSES = [*(turn * scale for scale in _SCALES for turn in _TURNS), 0.74, 1.33]


def _grid(line: Tensor) -> Tensor:
    return (line + 1j * line[:, None]).flatten()


_BLOCK_CENTRES = _grid(torch.tensor([-48, -16, 16, 48]))
_QUADRANT_CENTRES = _grid(torch.tensor([-32, 32]))


def _disc(step: int, offset: float, radius: float) -> Tensor:
    """A lattice's points within the radius, the nearest first."""
    points = _grid((torch.arange(-8, 9) + offset) * step)
    points = points[points.abs().argsort(stable=True)]
    return points[points.abs() <= radius]


def _in_units(points: Tensor, unit: float) -> Tensor:
    """(...) -> (..., 2) int64, down and right."""
    return torch.view_as_real(points / unit).round().long().flip(-1)


def _overlap(shifts: Tensor) -> Tensor:
    """(..., 2) -> (...): the share of an ROI that still meets the other."""
    return (1 - shifts.abs() / ROI_SIZE).prod(-1)


def _bonus(shifts: Tensor, weight: float) -> Tensor:
    """Makes up in part for the overlap that a shift loses, and so still favours short ones."""
    return (ZERO + weight * (1 - _overlap(torch.view_as_real(shifts)))).round().char()


def _plan_glance() -> Glance:
    """Most palms lie near the centre, so it takes short steps there, and long ones beyond."""
    short, long = _disc(STEP, 0, 12), _disc(2 * STEP, 0, 34)
    shifts = torch.cat([short, long[long.abs() > 12]])
    # A place lies between four shifts, and each quadrant takes the best of them.
    near, far = _disc(STEP, 0.5, 9), _disc(2 * STEP, 0.5, 29)[4:]
    centres, nudges = torch.cat([near, far]), _grid(torch.tensor([-0.5, 0.5])) * STEP
    tried = torch.cat([near[:, None] + nudges, far[:, None] + 2 * nudges])
    blocks = _BLOCK_CENTRES.view(2, 2, 2, 2).transpose(1, 2).reshape(4, 1, 1, 4)
    posed = shifts[:, None] + (torch.tensor(_SINGLE_POSES)[:, None, None] - 1) * blocks
    placements, options = ((it[..., None] - shifts).abs().argmin(-1) for it in (posed, tried))
    return Glance(_in_units(shifts, STEP), placements, options, _bonus(centres, 45), len(near))


@dataclass(frozen=True, eq=False)
class Search:
    """A sweep, and how far it moves each quadrant: by pose and lane, as (K, lanes, 2, 4) int32."""

    sweep: Sweep
    moves: Tensor

    @classmethod
    def plan(cls, poses: list[complex], side: int, weight: float) -> "Search":
        posed, lane = torch.tensor(poses), torch.arange(round(side**2 / 64) * 64)
        shifts = STEP * (lane % side + 1j * (lane // side) - (side - 1) // 2 * (1 + 1j))
        down, right = _in_units((posed[:, None] - 1) * _BLOCK_CENTRES, STEP).unbind(-1)
        moves = down * side + right
        corners = shifts[:, None] + (posed[:, None, None] - 1) * _QUADRANT_CENTRES
        return cls(Sweep(side, moves, _bonus(shifts, weight)), _in_units(corners, 0.5).mT.int())

    def corners(self, alignments: Tensor) -> Tensor:
        """(N, 4) from `align` -> (N, 2, 4) for `refine`: each quadrant's move in half pixels."""
        device, (_, pose, lane, steps) = alignments.device, alignments.int().T
        row = pose * len(self.sweep.bonus) + lane
        moves = self.moves.to(device).flatten(0, 1).index_select(0, row)
        places = torch.tensor([[2, 6, 10, 14], [0, 4, 8, 12]], dtype=torch.int32, device=device)
        # A quadrant's own step is a noisy one, so only three quarters of it are taken.
        return moves + 6 * ((steps[:, None, None] >> places & 3) - 1)


def overlap(corners: Tensor) -> Tensor:
    """(N, 2, 4) -> (N,)."""
    return _overlap(corners.sum(2, dtype=torch.int32) / 8)


def slips(lanes: Tensor) -> Tensor:
    """(N, 16) lanes of `refine` -> (N, 2, 16): the cells by which each block left the warp."""
    return torch.stack([lanes // WINDOW, lanes % WINDOW], 1) - WINDOW // 2


def refit(corners: Tensor, scores: Tensor, lanes: Tensor) -> Tensor:
    """(N, 2, 4) corners, moved to where the (N, 16) blocks of `refine` agreed, the best most."""
    weights = scores.clamp_min(1).double().square()[:, None]
    reach = _bilinear_weights(corners.device)
    moves = (slips(lanes) * weights) @ reach / (weights @ reach.abs())
    return corners + (4 * moves).round().int()


@cache
def _bilinear_weights(device: torch.device) -> Tensor:
    """(16, 4) float64: each corner's share in each block's place."""
    return warp_weights(device).view(4, BLOCKS, -1).double().mean(2).T / 1024


GLANCE = _plan_glance()
NEAR, FAR = (Search.plan(_SINGLE_POSES, side, 20) for side in (8, 16))
WIDE = Search.plan(_ALL_POSES, 21, 35)
