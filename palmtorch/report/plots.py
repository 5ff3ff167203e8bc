"""The plots of biometrics. Each takes its curves by name, and gives a figure fit for a paper."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike
from torch import Tensor

from palmtorch.metrics.rates import REJECTED, ErrorRates
from palmtorch.report.style import GENUINE, IMPOSTOR, MUTED, drawable, line_style, plot_style

_VERIFICATION = "False match rate (FMR)", "False non-match rate (FNMR)"
_OPEN_SET = "False positive identification rate (FPIR)", "False negative identification rate (FNIR)"

_WIDTH, _HEIGHT = 4.8, 3.3
_POINTS = 1600
_BINS = 80
_MOST_RANKS = 20
_LEGEND_LETTERS = 72
_PERCENT = FuncFormatter(lambda rate, _: f"{100 * rate:.8f}".rstrip("0").rstrip(".") + "%")

Named = Mapping[str, ErrorRates]


@plot_style()
def det(named: Named, open_set: bool = False) -> Figure:
    """Both errors on logarithmic axes, each reaching just past one error in all its pairs."""
    axes = _axes(*(_OPEN_SET if open_set else _VERIFICATION))
    left = _floor(len(rates.impostor) for rates in named.values())
    bottom = _floor(len(rates.genuine) for rates in named.values())
    axes.plot([max(left, bottom), 1], [max(left, bottom), 1], color=MUTED, linewidth=0.5)
    for number, (name, rates) in enumerate(named.items()):
        _, fmr, fnmr = _curve(rates)
        style = line_style(number)
        axes.plot(fmr.clip(left), fnmr.clip(bottom), label=drawable(name), clip_on=False, **style)
        if not open_set and rates.eer >= max(left, bottom):
            axes.plot(rates.eer, rates.eer, "o", color=style["color"], markersize=3.5)
    _logarithmic(axes, x=left, y=bottom)
    return _with_legend(axes)


@plot_style()
def roc(named: Named) -> Figure:
    axes = _axes(_VERIFICATION[0], "Genuine accept rate (1 − FNMR)")
    left = _floor(len(rates.impostor) for rates in named.values())
    for number, (name, rates) in enumerate(named.items()):
        _, fmr, fnmr = _curve(rates)
        start = max(np.searchsorted(fmr, 0, side="right") - 1, 0)  # The best with no false match.
        accepted = 1 - fnmr[start:]
        axes.plot(fmr[start:].clip(left), accepted, label=drawable(name), **line_style(number))
    _logarithmic(axes, x=left)
    _shares(axes)
    return _with_legend(axes)


@plot_style()
def shares(curves: Mapping[str, tuple[Sequence[int], ArrayLike]], across: str, up: str) -> Figure:
    """Rates against a count."""
    axes = _axes(across, up)
    for number, (name, (counts, rates)) in enumerate(curves.items()):
        marker = "o" if len(counts) <= 20 else None
        style = line_style(number)
        axes.plot(counts, rates, label=drawable(name), marker=marker, markersize=3, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.margins(x=0.02)
    _shares(axes)
    return _with_legend(axes)


def cmc(named: Mapping[str, Tensor]) -> Figure:
    shown = {name: curve[:_MOST_RANKS].tolist() for name, curve in named.items()}
    curves = {name: (range(1, len(curve) + 1), curve) for name, curve in shown.items()}
    return shares(curves, "Rank", "Probes whose own palm is within the rank")


@plot_style()
def far_frr(named: Named) -> Figure:
    """One FAR curve for each name, against the threshold. The FRR is that of the first."""
    axes = _axes("Distance threshold", "Error rate")
    bottom = _floor(len(rates.impostor) for rates in named.values())
    curves = {name: _curve(rates) for name, rates in named.items()}
    thresholds, _, frr = next(iter(curves.values()))
    axes.plot(thresholds, frr.clip(bottom / 10), label="FRR", **line_style(0))
    for number, (name, (thresholds, far, _)) in enumerate(curves.items(), start=1):
        axes.plot(thresholds, far.clip(bottom / 10), label=drawable(name), **line_style(number))
    _logarithmic(axes, y=bottom)
    return _with_legend(axes)


@plot_style()
def distributions(named: Named, signs: Sequence[int] | None = None) -> Figure:
    """A panel for each name. A sign of -1 shows distances as the similarities that they were."""
    columns = 1 if len(named) == 1 else 2 if len(named) in (2, 4) else 3
    rows = math.ceil(len(named) / columns)
    size = (_WIDTH, _HEIGHT + 0.3) if columns == 1 else (2 * _WIDTH, 2.4 * rows + 0.3)
    figure = Figure(size, layout="constrained")
    for place, (name, rates) in enumerate(named.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        _histograms(axes, rates, signs[place] if signs else 1)
        axes.set_title(drawable(name), fontweight="bold")
        axes.set_ylabel("Share of pairs" if place % columns == 0 else "")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _histograms(axes: Axes, rates: ErrorRates, sign: int) -> None:
    sides = {"Genuine": (rates.genuine, GENUINE), "Impostor": (rates.impostor, IMPOSTOR)}
    ends = rates.roc(_POINTS).thresholds
    ends = ends[ends < REJECTED] if ends[0] < REJECTED else ends.new_zeros(1)
    low, high = float(ends.min()), float(ends.max())
    margin = (high - low) / _BINS or abs(high) or 1
    edges = np.linspace(low - margin, high + margin, _BINS + 1)
    bottom = _floor([len(rates.impostor), len(rates.genuine)])
    for title, (scores, colour) in sides.items():
        heights = np.diff(scores.count_at_most(ends.new_tensor(edges)).tolist()) / len(scores)
        heights = heights.clip(bottom / 10)
        axes.stairs(heights, sign * edges, baseline=bottom / 10, fill=True, color=colour, alpha=0.2)
        axes.stairs(heights, sign * edges, color=colour, linewidth=1.1, label=title, baseline=None)
    threshold = sign * rates.equal_error.threshold
    axes.axvline(threshold, color=MUTED, linewidth=0.8, linestyle="--", label="EER threshold")
    axes.set_xlabel("Distance" if sign > 0 else "Similarity")
    _logarithmic(axes, y=bottom)


def _axes(across: str, up: str) -> Axes:
    axes = Figure((_WIDTH, _HEIGHT), layout="constrained").add_subplot()
    axes.set(xlabel=across, ylabel=up)
    return axes


def _with_legend(axes: Axes) -> Figure:
    """Below the axes, where it covers no curve however many there are."""
    figure, (handles, labels) = axes.figure, axes.get_legend_handles_labels()
    assert isinstance(figure, Figure)
    columns = len(labels)
    while columns > 1 and _legend_width(labels, columns) > _LEGEND_LETTERS:
        columns -= 1
    columns = math.ceil(len(labels) / math.ceil(len(labels) / columns))
    figure.set_figheight(_HEIGHT + 0.1 + 0.18 * math.ceil(len(labels) / columns))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, columnspacing=1.4)
    return figure


def _legend_width(labels: list[str], columns: int) -> int:
    """In letters. A line and its gaps take about eight."""
    return sum(8 + max(part) for part in np.array_split(list(map(len, labels)), columns))


def _curve(rates: ErrorRates) -> list[np.ndarray]:
    """Thresholds, FMR and FNMR, with the corners that a genuine score's step makes."""
    thresholds = rates.roc(_POINTS).thresholds
    thresholds = thresholds[thresholds < REJECTED]
    just_below = thresholds.nextafter(thresholds.new_full((), -math.inf))
    return [part.cpu().numpy() for part in rates.at(torch.cat([just_below, thresholds]).unique())]


def _floor(pairs: Iterable[int]) -> float:
    return 0.5 / max(*pairs, 5)


def _logarithmic(axes: Axes, x: float | None = None, y: float | None = None) -> None:
    """Make each named axis run from that rate to 100%."""
    for name, axis, lowest in (("x", axes.xaxis, x), ("y", axes.yaxis, y)):
        if lowest:
            axes.set(**{f"{name}scale": "log", f"{name}lim": (lowest, 1)})
            axis.set_major_locator(LogLocator(numticks=6 if lowest < 1e-7 and name == "x" else 12))
            axis.set_major_formatter(_PERCENT)
            axis.set_minor_locator(NullLocator())


def _shares(axes: Axes) -> None:
    lowest = min(axes.dataLim.ymin, 0.999)
    margin = (1 - lowest) / 30
    axes.set_ylim(max(lowest - margin, 0), 1 + margin)
    axes.yaxis.set_major_formatter(_PERCENT)
