from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli.console import print_json
from palmtorch.cli.options import (
    METHODS_HELP,
    DataArgument,
    DeviceOption,
    InputOption,
    JsonOption,
    PalmsOption,
    RecipeOption,
    SettingsOption,
    parse_settings,
)
from palmtorch.cli.summary import print_results


def evaluate(
    data: DataArgument,
    method: Annotated[
        list[str] | None, typer.Option(help=f"Repeatable; elastic by default. {METHODS_HELP}")
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            help="cross-session (the default where there are sessions), first-n (elsewhere), "
            "mixed-session, all-pairs, ktu or unseen."
        ),
    ] = None,
    palms: PalmsOption = None,
    images_per_session: Annotated[
        int | None, typer.Option(help="Keep N images a session, and drop palms that have fewer.")
    ] = None,
    first_n: Annotated[
        int | None, typer.Option(help="The images to enrol for each palm, under first-n and ktu.")
    ] = None,
    assignments: SettingsOption = None,
    input: InputOption = "auto",
    recipe: RecipeOption = None,
    device: DeviceOption = "auto",
    resume_folder: Annotated[
        Path | None,
        typer.Option(help="Where a long run keeps finished tiles. By default, your cache folder."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure exact error rates on a database of ROIs or whole hands."""
    from platformdirs import user_cache_path

    from palmtorch.data.protocols import split_database
    from palmtorch.evaluation.experiment import Experiment, select
    from palmtorch.evaluation.team import Team
    from palmtorch.methods import DEFAULT_METHOD, create_methods
    from palmtorch.progress import progress_bars

    team = Team.join(device)
    methods = create_methods(method or [DEFAULT_METHOD], team.device, parse_settings(assignments))
    database = select(data, palms, images_per_session)
    experiment = Experiment(
        database,
        split_database(database, protocol, first_n),
        device=team.device,
        input=input,
        recipe=recipe,
        resume_folder=resume_folder or user_cache_path("palmtorch"),
    )
    with progress_bars(team.rank == 0), experiment:
        for each in methods:
            experiment.check(each)
        results = [experiment.run(each) for each in methods]
    if team.rank > 0:
        return
    if as_json:
        print_json({**experiment.to_json(), "results": [result.to_json() for result in results]})
    else:
        print_results(experiment, results)
