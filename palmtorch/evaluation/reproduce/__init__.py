"""Every experiment of both papers on one database, each published figure beside the measured."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from palmtorch.errors import InputError
from palmtorch.evaluation.experiment import Experiment
from palmtorch.evaluation.report import provenance
from palmtorch.evaluation.report.document import Document, Rate, Section, Table
from palmtorch.evaluation.report.folder import ReportFolder
from palmtorch.evaluation.report.sections import footnotes
from palmtorch.evaluation.report.writing import as_markdown, write_document
from palmtorch.evaluation.reproduce import published
from palmtorch.evaluation.reproduce.bench import Bench
from palmtorch.evaluation.reproduce.ekinci_aykut import EkinciAykut
from palmtorch.evaluation.reproduce.tamrakar_khanna import tamrakar_khanna
from palmtorch.evaluation.scorefiles.cells import as_bytes
from palmtorch.progress import track


def reproduce(
    experiment: Experiment, folder: ReportFolder, command: str | None = None
) -> tuple[list[Section], dict[str, Any]]:
    """Run both papers on the images of an experiment on all pairs, and write the report.

    Returns the sections on the data and on the papers, and what `results.json` holds.
    """
    bench, database = Bench(experiment), experiment.database
    name = database.title
    gabor = EkinciAykut(bench, name)
    parts: dict[str, Callable[[], Section]] = {
        "Ekinci and Aykut's Tables 1 to 3 and Figures 5 to 7": gabor.on_ktu,
        "Ekinci and Aykut's Table 4, Figure 8 and times": gabor.on_polyu,
        "Tamrakar and Khanna's tables and figures": partial(tamrakar_khanna, bench, name),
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

    notes = list(dict.fromkeys([*skipped, *bench.notes, *experiment.notes]))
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
    versions = provenance.environment(bench.device.type)
    settings = provenance.settings_table(bench.settings)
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
