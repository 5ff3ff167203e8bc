"""Every experiment of both papers on one database, each published figure beside the measured."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from palmtorch.data.protocols import split_database
from palmtorch.errors import InputError
from palmtorch.evaluation.experiment import Experiment
from palmtorch.papers import published
from palmtorch.papers.ekinci_aykut import EkinciAykut
from palmtorch.papers.study import Study
from palmtorch.papers.tamrakar_khanna import tamrakar_khanna
from palmtorch.progress import track
from palmtorch.report import provenance
from palmtorch.report.document import Document, Rate, Section, Table
from palmtorch.report.folder import ReportFolder
from palmtorch.report.sections import footnotes
from palmtorch.report.writing import as_markdown, write_document
from palmtorch.tables import as_bytes


def reproduce(
    experiment: Experiment, folder: ReportFolder, command: str | None = None
) -> tuple[list[Section], dict[str, Any]]:
    """Run both papers on the images of an experiment, and write the report.

    Returns the sections on the data and on the papers, and what `results.json` holds.
    """
    study, database, name = Study(experiment), experiment.database, experiment.database.title
    gabor = EkinciAykut(study)
    parts: dict[str, Callable[[], Section]] = {
        "Ekinci and Aykut's Tables 1 to 3 and Figures 5 to 7": gabor.on_ktu,
        "Ekinci and Aykut's Table 4, Figure 8 and times": gabor.on_polyu,
        "Tamrakar and Khanna's tables and figures": partial(tamrakar_khanna, study),
    }
    papers, skipped = [], []
    for title, run in track(parts.items(), "Experiments"):
        try:
            section = run()
        except InputError as error:
            cause = str(error).removeprefix(f"{database.name}: ")
            skipped.append(f"{title} could not be made: {cause}")
            continue
        drawn = [replace(plot, caption=f"Measured on {name}.") for plot in section.plots]
        papers.append(replace(section, notes=footnotes(section.tables), plots=drawn))
    if not papers:
        raise InputError("\n".join(skipped))

    notes = list(
        dict.fromkeys(
            [*skipped, *study.notes, *experiment.notes(split_database(database, "all-pairs"))]
        )
    )
    data = Section(
        "Data",
        "A measured figure is from this database, and a paper's is from its own. Where the two "
        "databases differ, so will the figures, even with the method built exactly.",
        [
            ("Database", name),
            ("Layout", database.summary()),
            ("Input", experiment.input),
            *(("Paper", citation) for citation in published.CITATIONS),
        ],
        notes,
    )
    versions = provenance.environment(experiment.group.device.type)
    settings = provenance.settings_table(study.settings)
    settings = replace(settings, caption="A table's row may change the one that it names.")
    closing = [
        provenance.failures_section(experiment.failures),
        provenance.repeat_section(versions, command, settings),
    ]
    tables = [table for section in papers for table in section.tables]
    results = {
        **experiment.to_json(),
        "tables": {table.name: _records(table) for table in tables},
        "skipped": skipped,
        "notes": notes,
        "command": command,
        "environment": versions,
    }
    results["database"]["name"] = name
    with folder.draft() as draft:
        document = Document("Two papers, reproduced", name, [data, *papers, *closing])
        write_document(document, results, draft)
        (draft / "tables.md").write_bytes(as_bytes("\n".join(map(as_markdown, tables))))
    return [data, *papers], results


def _records(table: Table) -> list[dict[str, Any]]:
    values = ([it.value if isinstance(it, Rate) else it for it in row] for row in table.rows)
    return [dict(zip(table.header, row, strict=True)) for row in values]
