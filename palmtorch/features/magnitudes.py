"""The Gabor magnitudes of an ROI as one vector (Ekinci and Aykut)."""

import torch.nn.functional as F
from torch import Tensor

from palmtorch.data.images import ROI_SIZE
from palmtorch_kernels.filtering import SpectralBank
from palmtorch_kernels.resampling import shrink


class GaborMagnitudes:
    """Each filter's magnitudes, averaged down to a small map and standardised."""

    def __init__(self, filters: Tensor, size: int, stride: int, grid: int, power: float) -> None:
        """`filters` is (F, K, K) complex, and meets the ROI reduced to `size` × `size`."""
        self._bank = SpectralBank(filters, size, stride)
        self._size, self._grid, self._power = size, grid, power
        self.length = len(filters) * grid**2
        self.bytes_each = 20 * len(filters) * (size // stride) ** 2

    def __call__(self, rois: Tensor) -> Tensor:
        """(N, 128, 128) uint8 -> (N, F · grid²) float32 of unit length."""
        images = shrink(rois, ROI_SIZE // self._size)
        magnitudes = self._bank.magnitudes(images - images.mean((1, 2), keepdim=True))
        maps = shrink(magnitudes, magnitudes.shape[-1] // self._grid).pow_(self._power).flatten(2)
        return F.normalize(F.normalize(maps - maps.mean(2, keepdim=True), dim=2).flatten(1))
