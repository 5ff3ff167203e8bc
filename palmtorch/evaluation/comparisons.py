"""The distances of every pair, computed a tile at a time whenever they are wanted."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.evaluation.reading import RoiReader
from palmtorch.metrics.pairing import Pairing
from palmtorch.metrics.rates import REJECTED
from palmtorch.model.model import Model
from palmtorch.progress import track
from palmtorch_kernels.batching import tile_rows


class Comparisons:
    """Templates for the rows and the columns of a `Pairing`, and the model that compares them."""

    def __init__(
        self, model: Model, pairing: Pairing, reader: RoiReader, gallery: Tensor, probes: Tensor
    ) -> None:
        """The templates are in the order of their samples."""
        self.model, self.pairing, self.reader, self.probes = model, pairing, reader, probes
        enrolled = np.sort(pairing.gallery)
        columns = torch.as_tensor(np.searchsorted(enrolled, pairing.gallery), device=gallery.device)
        self.gallery = gallery[columns]
        self._prepared = model.prepare(self.gallery)
        if model.veto:
            self._vetoed = model.veto_against(reader.read(enrolled).rois[columns])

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
        distances = self.model.distances(self.probes[rows], self._prepared)
        if distances.shape != (expected := (rows.stop - rows.start, len(self.gallery))):
            name, found = self.model.method.name, tuple(distances.shape)
            raise InputError(f"{name} gave distances of shape {found}, not {expected}.")
        if self.model.veto:
            rois = self.reader.read(self.pairing.probes[rows]).rois
            distances = distances.masked_fill(self._vetoed(rois), REJECTED)
        return distances.contiguous()

    def tiles(self) -> Iterator[tuple[slice, Tensor]]:
        for rows in track(self.plan(), "Matching"):
            yield rows, self.tile(rows)
