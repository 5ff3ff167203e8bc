"""Filter banks over batches of square images.

All of these correlate, as `conv2d` and OpenCV do. Each form suits one kind of bank.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def correlate(images: Tensor, filters: Tensor, stride: int = 1) -> Tensor:
    """Real filters with mirrored borders, sampled at the middle of each `stride` pixels.

    (N, S, S) and (F, K, K) -> (N, F, S / stride, S / stride), with S a multiple of 2 · stride.
    """
    return F.pixel_shuffle(correlate_unshuffled(images, filters, stride), 2)


def correlate_unshuffled(images: Tensor, filters: Tensor, stride: int = 1) -> Tensor:
    """`pixel_unshuffle(correlate(...), 2)`, which is the quicker of the two."""
    radius = filters.shape[-1] // 2
    padded = F.pad(images[:, None], [radius - stride // 2, radius] * 2, mode="reflect")
    # A few filters cannot fill a vector register, so each also computes three of its neighbours.
    placed = [
        F.pad(filters, [right, stride - right, down, stride - down])
        for down in (0, stride)
        for right in (0, stride)
    ]
    weights = torch.stack(placed, 1).flatten(0, 1)[:, None]
    if images.is_cuda:  # Its float32 convolutions use TF32, which flips codes that are near a tie.
        padded, weights = padded.double(), weights.double()
    return F.conv2d(padded, weights, stride=2 * stride).to(images.dtype)


class SpectralBank:
    """The magnitudes of complex filters, with wrapped borders, at every `stride`-th pixel.

    Sampling an image folds its spectrum, so the inverse FFT need only be as large as the result.
    """

    def __init__(self, filters: Tensor, size: int, stride: int = 1) -> None:
        """`filters` is (F, K, K) complex, for images of `size` × `size`."""
        radius, spare = filters.shape[-1] // 2, size - filters.shape[-1]
        centred = F.pad(filters.flip(1, 2), [0, spare, 0, spare]).roll((-radius, -radius), (1, 2))
        self._stride = stride
        spectra = torch.fft.fft2(centred) / size**2
        self._aliases = [part.contiguous() for part in self._split(spectra.to(torch.complex64))]

    def _split(self, spectra: Tensor) -> list[Tensor]:
        bands = spectra.chunk(self._stride, -2)
        return [part for band in bands for part in band.chunk(self._stride, -1)]

    def magnitudes(self, images: Tensor) -> Tensor:
        """(N, S, S) -> (N, F, S / stride, S / stride)."""
        first, *others = (
            part.contiguous() for part in self._split(torch.fft.fft2(images)[:, None])
        )
        folded = first * self._aliases[0]
        for part, alias in zip(others, self._aliases[1:], strict=True):
            folded.addcmul_(part, alias)
        responses = torch.fft.ifft2(folded, norm="forward")
        # Three vectorised passes beat the one careful pass of a complex `abs`.
        squares = torch.view_as_real(responses).square_()
        return torch.add(squares[..., 0], squares[..., 1]).sqrt_()


def index_of_lowest(planes: Tensor) -> Tensor:
    """`argmin(0)` for a few large planes, on which torch's own is slow: (F, ...) -> (...) float."""
    lowest, index = planes[0].clone(), torch.zeros_like(planes[0])
    is_lower = torch.empty_like(index)
    for number, plane in enumerate(planes[1:], start=1):
        torch.lt(plane, lowest, out=is_lower)
        torch.maximum(index, is_lower.mul_(number), out=index)
        torch.minimum(lowest, plane, out=lowest)
    return index
