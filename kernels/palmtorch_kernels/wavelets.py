"""The 2-D discrete wavelet transform.

Filtering, halving and the borders are all linear, so any number of levels collapses into one
small matrix for each axis. That is several times faster than a strided convolution per level.
"""

from typing import Literal

import torch
from torch import Tensor

from palmtorch_kernels.borders import sliding_matrix

Extension = Literal["symmetric", "periodization"]


def analysis_matrix(taps: Tensor, size: int, extension: Extension) -> Tensor:
    """One level of the 1-D transform with one decomposition filter: (coefficients, size)."""
    length = len(taps)
    if extension == "symmetric":
        starts = 2 * torch.arange((size + length - 1) // 2, device=taps.device) + 2 - length
        return sliding_matrix(taps.flip(0), starts, size, "symmetric")
    even_size = size + size % 2
    starts = torch.arange(0, even_size, 2, device=taps.device) + 1 - length // 2
    matrix = sliding_matrix(taps.flip(0), starts, even_size, "wrap")
    if size % 2:  # An odd signal repeats its last sample.
        matrix[:, -2] += matrix[:, -1]
    return matrix[:, :size]


def approximation_matrix(lowpass: Tensor, size: int, levels: int, extension: Extension) -> Tensor:
    """The matrix that `on_both_axes` turns into the approximation after `levels` levels."""
    matrix = torch.eye(size, dtype=lowpass.dtype, device=lowpass.device)
    for _ in range(levels):
        matrix = analysis_matrix(lowpass, len(matrix), extension) @ matrix
    return matrix
