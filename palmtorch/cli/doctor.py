from pathlib import Path
from typing import Annotated

import typer

from palmtorch.cli.console import warn
from palmtorch.cli.operator import report_health
from palmtorch.cli.options import JsonOption


def doctor(
    file: Annotated[
        Path | None,
        typer.Option("--config", envvar="PALMTORCH_KIOSK", help="The kiosk's settings."),
    ] = None,
    device: Annotated[str | None, typer.Option("--device", help="auto, cpu or cuda.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check the device, a known match, the camera, the lock and the gallery.

    Exits with 0 if all is well, and 1 if not. It never opens the door.
    """
    from palmtorch.kiosk.config import load_config

    config = load_config(file) if file else None

    from palmtorch.kiosk.doctor import examine

    if config is None:
        warn("No real camera, lock or gallery is checked without --config FILE.")
    report_health(examine(config, device), as_json)
