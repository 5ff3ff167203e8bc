from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli import options
from palmtorch.cli.console import EXIT_REJECTED, print_json, say
from palmtorch.defaults import DEFAULT_FMR


def compare(
    reference: Annotated[Path, typer.Argument(help="A whole hand or a cut ROI.")],
    probe: Annotated[Path, typer.Argument(help="Another one.")],
    fmr: options.FmrOption = DEFAULT_FMR,
    method: options.MethodOption = None,
    assignments: options.SettingsOption = None,
    model: options.ModelOption = None,
    input: options.InputOption = "auto",
    recipe: options.RecipeOption = None,
    device: options.DeviceOption = "auto",
    picture: Annotated[
        Path | None,
        typer.Option(help="Draw the two ROIs aligned, and what agreed, in this PNG or JPEG file."),
    ] = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Tell whether two images show the same palm. Exits with 0 if so, and 1 if not."""
    from dataclasses import asdict

    from palmtorch.model import comparison

    decision = comparison.compare(
        reference,
        probe,
        fmr=fmr,
        method=method,
        settings=options.parse_settings(assignments),
        model=model,
        input=input,
        recipe=recipe,
        device=device,
        picture=picture,
        overwrite=overwrite,
    )
    if as_json:
        print_json(asdict(decision))
    else:
        say(f"{'Match' if decision else 'No match'}: {decision.explanation}")
    raise typer.Exit(0 if decision else EXIT_REJECTED)
