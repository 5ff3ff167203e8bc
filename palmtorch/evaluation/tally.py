"""Everything that the metrics need from the tiles seen so far. Tallies can be merged."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from palmtorch.evaluation.pairing import Pairing
from palmtorch.evaluation.scores import Scores

_SCORE_SETS = ("genuine", "impostor", "other_palms")


class Tally:
    """The counts behind verification and identification rates.

    Attributes:
        genuine, impostor: The distances of single comparisons.
        other_palms: Each probe's best distance to each palm but its own.
        searches: (3, P): each probe's best distance to its own palm and to any other, and the
            rank of its own palm. A tie ranks behind the other palm.
        done: (P,) whether a probe's row has been added.
    """

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        device, probes = pairing.own_palm.device, len(pairing.probes)
        self.genuine = Scores(device, pairing.genuine_pairs)
        self.impostor = Scores(device, probes * len(pairing.gallery))
        self.other_palms = Scores(device, probes * (len(pairing.palms) + 1))
        self.searches = torch.zeros(3, probes, device=device)
        self.done = np.zeros(probes, dtype=bool)

    def add(self, rows: slice, distances: Tensor) -> None:
        """Count a contiguous (rows, G) tile, and overwrite it."""
        self._add_searches(rows, self.pairing.best_per_palm(rows, distances))
        pairs = self.pairing.pairs_in(rows)
        self.genuine.add(distances.take(pairs.genuine))
        distances.view(-1).index_fill_(0, pairs.genuine, torch.inf)
        if pairs.skipped is not None:
            distances.masked_fill_(pairs.skipped, torch.inf)
        self.impostor.add(distances, left_out=pairs.not_impostors)
        self.done[rows] = True

    def _add_searches(self, rows: slice, best: Tensor) -> None:
        own_palm = self.pairing.own_palm[rows, None]
        own = best.gather(1, own_palm)
        others = best.scatter_(1, own_palm, torch.inf)[:, :-1]
        self.searches[:, rows] = torch.stack(
            [own[:, 0], others.amin(1), 1 + (others <= own).sum(1)]
        )
        self.other_palms.add(others, left_out=int(self.pairing.has_column[rows].sum()))

    def state(self) -> dict[str, Tensor]:
        state = {"searches": self.searches, "done": torch.from_numpy(self.done)}
        for name in _SCORE_SETS:
            state[f"{name}.values"], state[f"{name}.below"] = getattr(self, name).state()
        return state

    def merge(self, state: Mapping[str, Tensor]) -> None:
        """Add the `state` of a tally that has seen other rows."""
        device = self.searches.device
        for name in _SCORE_SETS:
            parts = (state[f"{name}.{part}"].to(device) for part in ("values", "below"))
            getattr(self, name).merge(Scores.from_state(*parts))
        self.searches += state["searches"].to(device)
        self.done |= state["done"].numpy()
