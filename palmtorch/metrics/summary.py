"""The rates of one system on one set of pairs, wherever its scores came from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from palmtorch.errors import InputError
from palmtorch.metrics.findings import Findings
from palmtorch.metrics.rates import Curve, ErrorRates
from palmtorch.metrics.searches import SearchRates
from palmtorch.notes import distinct


@dataclass(frozen=True, repr=False, eq=False)
class Metrics(ABC):
    """Rates are fractions.

    Attributes:
        name: What tables call the system.
        per_comparison: Every probe against every template.
        searches: The rates per palm and of identification, if every probe meets every palm.
        notes: What was left out or deserves attention, counted and named.
    """

    name: str
    method: str
    per_comparison: ErrorRates
    searches: SearchRates | None
    notes: list[str]

    def __repr__(self) -> str:
        pairs = self.genuine_pairs + self.impostor_pairs
        return f"<{type(self).__name__} {self.name}: {pairs:,} pairs, EER {self.eer:.3g}>"

    @property
    def genuine_pairs(self) -> int:
        return len(self.per_comparison.genuine)

    @property
    def impostor_pairs(self) -> int:
        return len(self.per_comparison.impostor)

    @property
    def eer(self) -> float:
        return self.per_comparison.eer

    @property
    def fnmr_at_fmr(self) -> dict[str, float | None]:
        return self.per_comparison.fnmr_at_fmr

    @property
    def sign(self) -> int:
        """Turns a distance back into the system's own score."""
        return 1

    def roc(self, points: int | None = None) -> Curve:
        """The per-comparison curve at every distinct score, or at about `points` of them."""
        return self.per_comparison.roc(points)

    @cached_property
    def findings(self) -> Findings:
        """The intervals and the worst pairs, which take another pass over the pairs."""
        return self._survey()

    @abstractmethod
    def _survey(self) -> Findings: ...

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "method": self.method,
            **self.per_comparison.to_json(),
            "eer_threshold": self.sign * self.per_comparison.equal_error.threshold,
            **(self.searches.to_json() if self.searches else {"rank1": None}),
            "notes": self.notes,
        }


def named_results(results: Metrics | Iterable[Metrics] | Mapping[str, Metrics]) -> dict[str, Any]:
    """Each result under its given name or its own, numbered where those repeat."""
    given = [results] if isinstance(results, Metrics) else results
    each = list(given.values() if isinstance(given, Mapping) else given)
    if not each or not all(isinstance(result, Metrics) for result in each):
        raise InputError("A report needs one or more results of `evaluate` or `read_scores`.")
    names = map(str, given) if isinstance(given, Mapping) else (it.name for it in each)
    return dict(zip(distinct(names), each, strict=True))
