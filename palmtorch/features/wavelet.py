"""The wavelet approximation of an ROI, and its competitive index (Tamrakar and Khanna)."""

import pywt
import torch
from torch import Tensor

from palmtorch.data.images import ROI_SIZE
from palmtorch.features.gabor import round_gabor_factors
from palmtorch_kernels.borders import on_both_axes
from palmtorch_kernels.filtering import SeparableBank, index_of_lowest
from palmtorch_kernels.wavelets import Extension, approximation_matrix

WAVELETS: list[str] = pywt.wavelist(kind="discrete")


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
        self._approximation = matrix.float().to(device)
        self.length = len(matrix) ** 2
        # The paper's envelope divides by σ², where a Gaussian divides by 2σ².
        factors = round_gabor_factors(filter_size, directions, frequency, sigma / 2**0.5)
        columns, rows, mixing = (factor.to(device) for factor in factors)
        self._bank = SeparableBank(columns, rows, mixing, len(matrix))
        self.bytes_each = 4 * (ROI_SIZE**2 + 2 * directions * self.length)

    def __call__(self, rois: Tensor) -> Tensor:
        """(N, 128, 128) uint8 -> (N, length) float32."""
        approximations = on_both_axes(self._approximation, rois.float())
        return index_of_lowest(self._bank.responses(approximations)).transpose(0, 1).flatten(1)
