"""Identification: each probe's best distance to each palm, and the rank of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from palmtorch.metrics.rates import REJECTED, ErrorRates
from palmtorch.metrics.scores import Scores

FPIRS = {"1e-1": 1e-1, "1e-2": 1e-2, "1e-3": 1e-3}

_RANKS_IN_JSON = 20
_LEAST_SHARE_OF_STRANGERS = 0.1  # A stray palm or two would say next to nothing about the FPIR.


@dataclass(frozen=True)
class SearchRates:
    """The rates of searching all the palms for each probe.

    Attributes:
        per_palm: Every probe against every palm, by the best of its templates.
        open_set: Its FMR is the FPIR, and its FNMR the FNIR.
        strangers: Whether the searches that should find nobody were those of palms
            `never enrolled`, or, with few such, those of every probe with its `own palm left out`.
        cmc: (palms,) the share of enrolled probes whose own palm is within each rank.
        ranks: (enrolled probes,) the rank of each one's own palm.
        own_palms: (enrolled probes,) its number.
    """

    per_palm: ErrorRates
    open_set: ErrorRates
    strangers: str
    cmc: Tensor
    ranks: Tensor
    own_palms: np.ndarray

    @property
    def rank1(self) -> float:
        return float(self.cmc[0])

    @property
    def fnir_at_fpir(self) -> dict[str, float | None]:
        return self.open_set.fnmr_at(FPIRS)

    def to_json(self) -> dict[str, Any]:
        return {
            "rank1": self.rank1,
            "cmc": self.cmc[:_RANKS_IN_JSON].tolist(),
            "per_palm": self.per_palm.to_json(),
            "open_set": {"strangers": self.strangers, "fnir_at_fpir": self.fnir_at_fpir},
        }


class SearchTally:
    """The searches seen so far.

    Attributes:
        outcomes: (3, P): each probe's best distance to its own palm and to any other, and the
            rank of its own palm. A tie ranks behind the other palm.
        other_palms: Each probe's best distance to each palm but its own.
    """

    def __init__(
        self,
        probe_palms: np.ndarray,
        palms: np.ndarray,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        """The palm numbers of the (P,) probes, and of the columns that `add` is given."""
        columns = np.full(max(probe_palms.max(), palms.max()) + 1, len(palms))
        columns[palms] = np.arange(len(palms))
        self._probe_palms, self._palms = probe_palms, len(palms)
        self._has_column = columns[probe_palms] < len(palms)
        self._own_column = torch.as_tensor(columns[probe_palms], device=device)
        self.outcomes = torch.zeros(3, len(probe_palms), dtype=dtype, device=device)
        self.other_palms = Scores(device, len(probe_palms) * len(palms), dtype)

    def add(self, rows: slice, best: Tensor) -> None:
        """Count (rows, palms + 1) distances, whose last column is infinite, and overwrite them."""
        own_column = self._own_column[rows, None]
        own = best.gather(1, own_column)
        others = best.scatter_(1, own_column, torch.inf)[:, :-1]
        self.outcomes[:, rows] = torch.stack(
            [own[:, 0], others.amin(1), 1 + (others <= own).sum(1)]
        )
        self.other_palms.add(others, left_out=int(self._has_column[rows].sum()))

    def rates(self, is_enrolled: np.ndarray | None = None) -> SearchRates:
        """`is_enrolled` is (P,), for probes whose palm may have no template but themselves."""
        is_enrolled = self._has_column if is_enrolled is None else is_enrolled
        enrolled = torch.as_tensor(is_enrolled, device=self.outcomes.device)
        own, _, ranks = self.outcomes[:, enrolled]
        has_strangers = 1 - is_enrolled.mean() >= _LEAST_SHARE_OF_STRANGERS
        nearest_other = self.outcomes[1, ~enrolled] if has_strangers else self.outcomes[1]
        counts = ranks.long().bincount(minlength=self._palms + 1)[1:]
        return SearchRates(
            per_palm=ErrorRates(Scores.of(own), self.other_palms),
            open_set=ErrorRates.of(own.masked_fill(ranks > 1, REJECTED), nearest_other),
            strangers="never enrolled" if has_strangers else "own palm left out",
            cmc=counts.cumsum(0).double() / len(ranks),
            ranks=ranks,
            own_palms=self._probe_palms[is_enrolled],
        )
