"""Confidence intervals that resample palms, since pairs that share a palm are not independent.

A replicate draws as many palms as there are, with replacement. A genuine pair then counts as often
as its palm was drawn, and an impostor pair as the product of its two palms' draws. Each replicate
finds its own thresholds, on a fine grid, so pairs are counted as they stream past and never kept.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from palmtorch.metrics.rates import REPORTED_FMRS, ErrorRates, thresholds_at

LEVEL = 0.95
REPLICATES = 1000
FMRS = ("1e-4", "1e-6")
FEWEST_ERRING_PALMS = 5

_STEPS_PER_DECADE = 40
_CHEAP_PAIRS = 200_000
_PAIRS_AT_ONCE = 1 << 13


class Interval(NamedTuple):
    """The bounds of a rate, and how many palms made the errors that they rest on.

    With few, resampling says too little of the palms that were not seen. The upper bound is then at
    least the share of palms that could err with none in a sample of this many: about 3 / palms.
    """

    low: float
    high: float
    erring_palms: int

    def of_successes(self) -> "Interval":
        return Interval(1 - self.high, 1 - self.low, self.erring_palms)


def draw_palms(labels: Tensor) -> Tensor:
    """(palms, replicates): how often each palm among the (N,) labels is drawn. Always the same."""
    members, seeded = labels.unique(), torch.Generator().manual_seed(0)
    draws = torch.zeros(int(members[-1]) + 1, REPLICATES)
    for replicate in draws.T:
        drawn = members[torch.randint(len(members), members.shape, generator=seeded)]
        replicate.copy_(drawn.bincount(minlength=len(draws)))
    return draws


def share_interval(draws: Tensor, palms: Tensor, failed: Tensor) -> Interval:
    """For the share of (N,) attempts, by these palms, that failed."""
    attempts, errors = (
        chosen.bincount(minlength=len(draws)).double() for chosen in (palms, palms[failed])
    )
    shares = (errors @ draws.double()) / (attempts @ draws.double())
    return _interval(shares, float(failed.double().mean()), errors, attempts)


class Bootstrap:
    """The intervals of one set of `rates`.

    `add` every genuine pair and every impostor pair within `reach`, and say how many impostor
    pairs there are in all with `count_impostors` or `count_crossing`. Tensors are on the CPU.
    """

    def __init__(self, rates: ErrorRates, draws: Tensor) -> None:
        self._rates, self._draws = rates, draws
        self._points = {name: rates.at_fmr(REPORTED_FMRS[name]) for name in FMRS}
        self._grid = self._thresholds()
        self.reach = float(self._grid[-1])
        self._genuine = torch.zeros(len(self._grid) + 1, len(draws), dtype=torch.float64)
        self._false_matches = torch.zeros(len(self._grid), REPLICATES, dtype=torch.float64)
        self._impostors = torch.zeros(1, REPLICATES, dtype=torch.float64)

    def _thresholds(self) -> Tensor:
        """Even steps in log FMR, from no false match to well past the equal error rate."""
        rates, pairs = self._rates, len(self._rates.impostor)
        highest = min(max(3 * rates.eer, 2e-3, _CHEAP_PAIRS / pairs), 1 - 0.5 / pairs)
        decades = math.log10(2 * pairs * highest)
        steps = torch.linspace(-decades, 0, int(decades * _STEPS_PER_DECADE) + 2).double()
        grid = thresholds_at(rates.impostor, (highest * 10**steps).tolist()).cpu()
        exact = [point.threshold for point in (rates.equal_error, *self._points.values()) if point]
        return torch.cat([grid, grid.new_tensor(exact)]).unique()

    def add(self, first: Tensor, second: Tensor, distances: Tensor) -> None:
        """Count pairs by their (N,) two palms and distances."""
        steps, genuine = torch.bucketize(distances, self._grid), first == second
        places = steps[genuine], first[genuine]
        self._genuine.index_put_(places, self._genuine.new_ones(()), accumulate=True)
        near = ~genuine & (steps < len(self._grid))
        self._weigh(self._false_matches, steps[near], first[near], second[near])

    def count_impostors(self, first: Tensor, second: Tensor) -> None:
        """These (N,) pairs of palms were compared."""
        first, second = first[first != second], second[first != second]
        self._weigh(self._impostors, torch.zeros_like(first), first, second)

    def count_crossing(self, probes: Tensor, gallery: Tensor) -> None:
        """Each of these (P,) palms was compared with each of those (G,), or with an even share."""
        rows, columns = (
            side.bincount(minlength=len(self._draws)).double() for side in (probes, gallery)
        )
        draws, same = self._draws.double(), rows * columns
        crossing = (rows @ draws) * (columns @ draws) - same @ draws.square_()
        share = len(self._rates.impostor) / (rows.sum() * columns.sum() - same.sum())
        self._impostors += share * crossing

    def _weigh(self, totals: Tensor, steps: Tensor, first: Tensor, second: Tensor) -> None:
        """Add draws[first] × draws[second] to totals[step], sharing the work of equal factors."""
        palms = len(self._draws)
        keys, counts = ((steps * palms + first) * palms + second).unique(return_counts=True)
        for start in range(0, len(keys), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            groups, sizes = (keys[part] // palms).unique_consecutive(return_counts=True)
            sums = _sum_runs(self._draws, keys[part] % palms, sizes, counts[part].float())
            sums *= self._draws[groups % palms]
            rows, sizes = (groups // palms).unique_consecutive(return_counts=True)
            totals[rows] += _sum_runs(sums, torch.arange(len(sums)), sizes)

    def intervals(self) -> dict[str, Interval]:
        """For `eer`, and for the FNMR at each of `FMRS` that there are enough pairs to tell."""
        attempts = self._genuine.sum(0)
        rejected = attempts - self._genuine[:-1].cumsum(0)
        fnmr = (rejected @ self._draws.double()) / (attempts @ self._draws.double())
        fmr = self._false_matches.cumsum(0) / self._impostors

        def errors_at(threshold: float) -> Tensor:
            return rejected[torch.bucketize(self._grid.new_tensor(threshold), self._grid)]

        closest = (fmr - fnmr).abs().argmin(0, keepdim=True)
        eers = ((fmr + fnmr) / 2).gather(0, closest)[0]
        errors = errors_at(self._rates.equal_error.threshold)
        found = {"eer": _interval(eers, self._rates.eer, errors, attempts)}
        for name, point in self._points.items():
            if point:
                strictest = fnmr.masked_fill(fmr > REPORTED_FMRS[name] * (1 + 1e-6), 1).amin(0)
                errors = errors_at(point.threshold)
                found[name] = _interval(strictest, point.fnmr, errors, attempts)
        return found


def _sum_runs(table: Tensor, rows: Tensor, sizes: Tensor, weights: Tensor | None = None) -> Tensor:
    """The sum of `table[rows]` over each run of so many rows."""
    starts = sizes.cumsum(0) - sizes
    return F.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)


def _interval(replicates: Tensor, estimate: float, errors: Tensor, attempts: Tensor) -> Interval:
    """A replicate is NaN if it drew no palm with attempts, or no two different palms."""
    tails = replicates.new_tensor([(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    low, high = replicates.nanquantile(tails).tolist()
    unseen = 1 - (1 - LEVEL) ** (1 / int(attempts.count_nonzero()))
    if (erring := int(errors.count_nonzero())) < FEWEST_ERRING_PALMS:
        high = max(high, unseen)
    if errors.equal(attempts):
        low = min(low, 1 - unseen)
    return Interval(min(low, estimate), max(high, estimate), erring)
