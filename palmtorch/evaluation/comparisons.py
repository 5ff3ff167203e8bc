"""The distances of every pair, computed a tile at a time whenever they are wanted."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.evaluation.pairing import Pairing
from palmtorch.methods import Method
from palmtorch.progress import track
from palmtorch_kernels.batching import tile_rows


class Comparisons:
    """Templates for the rows and the columns of a `Pairing`, and the method that compares them."""

    def __init__(self, method: Method, pairing: Pairing, gallery: Tensor, probes: Tensor) -> None:
        """The templates are in the order of their samples."""
        self.method, self.pairing, self.probes = method, pairing, probes
        columns = np.searchsorted(np.sort(pairing.gallery), pairing.gallery)
        self.gallery = gallery[torch.as_tensor(columns, device=gallery.device)]

    @cached_property
    def _prepared(self) -> Any:
        return self.method.prepare(self.gallery)

    def plan(self, done: NDArray[np.bool_] | None = None) -> list[slice]:
        """The rows of each tile, without the (P,) rows that are `done`."""
        size = tile_rows(self.probes.device, len(self.gallery))
        waiting = np.ones(len(self.probes), dtype=bool) if done is None else ~done
        runs = np.flatnonzero(np.diff(waiting, prepend=False, append=False)).reshape(-1, 2)
        return [
            slice(start, min(start + size, stop))
            for first, stop in runs.tolist()
            for start in range(first, stop, size)
        ]

    def tile(self, rows: slice) -> Tensor:
        """(rows, G) float32, contiguous."""
        with torch.no_grad():
            distances = self.method.distances(self.probes[rows], self._prepared)
        if distances.shape != (expected := (rows.stop - rows.start, len(self.gallery))):
            found = tuple(distances.shape)
            raise InputError(f"{self.method.name} gave distances of shape {found}, not {expected}.")
        return distances.to(self.probes.device, torch.float32).contiguous()

    def tiles(self) -> Iterator[tuple[slice, Tensor]]:
        for rows in track(self.plan(), "Matching"):
            yield rows, self.tile(rows)
