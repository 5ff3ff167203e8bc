"""Exact error rates. A distance at or below the threshold is accepted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.metrics.scores import Scores

REPORTED_FMRS = {"1e-2": 1e-2, "1e-3": 1e-3, "1e-4": 1e-4, "1e-5": 1e-5, "1e-6": 1e-6}
REJECTED = torch.finfo(torch.float32).max
"""The distance of a pair that no threshold accepts."""


class Curve(NamedTuple):
    """Both rates at each of T rising thresholds; all are (T,)."""

    thresholds: Tensor
    fmr: Tensor
    fnmr: Tensor


class OperatingPoint(NamedTuple):
    threshold: float
    fmr: float
    fnmr: float


def thresholds_at(impostor: Scores, fmrs: Sequence[float]) -> Tensor:
    """For each false match rate below 1, the highest threshold that does not exceed it."""
    # The nudge keeps a product such as 1e-6 × 3e6 from rounding down to 2.
    allowed = [math.floor(fmr * len(impostor) * (1 + 1e-12)) for fmr in fmrs]
    first_too_many = impostor.at_rank(torch.tensor(allowed, device=impostor.values.device))
    return first_too_many.nextafter(first_too_many.new_full((), -math.inf))


@dataclass(frozen=True)
class ErrorRates:
    """The false match rate (FMR) and false non-match rate (FNMR) of two sets of distances."""

    genuine: Scores
    impostor: Scores

    @classmethod
    def of(cls, genuine: Tensor, impostor: Tensor) -> Self:
        return cls(Scores.of(genuine), Scores.of(impostor))

    @cached_property
    def equal_error(self) -> OperatingPoint:
        """The lowest of all distinct scores at which FMR and FNMR are closest."""
        # FMR − FNMR only rises. Genuine scores bracket its zero; the impostors inside refine it.
        genuine, impostor = self.genuine.values, self.impostor.values
        crossed = int((self._gap(genuine) < 0).sum())
        bracket = genuine[max(crossed - 1, 0) : crossed + 1].contiguous()
        places = torch.searchsorted(impostor, bracket).tolist()
        candidates = torch.cat(
            [bracket, impostor[places[0] if crossed else 0 : places[-1]]]
        ).unique()
        best = candidates[self._gap(candidates).abs().argmin()][None]
        return OperatingPoint(*(float(value) for value in self.at(best)))

    @property
    def eer(self) -> float:
        return (self.equal_error.fmr + self.equal_error.fnmr) / 2

    def at(self, thresholds: Tensor) -> Curve:
        """The rates at (T,) thresholds of the scores' own type and device."""
        false_matches, false_non_matches = self._errors(thresholds)
        fmr, fnmr = false_matches.double(), false_non_matches.double()
        return Curve(thresholds, fmr / len(self.impostor), fnmr / len(self.genuine))

    def point(self, threshold: float) -> OperatingPoint:
        _, fmr, fnmr = self.at(self.genuine.values.new_tensor([threshold]))
        return OperatingPoint(threshold, float(fmr), float(fnmr))

    def at_fmr(self, fmr: float) -> OperatingPoint | None:
        """The best point that does not exceed the rate; None if there are too few pairs to tell."""
        if not 0 <= fmr < 1:
            raise InputError(f"A false match rate is a fraction below 1, not {fmr:g}.")
        if fmr * len(self.impostor) * (1 + 1e-12) < 1:
            return None
        return OperatingPoint(*map(float, self.at(thresholds_at(self.impostor, [fmr]))))

    @cached_property
    def fnmr_at_fmr(self) -> dict[str, float | None]:
        return self.fnmr_at(REPORTED_FMRS)

    def fnmr_at(self, fmrs: Mapping[str, float]) -> dict[str, float | None]:
        """For each named false match rate; None where there are too few pairs to tell."""
        points = {name: self.at_fmr(fmr) for name, fmr in fmrs.items()}
        return {name: point.fnmr if point else None for name, point in points.items()}

    def roc(self, points: int | None = None) -> Curve:
        """The curve at every distinct score, or at about `points` that suit a logarithmic plot."""
        sides = self.genuine, self.impostor
        if points is None:
            return self.at(torch.cat([side.values for side in sides]).unique())
        chosen = []
        for side in sides:
            ranks = torch.logspace(0, math.log10(len(side)), max(points // 4, 2)).long() - 1
            ranks = ranks.clamp(0, len(side) - 1).to(side.values.device)
            chosen += [side.at_rank(ranks), side.at_rank(len(side) - 1 - ranks)]
        return self.at(torch.cat(chosen).unique())

    def to_json(self) -> dict[str, Any]:
        pairs = {"genuine_pairs": len(self.genuine), "impostor_pairs": len(self.impostor)}
        return pairs | {"eer": self.eer, "fnmr_at_fmr": self.fnmr_at_fmr}

    def _errors(self, thresholds: Tensor) -> tuple[Tensor, Tensor]:
        accepted = self.genuine.count_at_most(thresholds)
        return self.impostor.count_at_most(thresholds), len(self.genuine) - accepted

    def _gap(self, thresholds: Tensor) -> Tensor:
        """FMR − FNMR over a common denominator, so that ties are exact."""
        false_matches, false_non_matches = self._errors(thresholds)
        return false_matches * len(self.genuine) - false_non_matches * len(self.impostor)
