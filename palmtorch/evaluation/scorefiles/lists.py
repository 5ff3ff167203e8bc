"""Score files with one score a line, as pyeer reads them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from palmtorch.data.notes import note_on
from palmtorch.errors import InputError
from palmtorch.evaluation.scorefiles.numbers import ScoreColumn, number_in

MAX_BYTES = 16 * 10**9
HEADER_LINES = 20

_LINES_AT_ONCE = 8192


@contextmanager
def opened(file: Path) -> Iterator[TextIO]:
    if not file.is_file():
        raise InputError(f"{file}: there is no such score file")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: past the limit of {MAX_BYTES // 10**9} GB for a score file")
    try:
        with file.open(encoding="utf-8-sig") as text:
            yield text
    except UnicodeDecodeError:
        raise InputError(f'{file}: not UTF-8 text. Save it as UTF-8 ("CSV UTF-8").') from None


def read_list(file: Path) -> tuple[np.ndarray, list[str]]:
    """The scores, which are the last word of each line, and any notes."""
    column = ScoreColumn(file)
    with opened(file) as text:
        head = list(islice(text, HEADER_LINES))
        start = _first_score(head)
        _check_head(file, head, start)
        rest, first = chain(head[start:], text), start + 1
        while batch := list(islice(rest, _LINES_AT_ONCE)):
            lines: Sequence[int] = range(first, first := first + len(batch))
            joined = "".join(batch)
            if "\n" in batch or any(mark in joined for mark in ' \t;"#,'):
                words = list(map(_last_word, batch))
                lines, batch = list(compress(lines, words)), list(filter(None, words))
            column.add(batch, lines)
    scores, notes = column.finish()
    titles = [repr(line.strip()[:40]) for line in head[:start] if _last_word(line)]
    return scores, note_on(titles, "line", f"of {file.name} taken for a title") + notes


def _first_score(head: list[str]) -> int:
    """A title may end in a number, but then has more words than the scores below it."""
    scored = [n for n, line in enumerate(head) if number_in(_last_word(line)) is not None]
    bare = bool(scored) and len(head[scored[-1]].split()) == 1
    return next((n for n in scored if not bare or len(head[n].split()) == 1), 0)


def _check_head(file: Path, head: list[str], start: int) -> None:
    """Refuse what would be misread: a matrix, and the `0` that pandas heads a column with."""
    if len(head) > 1 and head[0].strip() == "0" and all("." in line for line in head[1:]):
        raise InputError(f"{file}, line 1: 0 may be a heading or a score. Delete it, or write 0.0.")
    for number, line in enumerate(head[start:], start + 1):
        if _last_word(line) and any((number_in(word) or 0) % 1 > 0 for word in line.split()[:-1]):
            raise InputError(f"{file}, line {number}: it holds several scores. Write one a line.")


def _last_word(line: str) -> str:
    if line.startswith("#") and not line.startswith("#N/A"):
        return ""
    return next(reversed(line.rstrip(";, \t\n").split()), "").strip('"')
