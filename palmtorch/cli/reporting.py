"""What the commands that write a report share."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from palmtorch.cli.console import print_table, say

if TYPE_CHECKING:
    from palmtorch.report.document import Table

OUT_HELP = "The folder for report.html, with its plots and tables."

ImagesPerSessionOption = Annotated[
    int | None, typer.Option(help="Keep N images a session, and drop palms that have fewer.")
]


def command_line(context: typer.Context) -> str:
    """The command that repeats this one, with only the last part of each absolute path."""
    words = context.command_path.split()
    for parameter in context.command.params:
        given, flag = context.params[str(parameter.name)], parameter.opts[0]
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value != parameter.default:
                typed = Path(str(value))
                text = typed.name if typed.is_absolute() else str(value)
                if isinstance(value, bool):
                    words.append(flag if value else parameter.secondary_opts[0])
                else:
                    words += [flag, text] if flag.startswith("-") else [text]
    return shlex.join(words)


def print_tables(tables: Iterable[Table]) -> None:
    from palmtorch.report.document import Cell, Rate, cell_text

    def text(cell: Cell) -> str:
        bounds = cell.bounds if isinstance(cell, Rate) else ""
        return f"{cell} ({bounds})" if bounds else cell_text(cell)

    for table in tables:
        say(f"\n{table.title}")
        print_table(table.header, ([text(cell) for cell in row] for row in table.rows))
