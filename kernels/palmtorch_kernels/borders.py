"""One-dimensional filtering as a matrix, with the image's borders folded into it."""

from typing import Literal

import torch
from torch import Tensor

Border = Literal["mirror", "symmetric", "wrap"]


def fold_inside(positions: Tensor, size: int, border: Border) -> Tensor:
    """The pixel that stands in for each position: c b|a b c, b a|a b c or b c|a b c."""
    if border == "wrap":
        return positions % size
    if border == "mirror":
        folded = positions % (2 * size - 2)
        return torch.minimum(folded, 2 * size - 2 - folded)
    folded = positions % (2 * size)
    return torch.minimum(folded, 2 * size - 1 - folded)


def sliding_matrix(taps: Tensor, starts: Tensor, size: int, border: Border) -> Tensor:
    """The matrix whose row i lays `taps` (K,) over a signal from `starts[i]` on: (I, size)."""
    positions = starts[:, None] + torch.arange(len(taps), device=taps.device)
    matrix = taps.new_zeros(len(starts), size)
    return matrix.scatter_add_(1, fold_inside(positions, size, border), taps.expand_as(positions))


def filter_matrix(taps: Tensor, size: int, border: Border = "mirror") -> Tensor:
    """Correlation with an odd number of centred taps, (K,) -> (size, size)."""
    starts = torch.arange(size, device=taps.device) - len(taps) // 2
    return sliding_matrix(taps, starts, size, border)


def on_both_axes(matrix: Tensor, images: Tensor) -> Tensor:
    """Apply an (I, S) matrix along the rows and the columns: (N, S, S) -> (N, I, I)."""
    return torch.bmm(matrix.expand(len(images), -1, -1), images) @ matrix.T
