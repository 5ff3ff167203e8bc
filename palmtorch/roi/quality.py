"""Why an ROI cannot be matched."""

from __future__ import annotations

from typing import TYPE_CHECKING

from palmtorch.errors import Refusal

if TYPE_CHECKING:
    from torch import Tensor


def refusals(rois: Tensor) -> list[Refusal | None]:
    """For each of (N, 128, 128) uint8 ROIs, why it cannot be matched, or None if it can."""
    from palmtorch.features.detail import has_palm_detail

    reasons: list[Refusal | None] = [None] * len(rois)
    for index in (~has_palm_detail(rois)).nonzero().flatten().tolist():
        level = rois[index].float().mean()
        reasons[index] = (
            Refusal.TOO_DARK
            if level < 25
            else Refusal.TOO_BRIGHT
            if level > 235
            else Refusal.TOO_LITTLE_DETAIL
        )
    return reasons
