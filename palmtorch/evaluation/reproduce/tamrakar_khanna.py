"""Tamrakar and Khanna's experiments. One PCA for each wavelet serves every number of components."""

from palmtorch.evaluation.report import plots
from palmtorch.evaluation.report.document import Cell, Plot, Rate, Section, Table
from palmtorch.evaluation.reproduce import published
from palmtorch.evaluation.reproduce.bench import Bench, beside, printed
from palmtorch.evaluation.results import Metrics
from palmtorch.progress import track

_COMPONENTS = (20, 30, 40, 50, 60, 70, 80, 90, 100, 120, 150)
_PROPOSED, _ITS_WAVELET = "compindex-pca", "db7"


def tamrakar_khanna(bench: Bench, name: str) -> Section:
    """`name` is what the tables call the database."""
    trial = bench.trial("mixed-session")
    bench.method(_PROPOSED)  # Its settings are listed as they are by default.
    by_wavelet: list[list[Cell]] = []
    curves, scored = {}, {}
    for wavelet, (components, *paper) in track(published.WAVELETS.items(), "Wavelets"):
        method = bench.projected(_PROPOSED, wavelet=wavelet, components=max(_COMPONENTS))
        templates = bench.fit(method, method.features(bench.rois), trial)
        counts = sorted({min(count, templates.shape[1]) for count in _COMPONENTS})
        curves[wavelet] = counts, [bench.rank1(method, templates[:, :n], trial) for n in counts]
        metrics = bench.score(method, templates[:, :components], trial)
        by_wavelet.append([wavelet, min(components, counts[-1]), *_cells(metrics, *paper)])
        if wavelet == _ITS_WAVELET:
            scored[_PROPOSED] = metrics

    by_method: list[list[Cell]] = []
    for code, (title, *paper) in track(published.CODES.items(), "Codes"):
        if code not in scored:
            coder = bench.method(code)
            scored[code] = bench.score(coder, coder.encode(bench.rois), trial)
        by_method.append([title, *_cells(scored[code], *paper)])

    header = [*beside("Rank-1", "PolyU", name), *beside("EER", "PolyU", name)]
    header.append(f"EER per palm, measured ({name})")
    measured = f"Measured per comparison, except in the last column: {bench.describe(trial)}."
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


def _cells(metrics: Metrics, rank1: str, eer: str) -> list[Cell]:
    eers = Rate(metrics.eer), Rate(metrics.per_palm.eer)
    return [printed(rank1), Rate(metrics.rank1), printed(eer), *eers]
