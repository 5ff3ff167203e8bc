"""Text tables in and out, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple, TextIO

from palmtorch.errors import InputError

HEADER_LINES = 20
SPACES = " "  # As a separator, any run of white space.

# Some spreadsheets also start a cell at a semicolon, a tab or a line break. An apostrophe is
# guarded too, so that different texts stay different.
_STARTS_A_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@'])""")


class TableHeader(NamedTuple):
    """The rows start after `line`. The names are in lower case, with `_` for a space."""

    line: int
    separator: str
    names: list[str]


@contextmanager
def open_text(file: Path) -> Iterator[TextIO]:
    try:
        with file.open(encoding="utf-8-sig") as text:
            yield text
    except UnicodeDecodeError:
        raise InputError(f'{file}: not UTF-8 text. Save it as UTF-8 ("CSV UTF-8").') from None


def find_header(
    text: Iterable[str], is_header: Callable[[set[str]], bool], *more_separators: str
) -> TableHeader | None:
    """The first line whose names satisfy `is_header`. Titles may stand above it."""
    lines = list(islice(text, HEADER_LINES))
    separators = ",", ";", "\t", *more_separators
    # A quote that the line leaves open holds a line break, or else is a slip.
    for above, separator, height in product(range(len(lines)), separators, (HEADER_LINES, 1)):
        reader = csv.reader(lines[above:][:height], delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # A title may be longer than a cell can be.
            cells = lines[above].split() if separator == SPACES else next(reader)
            names = [cell.strip().strip('" ').lower().replace(" ", "_") for cell in cells]
            if is_header(set(names)):
                return TableHeader(above + max(reader.line_num, 1), separator, names)
    return None


def read_rows(file: Path, header: TableHeader) -> Iterator[tuple[int, list[str]]]:
    """The line number and the trimmed cells of each row that is not empty."""
    with open_text(file) as text:
        lines = islice(text, header.line, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield header.line + reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"{file}, line {header.line + reader.line_num}: {error}") from None


def csv_cell(value: object) -> str:
    """A number as it is, and text in quotes, with an apostrophe before anything like a formula."""
    if not isinstance(value, str):
        return "" if value is None else repr(value)
    return '"' + _STARTS_A_FORMULA.sub(r"\1'", value).replace('"', '""') + '"'


def as_bytes(text: str) -> bytes:
    """UTF-8, even for a file name that is not."""
    return text.encode(errors="backslashreplace")
