"""Which parts of an ROI show skin, and whether that is enough to match."""

from torch import Tensor


def has_palm_detail(rois: Tensor) -> Tensor:
    """(N, 128, 128) uint8 -> (N,) bool."""
    return rois.flatten(1).float().std(1) > 1
