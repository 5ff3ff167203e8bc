from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli import options
from palmtorch.cli.console import print_json, say
from palmtorch.cli.reporting import OUT_HELP, ImagesPerSessionOption, command_line, print_tables


def reproduce(
    context: typer.Context,
    data: options.DataArgument,
    out: Annotated[Path, typer.Option(help=OUT_HELP)],
    palms: options.PalmsOption = None,
    images_per_session: ImagesPerSessionOption = None,
    input: options.InputOption = "auto",
    recipe: options.RecipeOption = None,
    device: options.DeviceOption = "auto",
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Run every experiment of both papers, and set their figures beside the measured ones."""
    from palmtorch import papers
    from palmtorch.data.layouts import select
    from palmtorch.evaluation.distributed import ProcessGroup
    from palmtorch.evaluation.experiment import Experiment
    from palmtorch.progress import progress_bars
    from palmtorch.report.folder import PAGE, ReportFolder, check_outside

    if (group := ProcessGroup.join(device)).rank > 0:  # Its runs are too small to share out.
        return
    check_outside(out, data)
    database = select(data, palms, images_per_session)
    experiment = Experiment(database, ProcessGroup(group.device), input, recipe)
    folder = ReportFolder(out, overwrite)
    with progress_bars(), experiment:
        sections, results = papers.reproduce(experiment, folder, command_line(context))
    if as_json:
        print_json({**results, "report": str(out / PAGE)})
        return
    for section in sections:
        if section.tables:
            say(f"\n\n== {section.title} ==")
        print_tables(section.tables)
        for label, text in (*section.facts, *(("Note", note) for note in section.notes)):
            say(f"{label:<10}{text}")
    say(f"\nReport    {out / PAGE}")
