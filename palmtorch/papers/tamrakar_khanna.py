"""Tamrakar and Khanna's experiments. One PCA for each wavelet serves every number of components."""

from palmtorch.evaluation.results import Result
from palmtorch.papers import published
from palmtorch.papers.study import Study, describe, printed
from palmtorch.progress import track
from palmtorch.report import plots
from palmtorch.report.document import Cell, Plot, Rate, Section, Table

_COMPONENTS = (20, 30, 40, 50, 60, 70, 80, 90, 100, 120, 150)
_PROPOSED, _ITS_WAVELET = "compindex-pca", "db7"


def tamrakar_khanna(study: Study) -> Section:
    split = study.split("mixed-session")
    study.method(_PROPOSED)  # Its settings are listed as they are by default.
    by_wavelet: list[list[Cell]] = []
    curves, scored = {}, dict[str, Result]()
    for wavelet, (components, *paper) in track(published.WAVELETS.items(), "Wavelets"):
        features = study.features(_PROPOSED, wavelet=wavelet)
        method = study.method(_PROPOSED, features, wavelet=wavelet, components=max(_COMPONENTS))
        fitted = study.evaluate(method, split)
        most = fitted.comparisons.gallery.shape[1]
        counts, rates = sorted({min(count, most) for count in _COMPONENTS}), []
        for count in counts:
            result = study.evaluate(study.variant(fitted, features, count), split)
            rates.append(result.rank1)
            if count == min(components, most):
                by_wavelet.append([wavelet, count, *_cells(result, *paper)])
                scored |= {_PROPOSED: result} if wavelet == _ITS_WAVELET else {}
        curves[wavelet] = counts, rates

    by_method: list[list[Cell]] = []
    for code, (title, *paper) in track(published.CODES.items(), "Codes"):
        if code not in scored:
            scored[code] = study.evaluate(study.method(code), split)
        by_method.append([title, *_cells(scored[code], *paper)])

    header = [*study.headings("PolyU", "Rank-1", "EER"), f"EER per palm, measured ({study.name})"]
    measured = f"Measured per comparison, except in the last column: {describe(result)}."
    tables = [
        Table(
            "Table II: the coding methods",
            ["Method", *header],
            by_method,
            f"{measured} The paper names no wavelet for its last row; ours is {_ITS_WAVELET}.",
            "tamrakar-table-2",
        ),
        Table(
            "Table III: six wavelets",
            ["Wavelet", "Components", *header],
            by_wavelet,
            "The same pairs. The paper calls its rank-1 rate GAR.",
            "tamrakar-table-3",
        ),
    ]
    pair = {published.CODES[it][0]: scored[it].per_comparison for it in (_PROPOSED, "compcode")}
    drawn = [
        Plot("tamrakar-figure-4", "Figure 4: ROC", plots.roc(pair)),
        Plot(
            "tamrakar-figure-6",
            "Figure 6: accuracy against components",
            plots.shares(curves, "Principal components", "Rank-1"),
        ),
        Plot("tamrakar-figure-5", "Figure 5: score distributions", plots.distributions(pair)),
    ]
    text = "The paper enrolled half of each session of PolyU, and probed with the other halves."
    return Section("Tamrakar and Khanna", text, tables=tables, plots=drawn)


def _cells(result: Result, rank1: str, eer: str) -> list[Cell]:
    eers = Rate(result.eer), Rate(result.per_palm.eer)
    return [printed(rank1), Rate(result.rank1), printed(eer), *eers]
