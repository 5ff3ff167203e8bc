"""Anyone's scores, as distances with our metrics."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.evaluation.pairing import Pairing
from palmtorch.evaluation.rates import ErrorRates
from palmtorch.evaluation.results import Metrics
from palmtorch.evaluation.scorefiles.lists import read_list
from palmtorch.evaluation.scorefiles.tables import Identities, Kind, Listed, read_table
from palmtorch.evaluation.tally import Tally

_NEAR_CHANCE = 0.35  # With an EER above this either way, the scores do not show their direction.
_LEAST_NORMAL_FLOAT = 1 << 23


@dataclass(frozen=True)
class ScoreFile:
    """The pairs in a score file, and their error rates.

    Attributes:
        distances: (N,) float64. Similarities are negated, and so are the thresholds.
        searches: The rates per palm and of identification, if every probe meets every palm.
        found_first: With them, the (P,) palms of enrolled probes, and whether each ranks first.
    """

    method: str
    files: list[Path]
    form: str
    kind: Kind
    per_comparison: ErrorRates
    distances: Tensor
    identities: Identities | None
    searches: Metrics | None
    found_first: tuple[Tensor, Tensor] | None
    notes: list[str]

    def __repr__(self) -> str:
        return f"<ScoreFile {self.method}: {len(self.distances):,} pairs, EER {self.eer:.3g}>"

    @property
    def eer(self) -> float:
        return self.per_comparison.eer

    @property
    def sign(self) -> int:
        """Turns a distance back into the file's own score."""
        return 1 if self.kind == "distance" else -1

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "files": [file.name for file in self.files],
            "form": self.form,
            "kind": self.kind,
            **(self.searches.to_json() if self.searches else {"rank1": None}),
            "genuine_pairs": len(self.per_comparison.genuine),
            "impostor_pairs": len(self.per_comparison.impostor),
            "eer": self.eer,
            "eer_threshold": self.sign * self.per_comparison.equal_error.threshold,
            "fnmr_at_fmr": self.per_comparison.fnmr_at_fmr,
            "notes": self.notes,
        }


def read_scores(
    file: str | PathLike[str],
    impostor_file: str | PathLike[str] | None = None,
    *,
    kind: Kind | None = None,
) -> ScoreFile:
    """Read one table of scores, or a file of genuine scores and a file of impostor scores.

    Without a `kind`, the direction in which genuine pairs clearly lie is taken, and noted.
    """
    if kind not in (None, "distance", "similarity"):
        raise InputError(f"A score is a distance or a similarity, not {kind!r}.")
    files = [Path(each) for each in (file, impostor_file) if each is not None]
    listed = read_table(*files) if len(files) == 1 else _two_lists(*files)
    scores, genuine, who = listed.scores, listed.genuine, listed.identities
    if not (scored := ~np.isnan(scores)).all():
        scores, genuine = scores[scored], genuine[scored]
        who = who and who._replace(probes=who.probes[scored], references=who.references[scored])
    if genuine.all() or not genuine.any():
        raise InputError(f"{files[0]}: it has no {'impostor' if genuine.any() else 'genuine'} pair")

    notes, stated = list(listed.notes), kind or listed.kind
    kind = stated or _likelier_kind(scores, genuine)
    scores = scores if kind == "distance" else -scores
    rates = ErrorRates.of(torch.from_numpy(scores[genuine]), torch.from_numpy(scores[~genuine]))
    notes += _doubts(files[0], rates, kind, is_stated=bool(stated), has_palms=bool(who))
    searches, found_first = _searches(scores, who) if who and who.names_probes else (None, None)
    name = files[0].stem.removesuffix("-genuine").removesuffix("-bob")
    distances = torch.from_numpy(scores)
    return ScoreFile(
        name, files, listed.form, kind, rates, distances, who, searches, found_first, notes
    )


def _two_lists(genuine_file: Path, impostor_file: Path) -> Listed:
    (genuine, notes), (impostor, more) = read_list(genuine_file), read_list(impostor_file)
    if genuine_file.samefile(impostor_file):
        raise InputError(f"{genuine_file}: it is given as both the genuine and the impostor scores")
    truth = np.arange(len(genuine) + len(impostor)) < len(genuine)
    return Listed(np.concatenate([genuine, impostor]), truth, "two lists", notes + more)


def _likelier_kind(scores: np.ndarray, genuine: np.ndarray) -> Kind:
    same, different = scores[genuine], scores[~genuine]
    middle = np.median(same)
    return "distance" if (different > middle).sum() > (different < middle).sum() else "similarity"


def _doubts(
    file: Path, rates: ErrorRates, kind: Kind, is_stated: bool, has_palms: bool
) -> list[str]:
    # Exchanged classes look just like the other direction, except for their sizes.
    maybe_exchanged = not has_palms and len(rates.genuine) > len(rates.impostor)
    if not is_stated and (rates.eer > _NEAR_CHANCE or maybe_exchanged):
        cause = "genuine and impostor scores overlap too much"
        cause = (
            "it has more genuine than impostor scores, as if exchanged"
            if maybe_exchanged
            else cause
        )
        raise InputError(
            f"{file}: cannot tell which way the scores run, since {cause}. Give --kind distance "
            "if lower is more alike, or --kind similarity if higher is."
        )
    if not is_stated:
        side = "lower" if kind == "distance" else "higher"
        return [f"{file.name}: each score is taken for a {kind}, as genuine pairs score {side}"]
    if rates.eer > 0.5:
        return [f"{file.name}: the EER is worse than chance. Is a score really a {kind}?"]
    return []


def _searches(
    distances: np.ndarray, who: Identities
) -> tuple[Metrics, tuple[Tensor, Tensor]] | tuple[None, None]:
    """Tally each probe's best distance to each palm, if it has one for them all."""
    probes, rows = _renumbered(who.probes, np.argsort(who.labels, kind="stable"))
    palms, columns = _renumbered(who.labels[who.references], np.arange(len(who.palms)))
    if len(palms) < 2 or len(probes) * len(palms) > len(distances):
        return None, None
    best = np.full(len(probes) * len(palms), np.inf)
    np.minimum.at(best, rows * len(palms) + columns, distances)
    if np.isinf(best).any():
        return None, None
    # A tally is float32, which would tie close scores. Their ranks, as float32 bits, never tie.
    ranks = np.unique(best, return_inverse=True)[1] + _LEAST_NORMAL_FLOAT
    tile = torch.from_numpy(ranks.astype(np.int32).view(np.float32)).view(len(probes), -1)

    labels = np.concatenate([palms, who.labels[probes]])
    samples = np.arange(len(labels))
    pairing = Pairing(labels, samples[: len(palms)], samples[len(palms) :], False, tile.device)
    tally = Tally(pairing)
    tally.add(slice(0, len(probes)), tile)
    enrolled = torch.from_numpy(pairing.is_enrolled)
    first = torch.from_numpy(who.labels[probes])[enrolled], tally.searches[2, enrolled] == 1
    return Metrics.of(tally), first


def _renumbered(values: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of `order` that occur among the (N,) values, and each value's place among them."""
    present = order[np.bincount(values, minlength=len(order))[order] > 0]
    places = np.zeros(len(order), dtype=np.int64)
    places[present] = np.arange(len(present))
    return present, places[values]
