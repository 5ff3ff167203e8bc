"""The `palmtorch` command. Each command imports what it needs only when it runs."""

import pkgutil
import sys
from importlib import import_module

import typer

from palmtorch.cli.console import EXIT_BAD_INPUT, EXIT_NO_PALM, warn
from palmtorch.errors import NoPalmError, PalmtorchError

app = typer.Typer(
    help="Palmprint recognition: evaluate databases, match hands, guard a door.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _options() -> None:
    pass


for _found in pkgutil.iter_modules(__path__):
    _module = import_module(f"{__name__}.{_found.name}")
    if hasattr(_module, "app"):
        app.add_typer(_module.app, name=_found.name)
    elif hasattr(_module, _found.name):
        app.command()(getattr(_module, _found.name))


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="palmtorch")
    except (PalmtorchError, OSError) as error:
        warn(f"Error: {error}")
        sys.exit(EXIT_NO_PALM if isinstance(error, NoPalmError) else EXIT_BAD_INPUT)
