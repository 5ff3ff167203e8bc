from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli.console import print_json, say
from palmtorch.cli.options import (
    DataArgument,
    DeviceOption,
    InputOption,
    JsonOption,
    PalmsOption,
    RecipeOption,
)
from palmtorch.cli.reporting import (
    OUT_HELP,
    ImagesPerSessionOption,
    OverwriteOption,
    command_line,
    print_tables,
)


def reproduce(
    context: typer.Context,
    data: DataArgument,
    out: Annotated[Path, typer.Option(help=OUT_HELP)],
    palms: PalmsOption = None,
    images_per_session: ImagesPerSessionOption = None,
    input: InputOption = "auto",
    recipe: RecipeOption = None,
    device: DeviceOption = "auto",
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run every experiment of both papers, and set their figures beside the measured ones."""
    from palmtorch.data.protocols import split_database
    from palmtorch.evaluation import reproduce as papers
    from palmtorch.evaluation.experiment import Experiment, select
    from palmtorch.evaluation.report.folder import PAGE, ReportFolder, check_outside
    from palmtorch.evaluation.team import Team
    from palmtorch.progress import progress_bars

    if (team := Team.join(device)).rank > 0:  # Its many small runs are not worth sharing out.
        return
    check_outside(out, data)
    database = select(data, palms, images_per_session)
    every_image = split_database(database, "all-pairs")
    experiment = Experiment(database, every_image, device=team.device, input=input, recipe=recipe)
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
