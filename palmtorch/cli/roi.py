from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli.console import EXIT_BAD_INPUT, EXIT_NO_PALM, print_json, say, warn
from palmtorch.cli.options import InputOption, JsonOption, RecipeOption
from palmtorch.errors import NoPalmError


def roi(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images and folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the ROIs go.")],
    pictures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the pictures go. Default: .pictures in --out."),
    ] = None,
    input: InputOption = "auto",
    recipe: RecipeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut ROIs from whole hands, and draw the outline, valleys and square of each."""
    from palmtorch.roi import export, resolve_recipe

    recipe = resolve_recipe(recipe)
    pictures = pictures or out / export.PICTURES
    jobs, skipped = export.plan(paths, out, pictures)
    for path in skipped:
        warn(f"{path}: skipped, as it is no input image")
    results = export.run_all(jobs, input, recipe)
    for result in results:
        if result["error"]:
            warn(f"Error: {result['error']}")
        elif result["refusal"]:
            warn(str(NoPalmError(result["refusal"], result["path"])))

    written, drawn, refused, unreadable = (
        sum(bool(result[key]) for result in results)
        for key in ("roi", "picture", "refusal", "error")
    )
    if as_json:
        counts = {"written": written, "refused": refused, "unreadable": unreadable}
        print_json({"recipe": recipe, **counts, "skipped": [*map(str, skipped)], "images": results})
    else:
        say(f"ROIs: {written} of {len(jobs)} images, in {out}")
        say(f"Taken as whole hands: {drawn} (recipe {recipe}). Taken as ROIs: {written - drawn}")
        if drawn:
            say(f"Pictures: {pictures}")
        if refused or unreadable:
            say(f"No usable palm: {refused}. Unreadable: {unreadable}")
    if refused or unreadable:
        raise typer.Exit(EXIT_BAD_INPUT if unreadable else EXIT_NO_PALM)
