"""Results go to stdout and everything else to stderr. No text is ever read as markup."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

EXIT_REJECTED = 1
EXIT_BAD_INPUT = 2
EXIT_NO_PALM = 3


def printable(text: str) -> str:
    """The text with control characters escaped, so that a file name cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    # A file or a pipe has no width to fold the figures at.
    width = None if sys.stdout.isatty() else 10_000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)
