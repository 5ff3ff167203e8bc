"""At each pixel of a linearly reduced image, which filter of a separable bank answers lowest."""

import torch
from torch import Tensor

from palmtorch_kernels.batching import map_batches
from palmtorch_kernels.borders import filter_matrix, on_both_axes
from palmtorch_kernels.filtering import index_of_lowest

# Fewer images take the definition less time than a compiler takes to load.
_MANY_IMAGES = 256


class Winners:
    """Filters that are sums of a few shared outer products, with mirrored borders.

    Filter f is the sum over t of `mixing[f, t] * outer(columns[t], rows[t])`.
    """

    def __init__(
        self, reduction: Tensor, columns: Tensor, rows: Tensor, mixing: Tensor, margin: float
    ) -> None:
        """`reduction` (I, S) shrinks both axes. To win, a filter beats earlier ones by `margin`."""
        side = len(reduction)
        self.reduction, self.mixing = reduction.float(), mixing.float()
        self.columns = torch.stack([filter_matrix(taps, side) for taps in columns]).float()
        self.rows = torch.stack([filter_matrix(taps, side) for taps in rows]).float()
        self.handicaps = margin * torch.arange(len(mixing), device=mixing.device).float()

    def __call__(self, images: Tensor) -> Tensor:
        """(N, S, S) uint8 -> (N, I, I) float32."""
        if images.device.type == "cpu" and len(images) >= _MANY_IMAGES:
            from palmtorch_kernels.winners import cpu

            parts = self.reduction, self.columns, self.rows, self.mixing, self.handicaps
            return cpu.winners(images, *parts)
        bytes_each = 4 * (images[0].numel() + 2 * self.rows.numel())
        return map_batches(self.definition, images, bytes_each)

    def definition(self, images: Tensor) -> Tensor:
        """In plain torch. With the batch last, each pass is one large matrix product."""
        terms, side, _ = self.rows.shape
        reduced = on_both_axes(self.reduction, images.float())
        across = self.rows.view(-1, side) @ reduced.view(-1, side).T
        down = torch.bmm(self.columns, across.view(terms, -1, side).mT)
        responses = torch.addmm(self.handicaps[:, None], self.mixing, down.view(terms, -1))
        return index_of_lowest(responses).view(side, side, -1).permute(2, 0, 1)
