"""A report on one or more results: a page to pass around, with its plots, tables and scores."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from os import PathLike
from pathlib import Path

import cv2

from palmtorch.data.images import read_grey
from palmtorch.errors import InputError
from palmtorch.evaluation.confidence import FMRS
from palmtorch.evaluation.report import provenance, sections
from palmtorch.evaluation.report.document import Document, Picture
from palmtorch.evaluation.report.findings import Findings, findings_of
from palmtorch.evaluation.report.folder import PAGE, ReportFolder
from palmtorch.evaluation.report.writing import write_document
from palmtorch.evaluation.results import Result
from palmtorch.evaluation.scorefiles.export import check_export, export_scores
from palmtorch.evaluation.scorefiles.scored import ScoreFile
from palmtorch.evaluation.team import Team
from palmtorch.percent import percent
from palmtorch.roi import extract

Reportable = Result | ScoreFile
Results = Reportable | Iterable[Reportable] | Mapping[str, Reportable]


def write_report(
    results: Results,
    folder: str | PathLike[str] | ReportFolder,
    *,
    pictures: bool = False,
    scores: str | Collection[str] = (),
    overwrite: bool = False,
    command: str | None = None,
) -> Path:
    """Write `report.html`, `results.json`, `plots/` and `tables/`, and return the page's path.

    Under torchrun, only the first process writes.

    Args:
        results: What `evaluate` or `read_scores` gave: one, several, or a dict that names them.
        folder: It is created if need be. Other files in it are left alone.
        pictures: Show the ROIs of the worst pairs. They are biometric data.
        scores: Also export each `Result`'s scores into `scores/`, for `pyeer`, `bob` or both.
        overwrite: Replace an earlier report in the folder.
        command: What to show as the way to repeat the run.
    """
    named = named_results(results)
    runs = {name: it for name, it in named.items() if isinstance(it, Result)}
    device = next((run.device for run in runs.values()), "cpu")
    page = Path(folder.path if isinstance(folder, ReportFolder) else folder) / PAGE
    if Team.join(device).rank > 0:
        return page
    folder = folder if isinstance(folder, ReportFolder) else ReportFolder(folder, overwrite)
    formats = [scores] if isinstance(scores, str) else scores
    pairs = [run.genuine_pairs + run.impostor_pairs for run in runs.values()]
    for run in runs.values():
        check_export(formats, run.source.database, pairs, folder.path)

    found = [findings_of(result, name) for name, result in named.items()]
    stems = _distinct(re.sub(r"[^\w+=]+", "-", name.lower())[:50].strip("-") for name in named)
    versions = provenance.environment(device)
    drawers = [_drawer(runs[name]) if pictures and name in runs else None for name in named]
    parts = [
        provenance.data_section(named),
        sections.verification(found),
        sections.identification(found),
        sections.worst_pairs(found, stems, drawers),
    ]
    if runs:
        failures = list(dict.fromkeys(each for run in runs.values() for each in run.failures))
        parts.append(provenance.failures_section(failures, provenance.rejections_table(runs, FMRS)))
    settings = provenance.settings_table({name: run.settings for name, run in runs.items()})
    parts.append(
        provenance.repeat_section(versions, command, settings, provenance.seconds_table(runs))
    )
    document = Document("Palmprint evaluation", _subtitle(named), parts, _headlines(found))
    summaries = [{"name": it.name, **named[it.name].to_json(), **it.to_json()} for it in found]

    with folder.draft() as draft:
        summary = {"results": summaries, "command": command, "environment": versions}
        write_document(document, summary, draft)
        for name, stem in zip(named, stems, strict=True):
            if formats and name in runs:
                (draft / "scores").mkdir(exist_ok=True)
                export_scores(runs[name], formats, draft / "scores", stem)
    return page


def named_results(results: Results) -> dict[str, Reportable]:
    """Each result under its given name or its method's, numbered where those repeat."""
    given = [results] if isinstance(results, Reportable) else results
    each = list(given.values() if isinstance(given, Mapping) else given)
    if not each or not all(isinstance(result, Reportable) for result in each):
        raise InputError("A report needs one or more results of `evaluate` or `read_scores`.")
    names = map(str, given) if isinstance(given, Mapping) else (it.method for it in each)
    return dict(zip(_distinct(names), each, strict=True))


def _distinct(names: Iterable[str]) -> list[str]:
    chosen: list[str] = []
    for name in names:
        first = candidate = name or "method"
        number = 1
        while candidate in chosen:
            candidate = f"{first}-{(number := number + 1)}"
        chosen.append(candidate)
    return chosen


def _drawer(result: Result) -> Callable[[int], Picture]:
    database, kind, recipe = result.source

    @cache
    def picture(sample: int) -> Picture:
        roi = extract(read_grey(database.samples[sample].image), kind, recipe).roi
        return Picture(cv2.imencode(".png", roi)[1].tobytes())

    return picture


def _subtitle(named: Mapping[str, Reportable]) -> str:
    sources = (
        f"{Path(it.source.database.name).name or it.source.database.name}, {it.protocol}"
        if isinstance(it, Result)
        else it.files[0].name
        for it in named.values()
    )
    return " · ".join(dict.fromkeys(sources))


def _headlines(found: list[Findings]) -> list[tuple[str, str]]:
    """The figures of the method with the lowest EER."""
    best = min(found, key=lambda it: it.rates.eer)
    rates = {"EER per comparison": best.rates.eer}
    if supported := [fmr for fmr in FMRS if best.rates.fnmr_at_fmr[fmr] is not None]:
        rates[f"FNMR at FMR {supported[-1]}"] = best.rates.fnmr_at_fmr[supported[-1]] or 0
    if best.searches:
        rates["Rank-1"] = best.searches.rank1
    method = "Lowest EER" if len(found) > 1 else "Method", best.name
    return [method, *((label, percent(rate)) for label, rate in rates.items())]
