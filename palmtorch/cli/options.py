"""Options that several commands share."""

from typing import Annotated, Literal

import typer

from palmtorch.errors import InputError

DeviceOption = Annotated[str, typer.Option("--device", help="auto, cpu or cuda.")]
InputOption = Annotated[
    Literal["auto", "roi", "hand"],
    typer.Option("--input", help="Whether the images are cut ROIs or whole hands."),
]
RecipeOption = Annotated[
    str | None,
    typer.Option("--recipe", help="How to cut a whole hand: two-gap (default) or three-valley."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
SettingsOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the method. Repeatable."),
]


def parse_settings(assignments: list[str] | None) -> dict[str, str]:
    """The settings given as `--set KEY=VALUE`."""
    settings = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{assignment}'.")
        settings[key.strip().replace("-", "_")] = value.strip()
    return settings
