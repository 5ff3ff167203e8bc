"""What an evaluation found."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from palmtorch.errors import Refusal
from palmtorch.evaluation.comparisons import Comparisons
from palmtorch.evaluation.rates import Curve, ErrorRates
from palmtorch.evaluation.reading import Source
from palmtorch.evaluation.scores import Scores
from palmtorch.evaluation.tally import Tally

_RANKS_IN_JSON = 20
_LEAST_SHARE_OF_STRANGERS = 0.1  # A stray palm or two would say next to nothing about the FPIR.
FPIRS = {"1e-1": 1e-1, "1e-2": 1e-2, "1e-3": 1e-3}


class Failure(NamedTuple):
    """An image that gave no usable ROI."""

    image: str
    reason: Refusal


@dataclass(frozen=True)
class Metrics:
    """The error rates of one method on one set of pairs. Rates are fractions.

    Attributes:
        per_comparison: Every probe against every template.
        per_palm: Every probe against every palm, by the best of its templates.
        open_set: A search for each probe. Its FMR is the FPIR, and its FNMR the FNIR.
        open_set_strangers: Whether the searches that should find nobody were those of palms
            `never enrolled`, or, with few such, those of every probe with its `own palm left out`.
        cmc: (palms,) the share of enrolled probes whose own palm is within each rank.
    """

    per_comparison: ErrorRates = field(repr=False)
    per_palm: ErrorRates = field(repr=False)
    open_set: ErrorRates = field(repr=False)
    open_set_strangers: str = field(repr=False)
    cmc: Tensor = field(repr=False)
    genuine_pairs: int
    impostor_pairs: int
    eer: float
    rank1: float
    fnmr_at_fmr: dict[str, float | None]

    @classmethod
    def of(cls, tally: Tally, **others: Any) -> Self:
        pairing, device = tally.pairing, tally.searches.device
        enrolled = torch.as_tensor(pairing.is_enrolled, device=device)
        own, _, ranks = tally.searches[:, enrolled]
        has_strangers = bool(1 - pairing.is_enrolled.mean() >= _LEAST_SHARE_OF_STRANGERS)
        nearest_other = tally.searches[1, ~enrolled] if has_strangers else tally.searches[1]
        never_found = torch.finfo(own.dtype).max
        counts = ranks.long().bincount(minlength=len(pairing.palms) + 1)[1:]
        cmc = counts.cumsum(0).double() / len(ranks)
        rates = ErrorRates(tally.genuine, tally.impostor)
        return cls(
            per_comparison=rates,
            per_palm=ErrorRates(Scores.of(own), tally.other_palms),
            open_set=ErrorRates.of(own.masked_fill(ranks > 1, never_found), nearest_other),
            open_set_strangers="never enrolled" if has_strangers else "own palm left out",
            cmc=cmc,
            genuine_pairs=len(tally.genuine),
            impostor_pairs=len(tally.impostor),
            eer=rates.eer,
            rank1=float(cmc[0]),
            fnmr_at_fmr=rates.fnmr_at_fmr,
            **others,
        )

    def roc(self, points: int | None = None) -> Curve:
        """The per-comparison curve at every distinct score, or at about `points` of them."""
        return self.per_comparison.roc(points)

    @property
    def fnir_at_fpir(self) -> dict[str, float | None]:
        return self.open_set.fnmr_at(FPIRS)

    def to_json(self) -> dict[str, Any]:
        return {
            "genuine_pairs": self.genuine_pairs,
            "impostor_pairs": self.impostor_pairs,
            "eer": self.eer,
            "eer_threshold": self.per_comparison.equal_error.threshold,
            "rank1": self.rank1,
            "fnmr_at_fmr": self.fnmr_at_fmr,
            "cmc": self.cmc[:_RANKS_IN_JSON].tolist(),
            "per_palm": {
                "genuine_pairs": len(self.per_palm.genuine),
                "impostor_pairs": len(self.per_palm.impostor),
                "eer": self.per_palm.eer,
                "fnmr_at_fmr": self.per_palm.fnmr_at_fmr,
            },
            "open_set": {"strangers": self.open_set_strangers, "fnir_at_fpir": self.fnir_at_fpir},
        }


@dataclass(frozen=True)
class Result(Metrics):
    """The metrics, and all that is needed to judge and repeat them.

    Attributes:
        input: What the images were taken for, in words.
        failures: The images that gave no usable ROI. They are in no pair.
        fta: The share of the probes that are such failures to acquire.
        seconds: Wall-clock time by stage. `encode` includes fitting, and `read` is the time spent
            waiting for images.
        notes: What was left out or deserves attention, counted and named.
        comparisons: Gives the fitted method, and the distances again, a tile at a time.
    """

    method: str
    protocol: str
    device: str
    input: str = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    failures: list[Failure] = field(repr=False)
    fta: float = field(repr=False)
    seconds: dict[str, float] = field(repr=False)
    notes: list[str] = field(repr=False)
    comparisons: Comparisons = field(repr=False)
    source: Source = field(repr=False)

    @property
    def failed_to_acquire(self) -> int:
        return len(self.failures)

    @property
    def frr_at_fmr(self) -> dict[str, float | None]:
        """The false reject rate, in which a failure to acquire is a rejection too."""
        return {
            name: None if fnmr is None else self.fta + fnmr * (1 - self.fta)
            for name, fnmr in self.fnmr_at_fmr.items()
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "protocol": self.protocol,
            "device": self.device,
            "settings": self.settings,
            **super().to_json(),
            "failed_to_acquire": self.failed_to_acquire,
            "failures": [failure._asdict() for failure in self.failures],
            "fta": self.fta,
            "frr_at_fmr": self.frr_at_fmr,
            "seconds": self.seconds,
            "notes": self.notes,
        }
