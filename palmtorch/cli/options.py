"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from palmtorch.errors import InputError

METHODS_HELP = (
    "Also gabor-kfd, gabor-fld, gabor-kpca, gabor-pca, compindex-pca, compcode, palmcode, "
    "fusioncode and bocv."
)

DeviceOption = Annotated[str, typer.Option("--device", help="auto, cpu or cuda.")]
InputOption = Annotated[
    Literal["auto", "roi", "hand"],
    typer.Option("--input", help="Whether the images are cut ROIs or whole hands."),
]
RecipeOption = Annotated[
    str | None,
    typer.Option("--recipe", help="How to cut a whole hand: two-gap (default) or three-valley."),
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
SettingsOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the method. Repeatable."),
]
MethodOption = Annotated[
    str | None, typer.Option("--method", help=f"elastic by default. {METHODS_HELP}")
]
ModelOption = Annotated[
    Path | None, typer.Option("--model", help="A file from `calibrate`, in place of --method.")
]
FmrOption = Annotated[
    float, typer.Option("--fmr", help="How often a wrong palm may be accepted, as a fraction.")
]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A folder of palm images, or a CSV manifest.")
]
PalmsOption = Annotated[int | None, typer.Option("--palms", help="Keep only the first N palms.")]


def parse_settings(assignments: list[str] | None) -> dict[str, str]:
    """The settings given as `--set KEY=VALUE`."""
    settings = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{assignment}'.")
        settings[key.strip().replace("-", "_")] = value.strip()
    return settings


def check_model_file(file: Path, overwrite: bool) -> None:
    """Raise before the long computation what saving its model would raise after it."""
    if file.is_dir() or not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
        raise InputError(f"{file}: a model cannot be written there. Name a file in a folder.")
    if file.exists() and not overwrite:
        raise InputError(f"{file}: it exists already. Add --overwrite to replace it.")
