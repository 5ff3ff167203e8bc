"""The wavelet approximation of an ROI, and its competitive index (Tamrakar and Khanna)."""

import pywt
import torch
from torch import Tensor

from palmtorch.data.images import ROI_SIZE
from palmtorch.features.gabor import round_gabor_factors
from palmtorch_kernels.wavelets import Extension, approximation_matrix
from palmtorch_kernels.winners import Winners

WAVELETS: list[str] = pywt.wavelist(kind="discrete")

# On a mirrored border, θ and π − θ tie exactly. This lets the first win, and not rounding noise.
_TIE_MARGIN = 0.005


class CompetitiveIndex:
    """At each pixel of the approximation, the orientation whose Gabor response is lowest."""

    def __init__(
        self,
        wavelet: str,
        levels: int,
        extension: Extension,
        filter_size: int,
        directions: int,
        frequency: float,
        sigma: float,
        device: torch.device,
    ) -> None:
        lowpass = torch.tensor(pywt.Wavelet(wavelet).dec_lo, dtype=torch.float64)
        matrix = approximation_matrix(lowpass, ROI_SIZE, levels, extension)
        # The paper's envelope divides by σ², where a Gaussian divides by 2σ².
        factors = round_gabor_factors(filter_size, directions, frequency, sigma / 2**0.5)
        columns, rows, mixing = (factor.to(device) for factor in factors)
        self._winners = Winners(matrix.to(device), columns, rows, mixing, _TIE_MARGIN)
        self.length = len(matrix) ** 2
        self.bytes_each = 4 * self.length

    def __call__(self, rois: Tensor) -> Tensor:
        """(N, 128, 128) uint8 -> (N, length) float32."""
        return self._winners(rois).flatten(1)
