"""A report on one or more results: a page to pass around, with its plots, tables and scores."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
from palmtorch.evaluation.report.folder import PAGE, ReportFolder, check_outside
from palmtorch.evaluation.report.writing import write_document
from palmtorch.evaluation.results import Result
from palmtorch.evaluation.scorefiles.export import check_export, export_scores
from palmtorch.evaluation.scorefiles.scored import ScoreFile
from palmtorch.percent import percent
from palmtorch.roi import extract

Reportable = Result | ScoreFile
Results = Reportable | Iterable[Reportable] | Mapping[str, Reportable]


def write_report(
    results: Results,
    folder: str | PathLike[str],
    *,
    pictures: bool = False,
    scores: str | Collection[str] = (),
    overwrite: bool = False,
    command: str | None = None,
) -> Path:
    """Write `report.html`, `results.json`, `plots/` and `tables/`, and return the page's path.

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
    for database in (run.source.database for run in runs.values()):
        if isinstance(database.samples[0].image, PathLike):
            check_outside(Path(folder), Path(database.name))
    read = [file for it in named.values() if isinstance(it, ScoreFile) for file in it.files]
    checked = ReportFolder(folder, overwrite, inputs=read)
    formats = [scores] if isinstance(scores, str) else scores
    pairs = [run.genuine_pairs + run.impostor_pairs for run in runs.values()]
    for run in runs.values():
        check_export(formats, run.source.database, pairs, checked.path)

    found = [findings_of(result, name) for name, result in named.items()]
    return write_findings(found, checked, command, pictures, formats)


def write_findings(
    found: Sequence[Findings],
    folder: ReportFolder,
    command: str | None = None,
    pictures: bool = False,
    formats: Collection[str] = (),
) -> Path:
    """The second half of `write_report`."""
    runs = {it.name: it.result for it in found if isinstance(it.result, Result)}
    stems = _distinct(re.sub(r"[^\w+=]+", "-", it.name.lower())[:50].strip("-") for it in found)
    versions = provenance.environment(next((run.device for run in runs.values()), "cpu"))
    drawers = [_drawer(runs[it.name]) if pictures and it.name in runs else None for it in found]
    parts = [
        provenance.data_section({it.name: it.result for it in found}),
        sections.verification(found),
        sections.identification(found),
        sections.worst_pairs(found, stems, drawers),
    ]
    if runs:
        failures = list(dict.fromkeys(each for run in runs.values() for each in run.failures))
        parts.append(provenance.failures_section(failures, provenance.rejections_table(runs, FMRS)))
    settings = provenance.settings_table({name: run.settings for name, run in runs.items()})
    seconds = provenance.seconds_table(runs)
    parts.append(provenance.repeat_section(versions, command, settings, seconds))
    document = Document("Palmprint evaluation", _subtitle(found), parts, _headlines(found))
    summary = {
        "results": [it.to_json() for it in found],
        "data": parts[0].facts,
        "command": command,
        "environment": versions,
    }
    with folder.draft() as draft:
        write_document(document, summary, draft)
        for it, stem in zip(found, stems, strict=True):
            if formats and it.name in runs:
                (draft / "scores").mkdir(exist_ok=True)
                export_scores(runs[it.name], formats, draft / "scores", stem)
    return folder.path / PAGE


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


def _subtitle(found: Sequence[Findings]) -> str:
    sources = (
        f"{it.source.database.title}, {it.protocol}" if isinstance(it, Result) else it.files[0].name
        for it in (each.result for each in found)
    )
    return " · ".join(dict.fromkeys(sources))


def _headlines(found: Sequence[Findings]) -> list[tuple[str, str]]:
    """The figures of the method with the lowest EER."""
    best = min(found, key=lambda it: it.rates.eer)
    rates = {"EER per comparison": best.rates.eer}
    if supported := [fmr for fmr in FMRS if best.rates.fnmr_at_fmr[fmr] is not None]:
        rates[f"FNMR at FMR {supported[-1]}"] = best.rates.fnmr_at_fmr[supported[-1]] or 0
    if best.searches:
        rates["Rank-1"] = best.searches.rank1
    method = "Lowest EER" if len(found) > 1 else "Method", best.name
    return [method, *((label, percent(rate)) for label, rate in rates.items())]
