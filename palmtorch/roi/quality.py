"""Why an ROI cannot be matched."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np

from palmtorch.data.images import Grey
from palmtorch.errors import Refusal

if TYPE_CHECKING:
    from torch import Tensor

_DARK, _BURNT = 35, 248  # grey levels
_BURNT_SHARE = 0.4
_MIN_RELIEF = 0.0015  # broad creases' depth, as a part of the mean level
_MAX_SHARPNESS = 0.45  # fine relief over broad relief


def refusals(rois: Tensor) -> list[Refusal | None]:
    """For each of (N, 128, 128) uint8 ROIs, why it cannot be matched, or None if it can."""
    from palmtorch.features.detail import has_palm_detail

    # Only `has_palm_detail` refuses an ROI. `_cause` then finds the best advice.
    usable = has_palm_detail(rois).tolist()
    return [None if good else _cause(rois[i].cpu().numpy()) for i, good in enumerate(usable)]


def _cause(roi: Grey) -> Refusal:
    if roi.mean() < _DARK:
        return Refusal.TOO_DARK
    if np.mean(roi >= _BURNT) > _BURNT_SHARE:
        return Refusal.TOO_BRIGHT
    levels = roi.astype(np.float32)
    blurs = [cv2.GaussianBlur(levels, (0, 0), sigma)[16:-16, 16:-16] for sigma in (1, 2, 4, 8)]
    fine, _, broad = np.diff(blurs, axis=0).std((1, 2))
    if broad > _MIN_RELIEF * levels.mean() and fine < _MAX_SHARPNESS * broad:
        return Refusal.BLURRED
    return Refusal.TOO_LITTLE_DETAIL
