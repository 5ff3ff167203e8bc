from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli.console import print_json, print_table, say
from palmtorch.cli.options import (
    DataArgument,
    DeviceOption,
    InputOption,
    JsonOption,
    MethodOption,
    PalmsOption,
    RecipeOption,
    SettingsOption,
    check_model_file,
    parse_settings,
)
from palmtorch.cli.summary import print_setting
from palmtorch.percent import percent


def calibrate(
    data: DataArgument,
    out: Annotated[
        Path | None, typer.Option(help="The model file to write, for use with --model.")
    ] = None,
    method: MethodOption = None,
    assignments: SettingsOption = None,
    palms: PalmsOption = None,
    input: InputOption = "auto",
    recipe: RecipeOption = None,
    device: DeviceOption = "auto",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Measure a method's thresholds on your own palms, fitting it first if it learns."""
    from palmtorch.evaluation.calibration import calibration_split, measure_model, operating_points
    from palmtorch.evaluation.experiment import Experiment, select
    from palmtorch.evaluation.team import Team
    from palmtorch.methods.model import choose_method
    from palmtorch.progress import progress_bars

    if out:
        check_model_file(out, overwrite)
    team = Team.join(device)
    chosen = choose_method(method, parse_settings(assignments), team.device)
    database = select(data, palms)
    split = calibration_split(database, chosen)
    experiment = Experiment(database, split, device=team, input=input, recipe=recipe)
    with progress_bars(team.rank == 0), experiment:
        model, result = measure_model(experiment, chosen)
    if team.rank > 0:
        return
    if out:
        model.save(out)

    points = operating_points(model, result)
    if as_json:
        found = {"results": [result.to_json()], "model": out and str(out)}
        thresholds = {name: point._asdict() for name, point in points.items()}
        print_json({**experiment.to_json(), **found, "thresholds": thresholds})
        return
    print_setting(experiment, [result])
    say()
    print_table(
        ["FMR", "Threshold", "FNMR", "Basis"],
        (
            [name, f"{threshold:.5g}", percent(fnmr), "extrapolated" if guessed else "measured"]
            for name, (threshold, fnmr, guessed) in points.items()
        ),
    )
    say(f"\nSaved. Use it with --model {out}" if out else "\nAdd --out FILE to keep this model.")
