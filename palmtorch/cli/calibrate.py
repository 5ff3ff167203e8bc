from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli import options
from palmtorch.cli.console import print_json, print_table, say
from palmtorch.cli.summary import print_setting
from palmtorch.notes import percent

_BASES = {True: "extrapolated", False: "measured"}


def calibrate(
    data: options.DataArgument,
    out: Annotated[
        Path | None, typer.Option(help="The model file to write, for use with --model.")
    ] = None,
    method: options.MethodOption = None,
    assignments: options.SettingsOption = None,
    palms: options.PalmsOption = None,
    input: options.InputOption = "auto",
    recipe: options.RecipeOption = None,
    device: options.DeviceOption = "auto",
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Measure a method's thresholds on your own palms, fitting it first if it learns."""
    from palmtorch.data.layouts import select
    from palmtorch.evaluation.calibration import measure_model
    from palmtorch.evaluation.distributed import ProcessGroup
    from palmtorch.evaluation.experiment import Experiment
    from palmtorch.model.choice import choose_method
    from palmtorch.progress import progress_bars

    if out:
        options.check_model_file(out, overwrite)
    group = ProcessGroup.join(device)
    chosen = choose_method(method, options.parse_settings(assignments), group.device)
    experiment = Experiment(select(data, palms), group, input, recipe)
    with progress_bars(group.rank == 0), experiment:
        model, result = measure_model(experiment, chosen)
    if group.rank > 0:
        return
    if out:
        model.save(out)

    if as_json:
        found = {"results": [result.to_json()], "model": out and str(out)}
        print_json({**experiment.to_json(), **found, "thresholds": result.thresholds})
        return
    print_setting(experiment, [result])
    say()
    rows = (
        [name, f"{it['threshold']:.5g}", percent(it["fnmr"]), _BASES[it["extrapolated"]]]
        for name, it in result.thresholds.items()
    )
    print_table(["FMR", "Threshold", "FNMR", "Basis"], rows)
    say(f"\nSaved. Use it with --model {out}" if out else "\nAdd --out FILE to keep this model.")
