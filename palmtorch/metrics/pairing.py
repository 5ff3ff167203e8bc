"""Which probe meets which template, and which of those pairs are genuine."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class TilePairs(NamedTuple):
    """The roles of the entries in a (rows, G) tile.

    Attributes:
        genuine: np.ndarray into the flattened tile.
        skipped: (rows, G) bool, the pairs that are counted from their other side, or None.
        not_impostors: How many entries are genuine or skipped.
    """

    genuine: Tensor
    skipped: Tensor | None
    not_impostors: int


class Pairing:
    """The rows (probes) and columns (gallery) of a score matrix that is never held whole.

    The columns hold every palm's first template, then every second one, and so on, with the palms
    that have the most templates first. Each palm's best is then a minimum of contiguous slices.

    Attributes:
        probes: (P,) the sample in each row.
        gallery: (G,) the sample in each column.
        palms: The label of the palm in each column of `best_per_palm`.
        is_enrolled: (P,) whether the gallery has another image of the probe's palm.
    """

    def __init__(
        self,
        labels: np.ndarray,
        gallery: np.ndarray,
        probes: np.ndarray,
        each_pair_once: bool,
        device: torch.device,
    ) -> None:
        """`gallery` and `probes` are sorted indexes into `labels`, which never fall."""
        palms, firsts, counts = np.unique(labels[gallery], return_index=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        self._widths = [int((counts > layer).sum()) for layer in range(counts.max())]
        layers = [firsts[order[:width]] + layer for layer, width in enumerate(self._widths)]
        self.labels, self.probes, self.each_pair_once = labels, probes, each_pair_once
        self.gallery, self.palms, self.device = (
            gallery[np.concatenate(layers)],
            palms[order],
            device,
        )

        place = np.full(labels.max() + 1, len(palms))  # One spare column for palms not enrolled.
        place[self.palms] = np.arange(len(palms))
        own_palm = place[labels[probes]]
        own_count = np.append(counts[order], 0)[own_palm]
        self.is_enrolled = own_count > (1 if each_pair_once else 0)

        rows = np.repeat(np.arange(len(probes)), own_count)
        layer = np.arange(len(rows)) - np.repeat(own_count.cumsum() - own_count, own_count)
        columns = np.cumsum([0, *self._widths])[layer] + own_palm[rows]
        if each_pair_once:
            later = self.gallery[columns] > probes[rows]
            rows, columns = rows[later], columns[later]
        self.genuine_pairs = len(rows)
        everything = len(probes) * (len(probes) - 1) // 2
        everything = everything if each_pair_once else len(probes) * len(gallery)
        self.impostor_pairs = everything - self.genuine_pairs

        self._genuine_before = np.searchsorted(rows, np.arange(len(probes) + 1))
        self._genuine = torch.as_tensor(rows * len(gallery) + columns, device=device)
        self._row_samples = torch.as_tensor(probes, device=device)
        self._column_samples = torch.as_tensor(self.gallery, device=device)

    def pairs_in(self, rows: slice) -> TilePairs:
        start, stop = self._genuine_before[[rows.start, rows.stop]]
        genuine = self._genuine[start:stop] - rows.start * len(self.gallery)
        if not self.each_pair_once:
            return TilePairs(genuine, None, len(genuine))
        skipped = self._column_samples <= self._row_samples[rows, None]
        return TilePairs(genuine, skipped, len(genuine) + sum(range(rows.start + 1, rows.stop + 1)))

    def best_per_palm(self, rows: slice, distances: Tensor) -> Tensor:
        """(rows, G) -> (rows, palms + 1), the last column infinite. No image finds itself."""
        if self.each_pair_once:
            itself = self._column_samples == self._row_samples[rows, None]
            distances = distances.masked_fill(itself, torch.inf)
        best = distances.new_full((len(distances), len(self.palms) + 1), torch.inf)
        for layer in distances.split(self._widths, dim=1):
            best[:, : layer.shape[1]].clamp_max_(layer)
        return best
