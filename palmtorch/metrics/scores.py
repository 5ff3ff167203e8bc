"""An exact tally of any number of distances, in bounded memory."""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch_kernels.batching import large_empty
from palmtorch_kernels.sorting import sort_

BUFFER_SCORES = 1 << 25


class _Sorted(NamedTuple):
    """Rising `values`. `below[i]` scores come before `values[i]`; None means that i do."""

    values: Tensor
    below: Tensor | None = None

    def count_at_most(self, thresholds: Tensor) -> Tensor:
        places = torch.searchsorted(self.values, thresholds, right=True)
        return places if self.below is None else self.below[places]

    def distinct(self) -> "_Sorted":
        if self.below is not None:
            return self
        values, counts = self.values.unique_consecutive(return_counts=True)
        return _Sorted(values, torch.cat([counts.new_zeros(1), counts.cumsum_(0)]))

    def merged(self, other: "_Sorted") -> "_Sorted":
        if not len(self.values) or not len(other.values):
            return self if len(self.values) else other
        first, second = self.distinct(), other.distinct()
        values = sort_(torch.cat([first.values, second.values])).unique_consecutive()
        counts = first.count_at_most(values).add_(second.count_at_most(values))
        return _Sorted(values, torch.cat([counts.new_zeros(1), counts]))


class Scores:
    """Distances without their order, and with no binning.

    They collect in a buffer. A full one is sorted and folded into a count for each distinct value,
    and float32 has only some millions of those in the range that distances cover.
    """

    def __init__(
        self, device: torch.device, expected: int = 0, dtype: torch.dtype = torch.float32
    ) -> None:
        """`expected` is about how many will come, and only sizes the buffer."""
        self._sorted = _Sorted(torch.empty(0, dtype=dtype, device=device))
        self._capacity = min(expected, BUFFER_SCORES)
        self._buffer: Tensor | None = None
        self._filled = self._buffered = self._count = 0

    @classmethod
    def of(cls, distances: Tensor) -> Self:
        scores = cls(distances.device, dtype=distances.dtype)
        scores.add(distances)
        return scores

    def __len__(self) -> int:
        return self._count

    def add(self, distances: Tensor, left_out: int = 0) -> None:
        """Count distances of any shape, except for `left_out` of them, which are infinity."""
        size = distances.numel()
        if self._buffer is not None and self._filled + size > len(self._buffer):
            self._flush()
        if self._buffer is None:
            like = self._sorted.values
            self._buffer = large_empty((max(self._capacity, size),), like.dtype, like.device)
        self._buffer[self._filled : self._filled + size].view_as(distances).copy_(distances)
        self._filled += size
        self._buffered += size - left_out
        self._count += size - left_out

    def merge(self, other: "Scores") -> None:
        self._sorted = self._flush().merged(other._flush())
        self._count += len(other)

    @property
    def values(self) -> Tensor:
        """Every distinct distance in rising order, some perhaps repeated."""
        return self._flush().values

    def count_at_most(self, thresholds: Tensor) -> Tensor:
        """(T,) of the scores' own type -> (T,) int64."""
        return self._flush().count_at_most(thresholds)

    def at_rank(self, ranks: Tensor) -> Tensor:
        """(T,) int64 -> (T,), the distance that has so many others before it."""
        values, below = self._flush()
        return values[ranks if below is None else torch.searchsorted(below, ranks, right=True) - 1]

    def state(self) -> tuple[Tensor, Tensor]:
        """The distinct values, and how many scores are below each, with the total last."""
        self._sorted = self._flush().distinct()
        assert self._sorted.below is not None
        return self._sorted.values, self._sorted.below

    @classmethod
    def from_state(cls, values: Tensor, below: Tensor) -> Self:
        scores = cls(values.device, dtype=values.dtype)
        scores._sorted, scores._count = _Sorted(values, below), int(below[-1])
        return scores

    def _flush(self) -> _Sorted:
        if self._buffer is not None:
            values = sort_(self._buffer[: self._filled])[: self._buffered]
            # Sorting leaves infinities and NaN at the ends.
            if len(values) and not math.isfinite(values[0].double() + values[-1]):
                raise InputError("Some distances are not finite numbers, so no rate would be true.")
            self._sorted = self._sorted.merged(_Sorted(values))
            self._buffer, self._filled, self._buffered = None, 0, 0
        return self._sorted
