"""Ekinci and Aykut's experiments. One set of Gabor features serves them all."""

import warnings
from dataclasses import replace
from itertools import chain

import numpy as np
from matplotlib.figure import Figure
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from palmtorch.data.protocols import Split
from palmtorch.evaluation.results import Result
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.papers import published
from palmtorch.papers.study import Study, describe, printed
from palmtorch.report import plots
from palmtorch.report.document import Cell, Plot, Rate, Section, Table

_GAR = "GAR at FAR 1e-6"
_TIMED = 500  # images
_DISTANCES = ("weighted", "euclidean", "manhattan", "cosine")


class EkinciAykut:
    def __init__(self, study: Study) -> None:
        self._study, self._features = study, study.features("gabor-kfd")

    def _evaluate(self, solver: str, split: Split, samples: int = 4) -> Result:
        """The principal components number as many as the paper kept with so many samples."""
        _, components = published.RECOGNITION[samples][solver]
        settings = {"components": components} if "PCA" in solver else {}
        method = self._study.method(f"gabor-{solver.lower()}", self._features, **settings)
        return self._study.evaluate(method, split)

    def on_ktu(self) -> Section:
        split, labels = self._study.split("ktu"), self._study.database.labels
        scored = {solver: self._evaluate(solver, split) for solver in published.KTU_VERIFICATION}
        is_registered = np.isin(labels[split.probes], labels[split.gallery])
        split = replace(split, probes=split.probes[is_registered])
        kfd, registered = scored["KFD"], self._evaluate("KFD", split)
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
            self._table_1(split, scored),
            self._table_2(split, registered),
            self._ranks(kfd),
            self._table_3(scored),
        ]
        text = (
            "The paper enrolled 153 of the 337 people in its KTU database, and used the others as "
            "impostors. The ktu protocol divides this database in the same proportion."
        )
        tables = [table for table in tables if table.rows]
        return Section("Ekinci and Aykut: a door's protocol", text, tables=tables, plots=drawn)

    def _table_1(self, split: Split, with_four: dict[str, Result]) -> Table:
        palms = self._study.database.labels[split.gallery]
        places = np.arange(len(palms)) - np.searchsorted(palms, palms)
        rows: list[list[Cell]] = []
        for samples, paper in published.RECOGNITION.items():
            if samples > (most := int(places.max()) + 1):
                self._study.notes.append(
                    f"Ekinci and Aykut's Table 1 lacks its rows for {samples} samples, since a "
                    f"palm has at most {most} to enrol"
                )
                continue
            enrolled = split.gallery[places < samples]
            fewer = replace(split, fit=enrolled, gallery=enrolled)
            for solver, (rate, features) in paper.items():
                it = with_four[solver] if samples == 4 else self._evaluate(solver, fewer, samples)
                ours = it.comparisons.gallery.shape[1]
                rows.append([samples, solver, printed(rate), Rate(it.rank1), features, ours])
        return Table(
            "Table 1: recognition by solver and samples",
            ["Samples", "Solver", *self._study.headings("KTU", "Rank-1", "Features")],
            rows,
            f"The same {len(split.probes):,} probes of enrolled palms are in every row.",
            "ekinci-table-1",
        )

    def _table_2(self, split: Split, kfd: Result) -> Table:
        study, pairing = self._study, kfd.comparisons.pairing
        variants = (study.variant(kfd, self._features, distance=it) for it in _DISTANCES)
        rates: list[float | None] = [study.evaluate(method, split).rank1 for method in variants]
        enrolled = kfd.comparisons.gallery.cpu().numpy(), pairing.labels[pairing.gallery]
        probed = kfd.comparisons.probes.cpu().numpy(), pairing.labels[pairing.probes]
        classifiers = [KNeighborsClassifier(3), KNeighborsClassifier(5)]
        for classifier in classifiers + [SVC(kernel=it) for it in ("linear", "poly", "rbf")]:
            if getattr(classifier, "n_neighbors", 0) > len(pairing.gallery):
                rates.append(None)
                continue
            with warnings.catch_warnings():  # Many palms of few images look like a regression.
                warnings.filterwarnings("ignore", "The number of unique classes")
                rates.append(float(classifier.fit(*enrolled).score(*probed)))
        paper = published.CLASSIFIERS.items()
        return Table(
            "Table 2: classifiers on the KFD features",
            ["Classifier", *self._study.headings("KTU", "Rank-1")],
            [
                [name, printed(it), Rate(rate)]
                for (name, it), rate in zip(paper, rates, strict=True)
            ],
            "k-NN and the SVMs are scikit-learn's, with its default settings.",
            "ekinci-table-2",
        )

    def _ranks(self, kfd: Result) -> Table:
        ranks = published.RANKS.items()
        return Table(
            "Figure 5: the ranks of KFD",
            ["Rank", *self._study.headings("KTU", "Found")],
            [[rank, printed(rate), Rate(float(kfd.cmc[:rank][-1]))] for rank, rate in ranks],
            "The points of the CMC that the paper's text gives.",
            "ekinci-ranks",
        )

    def _table_3(self, scored: dict[str, Result]) -> Table:
        return Table(
            "Table 3: verification, with unregistered people",
            ["Solver", *self._study.headings("KTU", _GAR, "EER")],
            [
                [solver, printed(gar), _gar(scored[solver]), printed(eer), Rate(scored[solver].eer)]
                for solver, (gar, eer) in published.KTU_VERIFICATION.items()
            ],
            f"Measured per comparison: {describe(scored['KFD'])}.",
            "ekinci-table-3",
        )

    def on_polyu(self) -> Section:
        split = self._study.split("cross-session")
        scored = {solver: self._evaluate(solver, split) for solver in published.POLYU}
        rows: list[list[Cell]] = []
        for solver, paper in published.POLYU.items():
            ours = Rate(scored[solver].rank1), _gar(scored[solver]), Rate(scored[solver].eer)
            rows.append([solver, *chain(*zip(map(printed, paper), ours, strict=True))])
        table = Table(
            "Table 4: recognition and verification",
            ["Solver", *self._study.headings("PolyU-II", "Rank-1", _GAR, "EER")],
            rows,
            f"Measured per comparison: {describe(scored['KFD'])}.",
            "ekinci-table-4",
        )
        errors = plots.far_frr({"FAR": scored["KFD"].per_comparison})
        drawn = [
            Plot("ekinci-figure-8a", "Figure 8a: FAR and FRR of KFD", errors),
            Plot("ekinci-figure-8b", "Figure 8b: ROC", _roc(scored)),
        ]
        text = "The paper enrolled the first session of PolyU-II, and probed with the second."
        tables = [table, self._times(scored["KFD"])]
        return Section("Ekinci and Aykut: across sessions", text, tables=tables, plots=drawn)

    def _times(self, kfd: Result) -> Table:
        experiment, method, pairing = (
            self._study.experiment,
            kfd.model.method,
            kfd.comparisons.pairing,
        )
        rois, watch = experiment.reader.read(pairing.probes[:_TIMED]).rois, Stopwatch(method.device)
        with watch.stage("roi"):
            features = self._study.method(kfd.method).features(rois)
        with watch.stage("encode"):
            method.project(features)
        each = [
            (kfd.seconds["read"] + kfd.seconds["roi"]) / len(experiment.database),
            *(watch.seconds[stage] / len(rois) for stage in ("roi", "encode")),
            kfd.seconds["match"] / len(pairing.probes),
        ]
        stages = zip(published.MILLISECONDS.items(), each, strict=True)
        return Table(
            "Time per stage",
            ["Stage", *self._study.headings("KTU", "Milliseconds")],
            [[stage, paper, float(f"{1000 * seconds:.2g}")] for (stage, paper), seconds in stages],
            "The paper timed one verification. Ours are means for one image, in batches on "
            f"{kfd.device}. Our preprocessing includes decoding, and cuts only whole hands. "
            f"Our matching is against all {len(pairing.gallery):,} templates.",
            "ekinci-times",
        )


def _gar(result: Result) -> Rate:
    fnmr = result.fnmr_at_fmr["1e-6"]
    return Rate(None if fnmr is None else 1 - fnmr)


def _roc(scored: dict[str, Result]) -> Figure:
    return plots.roc({name: result.per_comparison for name, result in scored.items()})
