"""A report on one or more results: a page to pass around, with its plots, tables and scores."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from palmtorch.evaluation.results import Result
from palmtorch.metrics.confidence import FMRS
from palmtorch.metrics.scorefiles.scored import ScoreFile
from palmtorch.metrics.summary import Metrics, named_results
from palmtorch.notes import distinct, percent
from palmtorch.report import provenance, sections
from palmtorch.report.document import Document, Picture
from palmtorch.report.export import check_export, export_scores
from palmtorch.report.folder import PAGE, ReportFolder, check_outside
from palmtorch.report.writing import write_document


def write_report(
    results: Metrics | Iterable[Metrics] | Mapping[str, Metrics],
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
    for run in runs.values():
        if run.provenance.folder:
            check_outside(Path(folder), run.provenance.folder)
    read = [file for it in named.values() if isinstance(it, ScoreFile) for file in it.files]
    checked = ReportFolder(folder, overwrite, inputs=read)
    formats = [scores] if isinstance(scores, str) else scores
    pairs = [run.genuine_pairs + run.impostor_pairs for run in runs.values()]
    for run in runs.values() if formats else ():
        check_export(formats, run.comparisons.reader.samples, pairs, checked.path)

    plain = (re.sub(r"[^\w+=]+", "-", name.lower())[:50].strip("-") for name in named)
    stems = dict(zip(named, distinct(plain), strict=True))
    versions = provenance.environment(next((run.device for run in runs.values()), "cpu"))
    drawers = {name: _drawer(run) for name, run in runs.items() if pictures}
    parts = [
        provenance.data_section(named),
        sections.verification(named),
        sections.identification(named),
        sections.worst_pairs(named, stems, drawers),
    ]
    if runs:
        failures = list(dict.fromkeys(each for run in runs.values() for each in run.failures))
        parts.append(provenance.failures_section(failures, provenance.rejections_table(runs, FMRS)))
    settings = provenance.settings_table({name: run.settings for name, run in runs.items()})
    parts.append(
        provenance.repeat_section(versions, command, settings, provenance.seconds_table(runs))
    )
    document = Document("Palmprint evaluation", _subtitle(named), parts, _headlines(named))
    summary = {"results": with_intervals(named), "data": parts[0].facts}
    with checked.draft() as draft:
        write_document(document, summary | {"command": command, "environment": versions}, draft)
        for name, run in runs.items() if formats else ():
            (draft / "scores").mkdir(exist_ok=True)
            export_scores(run, formats, draft / "scores", stems[name])
    return checked.path / PAGE


def with_intervals(named: Mapping[str, Metrics]) -> list[dict[str, Any]]:
    return [
        it.to_json() | {"name": name, "intervals": it.findings.intervals_json()}
        for name, it in named.items()
    ]


def _drawer(result: Result) -> Callable[[int], Picture]:
    reader = result.comparisons.reader

    @cache
    def picture(sample: int) -> Picture:
        return Picture(cv2.imencode(".png", reader.read(np.array([sample])).pixels[0])[1].tobytes())

    return picture


def _subtitle(named: Mapping[str, Metrics]) -> str:
    runs = (
        f"{it.provenance.database}, {it.protocol}"
        for it in named.values()
        if isinstance(it, Result)
    )
    files = (it.files[0].name for it in named.values() if isinstance(it, ScoreFile))
    return " · ".join(dict.fromkeys([*runs, *files]))


def _headlines(named: Mapping[str, Metrics]) -> list[tuple[str, str]]:
    """The figures of the method with the lowest EER."""
    name, best = min(named.items(), key=lambda item: item[1].eer)
    rates = {"EER per comparison": best.eer}
    if supported := [fmr for fmr in FMRS if best.fnmr_at_fmr[fmr] is not None]:
        rates[f"FNMR at FMR {supported[-1]}"] = best.fnmr_at_fmr[supported[-1]] or 0
    if best.searches:
        rates["Rank-1"] = best.searches.rank1
    method = "Lowest EER" if len(named) > 1 else "Method", name
    return [method, *((label, percent(rate)) for label, rate in rates.items())]
