"""Everything that the metrics need from the tiles seen so far. Tallies can be merged."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from palmtorch.metrics.pairing import Pairing
from palmtorch.metrics.rates import ErrorRates
from palmtorch.metrics.scores import Scores
from palmtorch.metrics.searches import SearchRates, SearchTally


class Tally:
    """The counts behind verification and identification rates. `done` is (P,), for each row."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing, device, probes = pairing, pairing.device, len(pairing.probes)
        self._searches = SearchTally(pairing.labels[pairing.probes], pairing.palms, device)
        self._scores = {
            "genuine": Scores(device, pairing.genuine_pairs),
            "impostor": Scores(device, probes * len(pairing.gallery)),
            "other palms": self._searches.other_palms,
        }
        self.done = np.zeros(probes, dtype=bool)

    def add(self, rows: slice, distances: Tensor) -> None:
        """Count a contiguous (rows, G) tile, and overwrite it."""
        self._searches.add(rows, self._pairing.best_per_palm(rows, distances))
        pairs = self._pairing.pairs_in(rows)
        self._scores["genuine"].add(distances.take(pairs.genuine))
        distances.view(-1).index_fill_(0, pairs.genuine, torch.inf)
        if pairs.skipped is not None:
            distances.masked_fill_(pairs.skipped, torch.inf)
        self._scores["impostor"].add(distances, left_out=pairs.not_impostors)
        self.done[rows] = True

    def rates(self) -> tuple[ErrorRates, SearchRates]:
        """Of single comparisons, and of searches."""
        per_comparison = ErrorRates(self._scores["genuine"], self._scores["impostor"])
        return per_comparison, self._searches.rates(self._pairing.is_enrolled)

    def state(self) -> dict[str, Tensor]:
        state = {"searches": self._searches.outcomes, "done": torch.from_numpy(self.done)}
        for name, scores in self._scores.items():
            state[f"{name}.values"], state[f"{name}.below"] = scores.state()
        return state

    def merge(self, state: Mapping[str, Tensor]) -> None:
        """Add the `state` of a tally that has seen other rows."""
        device = self._pairing.device
        for name, scores in self._scores.items():
            parts = (state[f"{name}.{part}"].to(device) for part in ("values", "below"))
            scores.merge(Scores.from_state(*parts))
        self._searches.outcomes += state["searches"].to(device)
        self.done |= state["done"].numpy()
