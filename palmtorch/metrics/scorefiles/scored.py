"""Anyone's scores, as distances with our metrics."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.metrics.findings import Findings, survey_pairs
from palmtorch.metrics.rates import ErrorRates
from palmtorch.metrics.searches import SearchRates, SearchTally
from palmtorch.metrics.summary import Metrics

if TYPE_CHECKING:
    from palmtorch.metrics.scorefiles.forms import Identities, ScoreKind

_NEAR_CHANCE = 0.35  # With an EER above this either way, the scores do not show their direction.


@dataclass(frozen=True, repr=False, eq=False)
class ScoreFile(Metrics):
    """`distances` is (N,) float64. Similarities are negated, and so are the thresholds."""

    files: list[Path]
    form: str
    kind: ScoreKind
    distances: Tensor
    identities: Identities | None

    @property
    def sign(self) -> int:
        return 1 if self.kind == "distance" else -1

    def _survey(self) -> Findings:
        if not (who := self.identities):
            return Findings()
        labels, probes, references = map(torch.as_tensor, (who.labels, who.probes, who.references))
        pairs = probes, references, self.distances
        return survey_pairs(self.per_comparison, self.searches, labels, pairs, who.images)

    def to_json(self) -> dict[str, Any]:
        files = [file.name for file in self.files]
        return super().to_json() | {"files": files, "form": self.form, "kind": self.kind}


def read_scores(
    file: str | PathLike[str],
    impostor_file: str | PathLike[str] | None = None,
    *,
    kind: ScoreKind | None = None,
) -> ScoreFile:
    """Read one table of scores, or a file of genuine scores and a file of impostor scores.

    Without a `kind`, the direction in which genuine pairs clearly lie is taken, and noted.
    """
    from palmtorch.metrics.scorefiles.forms import read_lists, read_table

    if kind not in (None, "distance", "similarity"):
        raise InputError(f"A score is a distance or a similarity, not {kind!r}.")
    files = [Path(each) for each in (file, impostor_file) if each is not None]
    table = read_table(*files) if len(files) == 1 else read_lists(*files)
    scores, genuine, who = table.scores, table.genuine, table.identities
    if not (scored := ~np.isnan(scores)).all():
        scores, genuine = scores[scored], genuine[scored]
        who = who and who._replace(probes=who.probes[scored], references=who.references[scored])
    if genuine.all() or not genuine.any():
        raise InputError(f"{files[0]}: it has no {'impostor' if genuine.any() else 'genuine'} pair")

    stated = kind or table.kind
    kind = stated or _likelier_kind(scores, genuine)
    if kind == "similarity":
        np.negative(scores, out=scores)
    rates = ErrorRates.of(torch.from_numpy(scores[genuine]), torch.from_numpy(scores[~genuine]))
    notes = table.notes + _doubts(files[0], rates, kind, bool(stated), has_palms=bool(who))
    searches = _searches(scores, who) if who and who.names_probes else None
    name = files[0].stem.removesuffix("-genuine").removesuffix("-bob")
    distances = torch.from_numpy(scores)
    return ScoreFile(name, name, rates, searches, notes, files, table.form, kind, distances, who)


def _likelier_kind(scores: np.ndarray, genuine: np.ndarray) -> ScoreKind:
    middle, different = np.median(scores[genuine]), scores[~genuine]
    return "distance" if (different > middle).sum() > (different < middle).sum() else "similarity"


def _doubts(
    file: Path, rates: ErrorRates, kind: ScoreKind, is_stated: bool, has_palms: bool
) -> list[str]:
    if is_stated:
        warning = f"{file.name}: the EER is worse than chance. Is a score really a {kind}?"
        return [warning] if rates.eer > 0.5 else []
    # Exchanged classes look just like the other direction, except for their sizes.
    if not has_palms and len(rates.genuine) > len(rates.impostor):
        cause = "it has more genuine than impostor scores, as if exchanged"
    elif rates.eer > _NEAR_CHANCE:
        cause = "genuine and impostor scores overlap too much"
    else:
        side = "lower" if kind == "distance" else "higher"
        return [f"{file.name}: each score is taken for a {kind}, as genuine pairs score {side}"]
    raise InputError(
        f"{file}: cannot tell which way the scores run, since {cause}. Give --kind distance "
        "if lower is more alike, or --kind similarity if higher is."
    )


def _searches(distances: np.ndarray, who: Identities) -> SearchRates | None:
    """From each probe's best distance to each palm, if it has one for them all."""
    probes, rows = _renumbered(who.probes)
    palms, columns = _renumbered(who.labels.astype(np.int32)[who.references])
    if len(palms) < 2 or len(probes) * len(palms) > len(distances):
        return None
    best = np.full((len(probes), len(palms) + 1), np.inf)
    np.minimum.at(best.reshape(-1), rows * best.shape[1] + columns, distances)
    if np.isinf(best[:, :-1]).any():
        return None
    tally = SearchTally(who.labels[probes], palms, torch.device("cpu"), torch.float64)
    tally.add(slice(None), torch.from_numpy(best))
    return tally.rates()


def _renumbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, without sorting or widening the (N,) small whole numbers."""
    occurs = np.zeros(values.max() + 1, bool)
    occurs[values] = True
    return np.flatnonzero(occurs), (occurs.cumsum(dtype=np.int32) - 1)[values]
