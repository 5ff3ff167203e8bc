"""What takes a second look at every pair: confidence intervals, and the worst pairs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from palmtorch.evaluation.confidence import Bootstrap, Interval, draw_palms, share_interval
from palmtorch.evaluation.pairing import Pairing
from palmtorch.evaluation.rates import ErrorRates
from palmtorch.evaluation.results import Metrics, Result
from palmtorch.evaluation.scorefiles.scored import ScoreFile

WORST_SHOWN = 8

_CANDIDATES = 4000
_PAIRS_AT_ONCE = 1 << 20


class Pair(NamedTuple):
    """Two images, by their indexes."""

    probe: int
    reference: int
    distance: float


class Worst:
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


@dataclass(frozen=True)
class Findings:
    """One method's part of a report.

    Attributes:
        intervals: Per comparison, for `eer`, `rank1` and the FNMR at `1e-4` and `1e-6`.
        images: The name and the palm of each index in the worst pairs.
    """

    name: str
    result: Result | ScoreFile
    intervals: dict[str, Interval] = field(default_factory=dict)
    per_palm_intervals: dict[str, Interval] = field(default_factory=dict)
    worst: dict[str, list[Pair]] = field(default_factory=dict)
    images: list[tuple[str, str]] = field(default_factory=list)

    @property
    def rates(self) -> ErrorRates:
        return self.result.per_comparison

    @property
    def searches(self) -> Metrics | None:
        """The rates per palm and of identification, where they can be known."""
        return self.result if isinstance(self.result, Result) else self.result.searches

    @property
    def sign(self) -> int:
        """-1 if the distances are negated similarities."""
        return 1 if isinstance(self.result, Result) else self.result.sign

    def to_json(self) -> dict[str, Any]:
        units = {"per_comparison": self.intervals, "per_palm": self.per_palm_intervals}
        intervals = {
            unit: {rate: interval._asdict() for rate, interval in found.items()}
            for unit, found in units.items()
        }
        return {"name": self.name, **self.result.to_json(), "intervals": intervals}


class _Survey:
    def __init__(self, rates: ErrorRates, labels: Tensor, draws: Tensor) -> None:
        self.bootstrap, self._labels = Bootstrap(rates, draws), labels
        self._worst = {"genuine": Worst(labels, True), "impostor": Worst(labels, False)}

    def add(self, probes: Tensor, references: Tensor, distances: Tensor) -> None:
        self.bootstrap.add(self._labels[probes], self._labels[references], distances)
        for worst in self._worst.values():
            worst.add(probes, references, distances)

    def worst(self) -> dict[str, list[Pair]]:
        return {kind: worst.pairs() for kind, worst in self._worst.items()}


def findings_of(result: Result | ScoreFile, name: str | None = None) -> Findings:
    """For a `Result`, this matches every pair once more, a tile at a time."""
    if isinstance(result, ScoreFile):
        return _of_file(result, name or result.method)
    return _of_result(result, name or result.method)


def _of_result(result: Result, name: str) -> Findings:
    pairing = result.comparisons.pairing
    parts = pairing.labels, pairing.probes, pairing.gallery, pairing.palms
    labels, probes, gallery, palms = map(torch.as_tensor, parts)
    draws = draw_palms(torch.cat([labels[probes], palms]))
    survey, per_palm = (
        _Survey(result.per_comparison, labels, draws),
        Bootstrap(result.per_palm, draws),
    )
    survey.bootstrap.count_crossing(labels[probes], labels[gallery])
    per_palm.count_crossing(labels[probes], palms)

    # Ties can leave even the lowest impostors, which are the worst pairs, past the grid.
    reach = max(survey.bootstrap.reach, float(result.per_comparison.impostor.values[0]))
    missed = []
    for rows, tile in result.comparisons.tiles():
        best = pairing.best_per_palm(rows, tile)
        missed.append(misses(pairing, rows, best).cpu())
        wanted = (best <= per_palm.reach).scatter_(1, pairing.own_palm[rows, None], True)
        down, across, distances = _entries(best, wanted & best.isfinite())
        per_palm.add(labels[probes[rows][down]], palms[across], distances)

        wanted, roles = tile <= reach, pairing.pairs_in(rows)
        wanted.view(-1)[roles.genuine] = True
        wanted = wanted if roles.skipped is None else wanted & ~roles.skipped
        down, across, distances = _entries(tile, wanted)
        survey.add(probes[rows][down], gallery[across], distances)

    enrolled = torch.as_tensor(pairing.is_enrolled)
    rank1 = share_interval(draws, labels[probes][enrolled], torch.cat(missed)[enrolled])
    return Findings(
        name,
        result,
        intervals={**survey.bootstrap.intervals(), "rank1": rank1.of_successes()},
        per_palm_intervals=per_palm.intervals(),
        worst=survey.worst(),
        images=[(sample.name, sample.palm) for sample in result.source.database.samples],
    )


def misses(pairing: Pairing, rows: slice, best: Tensor) -> Tensor:
    """(rows, palms + 1) best distances -> (rows,) whether another palm is as near as its own."""
    return (best <= best.gather(1, pairing.own_palm[rows, None])).sum(1) > 1


def _entries(tile: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    rows, columns = wanted.nonzero(as_tuple=True)
    return rows.cpu(), columns.cpu(), tile[rows, columns].cpu()


def _of_file(file: ScoreFile, name: str) -> Findings:
    if not (who := file.identities):
        return Findings(name, file)
    labels, probes, references = map(torch.as_tensor, (who.labels, who.probes, who.references))
    draws = draw_palms(labels)
    survey = _Survey(file.per_comparison, labels, draws)
    parts = (part.split(_PAIRS_AT_ONCE) for part in (probes, references, file.distances))
    for some_probes, some_references, distances in zip(*parts, strict=True):
        survey.add(some_probes, some_references, distances)
        survey.bootstrap.count_impostors(labels[some_probes], labels[some_references])
    intervals = survey.bootstrap.intervals()
    if file.found_first:
        palms, found = file.found_first
        intervals["rank1"] = share_interval(draws, palms, ~found).of_successes()
    images = [(image, who.palms[n]) for image, n in zip(who.images, who.labels, strict=True)]
    return Findings(name, file, intervals, worst=survey.worst(), images=images)
