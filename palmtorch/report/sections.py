"""The sections of a report that give rates, curves and the worst pairs."""

from collections.abc import Callable, Mapping, Sequence

from palmtorch.metrics.confidence import FEWEST_ERRING_PALMS, FMRS, LEVEL, REPLICATES, Interval
from palmtorch.metrics.rates import ErrorRates
from palmtorch.metrics.searches import FPIRS
from palmtorch.metrics.summary import Metrics
from palmtorch.report import plots
from palmtorch.report.document import Cell, Picture, Plot, Rate, Score, Section, Table

_RANKS = (5, 10)
_RATES_HEADER = (
    "Method",
    "EER",
    *(f"FNMR at FMR {fmr}" for fmr in FMRS),
    "Genuine pairs",
    "Impostor pairs",
)
_DET_CAPTION = "Lower is better. A dot marks the EER, and zero lies on the axis."
_FEW_ERRORS = (
    f"† Fewer than {FEWEST_ERRING_PALMS} palms were falsely rejected, too few to resample. "
    "The interval is widened to the share of palms that could fail with none among this many."
)


def rates_tables(found: Mapping[str, Metrics]) -> list[Table]:
    per_comparison = Table(
        "Per comparison",
        (*_RATES_HEADER, "EER threshold"),
        [
            [
                *_rates(name, it.per_comparison, it.findings.intervals),
                Score(it.sign * it.per_comparison.equal_error.threshold),
            ]
            for name, it in found.items()
        ],
        "Every probe against every template. This is what most papers report.",
        "per-comparison",
    )
    per_palm = Table(
        "Per palm",
        _RATES_HEADER,
        [
            _rates(name, it.searches.per_palm, it.findings.per_palm_intervals)
            for name, it in found.items()
            if it.searches
        ],
        "Every probe against every palm, by the best of its templates. This is what a door sees.",
        "per-palm",
    )
    return [table for table in (per_comparison, per_palm) if table.rows]


def _rates(name: str, rates: ErrorRates, intervals: Mapping[str, Interval]) -> list[Cell]:
    fnmrs = [Rate(rates.fnmr_at_fmr[fmr], intervals.get(fmr)) for fmr in FMRS]
    eer = Rate(rates.eer, intervals.get("eer"))
    return [name, eer, *fnmrs, len(rates.genuine), len(rates.impostor)]


def verification(found: Mapping[str, Metrics]) -> Section:
    tables, named = rates_tables(found), {name: it.per_comparison for name, it in found.items()}
    per_palm = {name: it.searches.per_palm for name, it in found.items() if it.searches}
    drawn = [
        Plot("det", "DET, per comparison", plots.det(named), _DET_CAPTION),
        Plot("roc", "ROC, per comparison", plots.roc(named), "Higher is better."),
    ]
    if per_palm:
        drawn.append(Plot("det-per-palm", "DET, per palm", plots.det(per_palm), _DET_CAPTION))
        drawn.append(
            Plot("roc-per-palm", "ROC, per palm", plots.roc(per_palm), "Higher is better.")
        )
    spread = plots.distributions(named, [it.sign for it in found.values()])
    caption = "Per comparison. The scale is logarithmic, since the errors lie in the tails."
    drawn.append(Plot("distributions", "Score distributions", spread, caption))
    text = "Is this the palm that it claims to be? "
    if any(it.findings.intervals for it in found.values()):
        text += (
            f"Under a rate is its {LEVEL:.0%} confidence interval, from {REPLICATES:,} resamplings "
            "of the palms. "
        )
    if not all(it.findings.intervals for it in found.values()):
        text += "Scores that name no palms get no confidence interval. "
    return Section(
        "Verification", text.strip(), notes=footnotes(tables), tables=tables, plots=drawn
    )


def identification_table(found: Mapping[str, Metrics]) -> Table:
    rows: list[list[Cell]] = []
    for name, it in found.items():
        if searches := it.searches:
            ranks = (float(searches.cmc[:rank][-1]) for rank in _RANKS)
            rates = map(Rate, (*ranks, *searches.fnir_at_fpir.values()))
            rank1 = Rate(searches.rank1, it.findings.intervals.get("rank1"))
            rows.append([name, rank1, *rates, searches.strangers])
    ranks_header = (f"Rank-{rank}" for rank in (1, *_RANKS))
    return Table(
        "Searching all the palms",
        [
            "Method",
            *ranks_header,
            *(f"FNIR at FPIR {fpir * 100:g}%" for fpir in FPIRS.values()),
            "Strangers",
        ],
        rows,
        "Ranks count palms, not templates, and only probes whose palm is enrolled. FNIR is the "
        "share of those not found first within the threshold, and FPIR the share of strangers "
        "who find someone.",
        "identification",
    )


def identification(found: Mapping[str, Metrics]) -> Section:
    searches = {name: it.searches for name, it in found.items() if it.searches}
    if not searches:
        return Section("Identification", "It needs a score for each named probe against each palm.")
    cmc = plots.cmc({name: it.cmc for name, it in searches.items()})
    open_set = plots.det({name: it.open_set for name, it in searches.items()}, open_set=True)
    drawn = [
        Plot("cmc", "CMC, closed set", cmc, "Higher is better."),
        Plot("open-set", "DET, open set", open_set, "Lower is better."),
    ]
    tables = [identification_table(found)]
    text = "Whose palm is this, if anyone's?"
    return Section("Identification", text, notes=footnotes(tables), tables=tables, plots=drawn)


def footnotes(tables: Sequence[Table]) -> list[str]:
    """What the marks in these tables mean."""
    rates = [cell for it in tables for row in it.rows for cell in row if isinstance(cell, Rate)]
    notes = [_FEW_ERRORS] * any("†" in rate.bounds for rate in rates)
    if any(rate.value is None for rate in rates):
        notes.append("A dash marks a rate that needs more impostors than there are.")
    return notes


def worst_pairs(
    found: Mapping[str, Metrics],
    stems: Mapping[str, str],
    pictures: Mapping[str, Callable[[int], Picture]],
) -> Section:
    tables = []
    for label, it in found.items():
        picture, images = pictures.get(label), it.findings.images
        for kind, pairs in it.findings.worst.items():
            header = ["Probe", "Probe's palm", "Template", "Template's palm"]
            header += ["Probe's ROI", "Template's ROI"] * bool(picture)
            rows: list[list[Cell]] = [
                [
                    *images[probe],
                    *images[reference],
                    *((picture(probe), picture(reference)) if picture else ()),
                    Score(it.sign * distance),
                ]
                for probe, reference, distance in pairs
            ]
            header.append("Distance" if it.sign > 0 else "Similarity")
            title = f"{label}: the {'least' if kind == 'genuine' else 'most'} alike {kind} pairs"
            name = f"worst-{kind}-{stems[label]}"
            tables.append(Table(title, header, rows, name=name, folded=label != next(iter(found))))
    if not tables:
        return Section("Worst pairs", "These scores do not name their pairs.")
    text = "Mislabelled and badly cut images show up here. The same palms are listed only once."
    if pictures:
        text += " The pictures are biometric data: mind who gets this file."
    return Section("Worst pairs", text, tables=tables)
