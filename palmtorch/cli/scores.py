from pathlib import Path
from typing import Annotated, Literal

import typer

from palmtorch.cli.console import print_json, say
from palmtorch.cli.options import JsonOption, OverwriteOption
from palmtorch.cli.reporting import OUT_HELP, command_line, print_tables
from palmtorch.errors import InputError


def scores(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="CSV files, or bob's columns: one a method."),
    ] = None,
    genuine: Annotated[
        list[Path] | None, typer.Option(help="Genuine scores, one a line. Repeatable.")
    ] = None,
    impostor: Annotated[
        list[Path] | None, typer.Option(help="The impostor scores for each --genuine.")
    ] = None,
    kind: Annotated[
        Literal["distance", "similarity"] | None,
        typer.Option(help="Whether lower or higher is more alike. Needed only if it is unclear."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help=OUT_HELP)] = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Give the error rates, and a report, for scores from any system."""
    lists = genuine or [], impostor or []
    if len(lists[0]) != len(lists[1]) or not (files or genuine):
        raise InputError("Give a score file, or --genuine FILE together with --impostor FILE.")

    from palmtorch.metrics.scorefiles.scored import read_scores
    from palmtorch.metrics.summary import named_results
    from palmtorch.progress import progress_bars, track
    from palmtorch.report import sections, with_intervals, write_report
    from palmtorch.report.folder import ReportFolder

    sources = [*((file,) for file in files or []), *zip(*lists, strict=True)]
    if out:  # Checked before the long reading.
        ReportFolder(out, overwrite, [file for source in sources for file in source])
    with progress_bars():
        read = [read_scores(*source, kind=kind) for source in track(sources, "Reading")]
        found = named_results(read)
        page = out and write_report(found, out, overwrite=overwrite, command=command_line(context))

    if as_json:
        print_json({"results": with_intervals(found), "report": page and str(page)})
        return
    for file in read:
        say(f"Scores    {' and '.join(map(str, file.files))}: {file.form}, {file.kind}")
        for note in file.notes:
            say(f"Note      {note}")
    tables = [*sections.rates_tables(found), sections.identification_table(found)]
    print_tables(table for table in tables if table.rows)
    for note in sections.footnotes(tables):
        say(f"\n{note}")
    if page:
        say(f"\nReport    {page}")
