"""Ekinci and Aykut's experiments. One set of Gabor features serves them all."""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from torch import Tensor

from palmtorch.evaluation.report import plots
from palmtorch.evaluation.report.document import Cell, Plot, Rate, Section, Table
from palmtorch.evaluation.reproduce import published
from palmtorch.evaluation.reproduce.bench import Bench, Trial, beside, printed
from palmtorch.evaluation.results import Metrics
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.methods.projected import ProjectedMethod

_GAR = "GAR at FAR 1e-6"
_DISTANCES = ("weighted", "euclidean", "manhattan", "cosine")


class EkinciAykut:
    def __init__(self, bench: Bench, name: str) -> None:
        """`name` is what the tables call the database."""
        self._bench, self._name = bench, name
        self._watch = Stopwatch(bench.device)

    @cached_property
    def _features(self) -> Tensor:
        with self._watch.stage("encode"):
            return self._bench.projected("gabor-kfd").features(self._bench.rois)

    def _fitted(
        self, solver: str, trial: Trial, samples: int = 4
    ) -> tuple[ProjectedMethod, Tensor]:
        """The principal components number as many as the paper kept with so many samples."""
        _, features = published.RECOGNITION[samples][solver]
        settings = {"components": features} if "PCA" in solver else {}
        method = self._bench.projected(f"gabor-{solver.lower()}", **settings)
        return method, self._bench.fit(method, self._features, trial)

    def on_ktu(self) -> Section:
        bench, trial = self._bench, self._bench.trial("ktu")
        fitted = {solver: self._fitted(solver, trial) for solver in published.KTU_VERIFICATION}
        scored = {solver: bench.score(*each, trial) for solver, each in fitted.items()}
        kfd, registered = scored["KFD"], bench.score(*fitted["KFD"], bench.enrolled(trial))
        far = {"FAR, registered only": registered, "FAR, with unregistered": kfd}
        drawn = [
            Plot("ekinci-figure-5", "Figure 5: CMC of KFD", plots.cmc({"KFD": kfd.cmc})),
            Plot(
                "ekinci-figure-6",
                "Figure 6: FAR and FRR of KFD",
                plots.far_frr({name: it.per_comparison for name, it in far.items()}),
            ),
            Plot("ekinci-figure-7", "Figure 7: ROC", _roc(scored)),
        ]
        tables = [
            self._table_1(trial, fitted),
            self._table_2(trial, fitted["KFD"][1]),
            self._ranks(kfd),
            self._table_3(trial, scored),
        ]
        text = (
            "The paper enrolled 153 of the 337 people in its KTU database, and used the others as "
            "impostors. The ktu protocol divides this database in the same proportion."
        )
        tables = [table for table in tables if table.rows]
        return Section("Ekinci and Aykut: a door's protocol", text, tables=tables, plots=drawn)

    def _table_1(self, trial: Trial, fitted: dict[str, tuple[ProjectedMethod, Tensor]]) -> Table:
        bench, trial = self._bench, self._bench.enrolled(trial)
        palms = bench.labels[trial.gallery]
        places = np.arange(len(palms)) - np.searchsorted(palms, palms)
        rows: list[list[Cell]] = []
        for samples, paper in published.RECOGNITION.items():
            if samples > (most := int(places.max()) + 1):
                bench.notes.append(
                    f"Ekinci and Aykut's Table 1 lacks its rows for {samples} samples, since a "
                    f"palm has at most {most} to enrol"
                )
                continue
            fewer = replace(trial, gallery=trial.gallery[places < samples])
            for solver, (rate, features) in paper.items():
                each = fitted[solver] if samples == 4 else self._fitted(solver, fewer, samples)
                measured = Rate(bench.rank1(*each, fewer))
                rows.append([samples, solver, printed(rate), measured, features, each[1].shape[1]])
        return Table(
            "Table 1: recognition by solver and samples",
            ["Samples", "Solver", *self._beside("KTU", "Rank-1", "Features")],
            rows,
            f"The same {len(trial.probes):,} probes of enrolled palms are in every row.",
            "ekinci-table-1",
        )

    def _table_2(self, trial: Trial, templates: Tensor) -> Table:
        bench, trial = self._bench, self._bench.enrolled(trial)
        rates: list[float | None] = [
            bench.rank1(bench.method("gabor-kfd", distance=distance), templates, trial)
            for distance in _DISTANCES
        ]
        points, labels = templates.cpu().numpy(), bench.labels
        classifiers = [KNeighborsClassifier(3), KNeighborsClassifier(5)]
        for classifier in classifiers + [SVC(kernel=it) for it in ("linear", "poly", "rbf")]:
            if getattr(classifier, "n_neighbors", 0) > len(trial.gallery):
                rates.append(None)
                continue
            with warnings.catch_warnings():  # Many palms of few images look like a regression.
                warnings.filterwarnings("ignore", "The number of unique classes")
                classifier.fit(points[trial.gallery], labels[trial.gallery])
                rates.append(float(classifier.score(points[trial.probes], labels[trial.probes])))
        paper = published.CLASSIFIERS.items()
        return Table(
            "Table 2: classifiers on the KFD features",
            ["Classifier", *self._beside("KTU", "Rank-1")],
            [
                [name, printed(it), Rate(rate)]
                for (name, it), rate in zip(paper, rates, strict=True)
            ],
            "k-NN and the SVMs are scikit-learn's, with its default settings.",
            "ekinci-table-2",
        )

    def _ranks(self, kfd: Metrics) -> Table:
        ranks = published.RANKS.items()
        return Table(
            "Figure 5: the ranks of KFD",
            ["Rank", *self._beside("KTU", "Found")],
            [[rank, printed(rate), Rate(float(kfd.cmc[:rank][-1]))] for rank, rate in ranks],
            "The points of the CMC that the paper's text gives.",
            "ekinci-ranks",
        )

    def _table_3(self, trial: Trial, scored: dict[str, Metrics]) -> Table:
        return Table(
            "Table 3: verification, with unregistered people",
            ["Solver", *self._beside("KTU", _GAR, "EER")],
            [
                [solver, printed(gar), _gar(scored[solver]), printed(eer), Rate(scored[solver].eer)]
                for solver, (gar, eer) in published.KTU_VERIFICATION.items()
            ],
            f"Measured per comparison: {self._bench.describe(trial)}.",
            "ekinci-table-3",
        )

    def on_polyu(self) -> Section:
        bench, trial = self._bench, self._bench.trial("cross-session")
        fitted = {solver: self._fitted(solver, trial) for solver in published.POLYU}
        scored = {solver: bench.score(*each, trial) for solver, each in fitted.items()}
        rows: list[list[Cell]] = []
        for solver, (rank1, gar, eer) in published.POLYU.items():
            it = scored[solver]
            rows.append(
                [
                    solver,
                    printed(rank1),
                    Rate(it.rank1),
                    printed(gar),
                    _gar(it),
                    printed(eer),
                    Rate(it.eer),
                ]
            )
        table = Table(
            "Table 4: recognition and verification",
            ["Solver", *self._beside("PolyU-II", "Rank-1", _GAR, "EER")],
            rows,
            f"Measured per comparison: {bench.describe(trial)}.",
            "ekinci-table-4",
        )
        errors = plots.far_frr({"FAR": scored["KFD"].per_comparison})
        drawn = [
            Plot("ekinci-figure-8a", "Figure 8a: FAR and FRR of KFD", errors),
            Plot("ekinci-figure-8b", "Figure 8b: ROC", _roc(scored)),
        ]
        text = "The paper enrolled the first session of PolyU-II, and probed with the second."
        tables = [table, self._times(trial, *fitted["KFD"])]
        return Section("Ekinci and Aykut: across sessions", text, tables=tables, plots=drawn)

    def _times(self, trial: Trial, kfd: ProjectedMethod, templates: Tensor) -> Table:
        bench, watch = self._bench, Stopwatch(self._bench.device)
        features = bench.rows(self._features, trial.probes)
        with watch.stage("encode"):
            kfd.project(features)
        with watch.stage("match"):
            for _ in bench.comparisons(kfd, templates, trial).tiles():
                pass
        each = [
            bench.reading_seconds / len(bench.database),
            self._watch.seconds["encode"] / len(bench.rois),
            *(watch.seconds[stage] / len(trial.probes) for stage in ("encode", "match")),
        ]
        stages = zip(published.MILLISECONDS.items(), each, strict=True)
        return Table(
            "Time per stage",
            ["Stage", *self._beside("KTU", "Milliseconds")],
            [[stage, paper, float(f"{1000 * seconds:.2g}")] for (stage, paper), seconds in stages],
            "The paper timed one verification. Ours are means for one image, in batches on "
            f"{bench.device.type}. Our preprocessing includes decoding, and cuts only whole hands. "
            f"Our matching is against all {len(trial.gallery):,} templates.",
            "ekinci-times",
        )

    def _beside(self, theirs: str, *figures: str) -> list[str]:
        return [heading for figure in figures for heading in beside(figure, theirs, self._name)]


def _gar(metrics: Metrics) -> Rate:
    fnmr = metrics.fnmr_at_fmr["1e-6"]
    return Rate(None if fnmr is None else 1 - fnmr)


def _roc(scored: dict[str, Metrics]) -> Figure:
    return plots.roc({name: metrics.per_comparison for name, metrics in scored.items()})
