"""What takes a second pass over the pairs: confidence intervals, and the worst pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from palmtorch.metrics.confidence import Bootstrap, Interval, draw_palms, share_interval
from palmtorch.metrics.pairing import Pairing
from palmtorch.metrics.rates import ErrorRates
from palmtorch.metrics.searches import SearchRates

WORST_SHOWN = 8

_CANDIDATES = 4000
_PAIRS_AT_ONCE = 1 << 20


class Pair(NamedTuple):
    """Two images, by their indexes."""

    probe: int
    reference: int
    distance: float


@dataclass(frozen=True)
class Findings:
    """Empty for scores that name no palms.

    Attributes:
        intervals: Per comparison, for `eer`, `rank1` and the FNMR at `1e-4` and `1e-6`.
        worst: The `genuine` and the `impostor` pairs.
        images: The name and the palm of each index in those.
    """

    intervals: dict[str, Interval] = field(default_factory=dict)
    worst: dict[str, list[Pair]] = field(default_factory=dict)
    images: Sequence[tuple[str, str]] = ()
    per_palm_intervals: dict[str, Interval] = field(default_factory=dict)

    def intervals_json(self) -> dict[str, Any]:
        units = {"per_comparison": self.intervals, "per_palm": self.per_palm_intervals}
        return {
            unit: {rate: interval._asdict() for rate, interval in found.items()}
            for unit, found in units.items()
        }


class _WorstPairs:
    """The highest genuine distances, or the lowest impostor ones, of all that stream past."""

    def __init__(self, labels: Tensor, genuine: bool) -> None:
        self._labels, self._genuine = labels, genuine
        self._kept = torch.empty(0, 3, dtype=torch.float64)

    def add(self, probes: Tensor, references: Tensor, distances: Tensor) -> None:
        mine = (self._labels[probes] == self._labels[references]) == self._genuine
        mine = mine.nonzero()[:, 0]
        mine = mine[self._top(distances[mine])]
        new = torch.stack([part[mine].double() for part in (probes, references, distances)], 1)
        both = torch.cat([self._kept, new])
        self._kept = both[self._top(both[:, 2])]

    def _top(self, distances: Tensor) -> Tensor:
        return distances.topk(min(_CANDIDATES, len(distances)), largest=self._genuine).indices

    def pairs(self) -> list[Pair]:
        """The worst first. The same palms appear once, or one bad image would fill the list."""
        labels, found = self._labels.tolist(), dict[frozenset[int], Pair]()
        for probe, reference, distance in self._kept.tolist():
            pair = Pair(int(probe), int(reference), distance)
            found.setdefault(frozenset((labels[pair.probe], labels[pair.reference])), pair)
        return list(found.values())[:WORST_SHOWN]


class _Survey:
    def __init__(self, rates: ErrorRates, labels: Tensor, draws: Tensor) -> None:
        self.bootstrap, self._labels, self._draws = Bootstrap(rates, draws), labels, draws
        self._worst = {"genuine": _WorstPairs(labels, True), "impostor": _WorstPairs(labels, False)}

    def add(self, probes: Tensor, references: Tensor, distances: Tensor) -> None:
        self.bootstrap.add(self._labels[probes], self._labels[references], distances)
        for worst in self._worst.values():
            worst.add(probes, references, distances)

    def finish(
        self, searches: SearchRates | None
    ) -> tuple[dict[str, Interval], dict[str, list[Pair]]]:
        intervals = self.bootstrap.intervals()
        if searches:
            palms, missed = torch.as_tensor(searches.own_palms), searches.ranks.cpu() > 1
            intervals["rank1"] = share_interval(self._draws, palms, missed).of_successes()
        return intervals, {kind: worst.pairs() for kind, worst in self._worst.items()}


def survey_tiles(
    rates: ErrorRates,
    searches: SearchRates,
    pairing: Pairing,
    tiles: Iterable[tuple[slice, Tensor]],
    images: Sequence[tuple[str, str]],
) -> Findings:
    """Of a whole score matrix, a (rows, G) tile at a time."""
    parts = pairing.labels, pairing.probes, pairing.gallery, pairing.palms
    labels, probes, gallery, palms = map(torch.as_tensor, parts)
    draws = draw_palms(torch.cat([labels[probes], palms]))
    survey, per_palm = _Survey(rates, labels, draws), Bootstrap(searches.per_palm, draws)
    survey.bootstrap.count_crossing(labels[probes], labels[gallery])
    per_palm.count_crossing(labels[probes], palms)

    # Ties can leave even the lowest impostors, which are the worst pairs, past the grid.
    reach = max(survey.bootstrap.reach, float(rates.impostor.values[0]))
    for rows, tile in tiles:
        best = pairing.best_per_palm(rows, tile)[:, :-1].cpu()
        is_own = labels[probes[rows], None] == palms
        down, across, distances = _entries(
            best, (is_own | (best <= per_palm.reach)) & best.isfinite()
        )
        per_palm.add(labels[probes[rows][down]], palms[across], distances)

        wanted, roles = tile <= reach, pairing.pairs_in(rows)
        wanted.view(-1)[roles.genuine] = True
        wanted = wanted if roles.skipped is None else wanted & ~roles.skipped
        down, across, distances = _entries(tile, wanted)
        survey.add(probes[rows][down], gallery[across], distances)
    return Findings(*survey.finish(searches), images, per_palm.intervals())


def survey_pairs(
    rates: ErrorRates,
    searches: SearchRates | None,
    labels: Tensor,
    pairs: tuple[Tensor, Tensor, Tensor],
    images: Sequence[tuple[str, str]],
) -> Findings:
    """Of any list of pairs: (N,) probes, references and distances."""
    survey = _Survey(rates, labels, draw_palms(labels))
    for probes, references, distances in zip(
        *(it.split(_PAIRS_AT_ONCE) for it in pairs), strict=True
    ):
        survey.add(probes, references, distances)
        survey.bootstrap.count_impostors(labels[probes], labels[references])
    return Findings(*survey.finish(searches), images)


def _entries(tile: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    rows, columns = wanted.nonzero(as_tuple=True)
    return rows.cpu(), columns.cpu(), tile[rows, columns].cpu()
