"""How `elastic` lays one ROI over another, cell by cell, for people to look at."""

from typing import NamedTuple

import torch
from torch import Tensor

from palmtorch.methods import cascade
from palmtorch.methods.elastic import Elastic, as_probes
from palmtorch.methods.search import FAR, NEAR, WIDE, slips
from palmtorch_kernels.blocks import by_block, definition


class Correspondence(NamedTuple):
    """For each of the reference's 32 × 32 cells.

    Attributes:
        places: (2, 32, 32) the row and column, in ROI pixels, at which it lies in the probe.
        scores: (32, 32) how many more of its bits agree than differ, from −4 to 4.
        counts: (32, 32) whether it shows skin in both ROIs.
    """

    places: Tensor
    scores: Tensor
    counts: Tensor


def correspond(reference: Tensor, probe: Tensor) -> Correspondence:
    """Two (128, 128) uint8 ROIs, under the best alignment that any search finds."""
    method = Elastic("cpu")
    templates = method.encode(torch.stack([reference, probe]))
    gallery, probes = method.prepare(templates[:1]), as_probes(templates[1:])
    pair = torch.zeros(1, 2, dtype=torch.int64)
    starts = [
        it.corners(gallery.blocks.align(probes.coarse, pair, it.sweep)) for it in (NEAR, FAR, WIDE)
    ]
    agreements, corners = cascade.refine(probes, gallery, pair.expand(3, 2), torch.cat(starts))
    corners = corners[agreements.argmax()][None]

    lanes = gallery.blocks.refine(probes.fine, pair, corners, cascade.STRAIN)[:, 1].long()
    [places], [cells] = definition.warped_places(corners), gallery.blocks.fine
    down, right = (places + slips(lanes)[0].repeat_interleave(64, 1)).clamp(-1, 64) + 1
    met = torch.nn.functional.pad(probes.fine[0], [1] * 4)[down, right]
    scores = definition.score_table(cells.device)[cells.long(), met.long()]
    in_rows = by_block(torch.arange(32 * 32).view(32, 32)).argsort().view(32, 32)
    return Correspondence(
        2 * places[:, in_rows], scores[in_rows], ((cells > 15) & (met > 15))[in_rows]
    )
