"""A database read once, from which any protocol's pairs can be scored."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from palmtorch.data.protocols import Indexes, Split, split_database
from palmtorch.errors import InputError
from palmtorch.evaluation.comparisons import Comparisons
from palmtorch.evaluation.experiment import Experiment
from palmtorch.evaluation.matching import tally_all
from palmtorch.evaluation.pairing import Pairing
from palmtorch.evaluation.report.document import Rate
from palmtorch.evaluation.report.findings import misses
from palmtorch.evaluation.results import Metrics
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.evaluation.team import Team
from palmtorch.methods import Method, create_method
from palmtorch.methods.projected import ProjectedMethod


@dataclass(frozen=True)
class Trial:
    """A protocol's usable images, as rows of the bench's ROIs. The gallery is also fitted on."""

    protocol: str
    gallery: Indexes
    probes: Indexes


class Bench:
    """Holds the ROIs of an experiment on all pairs, and what its tables will need to say.

    Attributes:
        rois: (N, 128, 128) uint8, of the usable images.
        labels: (N,) their palm numbers.
        settings: Those of each method that was made, by its title.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.database, self.device = experiment.database, experiment.device
        watch = Stopwatch(self.device)
        with watch.stage("read"):
            acquired = experiment.acquired(experiment.split.gallery)
        self.reading_seconds = watch.seconds["read"]
        self.rois, self._samples = acquired.rois, acquired.samples
        self.labels = self.database.labels[acquired.samples]
        self.notes: list[str] = []
        self.settings: dict[str, dict[str, object]] = {}

    def trial(self, protocol: str) -> Trial:
        """A protocol that needs sessions gives way to first-n where there are none."""
        if protocol != "ktu" and len(self.database.sessions) < 2:
            self.notes.append(f"There are no two sessions, so first-n stands in for {protocol}")
            protocol = "first-n"
        split: Split = split_database(self.database, protocol)
        self.notes += [f"{protocol}: {note}" for note in split.notes]
        sides = (np.flatnonzero(np.isin(self._samples, it)) for it in (split.gallery, split.probes))
        trial = Trial(protocol, *sides)
        if len(np.unique(self.labels[trial.gallery])) < 2 or not len(self.enrolled(trial).probes):
            raise InputError(f"Under {protocol}, too few images are usable.")
        return trial

    def enrolled(self, trial: Trial) -> Trial:
        """Without the probes of palms that are not in the gallery."""
        known = np.isin(self.labels[trial.probes], self.labels[trial.gallery])
        return replace(trial, probes=trial.probes[known])

    def describe(self, trial: Trial) -> str:
        pairing = self._pairing(trial)
        return (
            f"{trial.protocol}, {len(pairing.palms):,} palms enrolled, {pairing.genuine_pairs:,} "
            f"genuine and {pairing.impostor_pairs:,} impostor pairs"
        )

    def method(self, name: str, **settings: object) -> Method:
        method = create_method(name, self.device, **settings)
        self.settings.setdefault(name, method.settings.model_dump(mode="json"))
        return method

    def projected(self, name: str, **settings: object) -> ProjectedMethod:
        method = self.method(name, **settings)
        assert isinstance(method, ProjectedMethod)
        return method

    def rows(self, everything: Tensor, rows: Indexes) -> Tensor:
        return everything[torch.as_tensor(rows, device=everything.device)]

    def fit(self, method: ProjectedMethod, features: Tensor, trial: Trial) -> Tensor:
        """(N, D) features -> (N, K) templates, fitted on the gallery. Other rows are zero."""
        palms = torch.as_tensor(self.labels[trial.gallery])
        method.check_fit(len(palms), len(palms.unique()))
        gallery = method.fit_features(self.rows(features, trial.gallery), palms)
        templates = gallery.new_zeros(len(features), gallery.shape[1])
        templates[trial.gallery] = gallery
        templates[trial.probes] = method.project(self.rows(features, trial.probes))
        return templates

    def score(self, method: Method, templates: Tensor, trial: Trial) -> Metrics:
        """The metrics of (N, ...) templates."""
        comparisons = self.comparisons(method, templates, trial)
        tally, _ = tally_all(comparisons, Team(self.device), Stopwatch(self.device), None)
        return Metrics.of(tally)

    def rank1(self, method: Method, templates: Tensor, trial: Trial) -> float:
        """As `score` would give it, without the sorting that the other rates need."""
        comparisons = self.comparisons(method, templates, self.enrolled(trial))
        pairing = comparisons.pairing
        missed = sum(
            int(misses(pairing, rows, pairing.best_per_palm(rows, tile)).sum())
            for rows, tile in comparisons.tiles()
        )
        return 1 - missed / len(pairing.probes)

    def comparisons(self, method: Method, templates: Tensor, trial: Trial) -> Comparisons:
        sides = (self.rows(templates, rows) for rows in (trial.gallery, trial.probes))
        return Comparisons(method, self._pairing(trial), *sides)

    def _pairing(self, trial: Trial) -> Pairing:
        return Pairing(self.labels, trial.gallery, trial.probes, False, self.device)


def printed(percentage: str) -> Rate:
    """A rate as a paper gives it."""
    return Rate(float(f"{percentage}e-2"), printed=f"{percentage}%")


def beside(figure: str, theirs: str, ours: str) -> list[str]:
    """The headings of a paper's figure and the measured one, each with its database."""
    return [f"{figure}, paper ({theirs})", f"{figure}, measured ({ours})"]
