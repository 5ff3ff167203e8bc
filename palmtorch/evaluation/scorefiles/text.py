"""The forms of score file: a list of scores, a CSV table, and bob's columns."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

import numpy as np

from palmtorch.data.layouts.words import palm_name
from palmtorch.data.notes import note_on
from palmtorch.errors import InputError
from palmtorch.evaluation.scorefiles.numbers import ScoreColumn, number_in

Kind = Literal["distance", "similarity"]

MAX_BYTES = 16 * 10**9

_HEADER_LINES = 20
_ROWS_AT_ONCE = 512
_HEADINGS = {
    "score": ("score", "distance", "similarity"),
    "probe_palm": ("probe_subject_id", "real_id"),
    "reference_palm": ("bio_ref_subject_id", "claimed_id"),
    "probe": ("probe_key", "probe_template_id", "test_label"),
    "reference": ("bio_ref_key", "bio_ref_template_id", "model_label"),
    "truth": ("genuine", "label"),
}
_BOB_COLUMNS = {
    2: ["label", "score"],
    4: ["claimed_id", "real_id", "test_label", "score"],
    5: ["claimed_id", "model_label", "real_id", "test_label", "score"],
}
_TRUTHS = dict.fromkeys(["1", "1.0", "+1", "true", "yes", "genuine"], True) | dict.fromkeys(
    ["0", "0.0", "-1", "-1.0", "false", "no", "impostor", "imposter"], False
)

Row = tuple[int, list[str]]


class Identities(NamedTuple):
    """Who is in each pair.

    Attributes:
        probes, references: (N,) indexes into `images`.
        labels: For each image, its index into `palms`.
        names_probes: Whether the file tells a palm's probes apart.
    """

    probes: np.ndarray
    references: np.ndarray
    labels: np.ndarray
    images: list[str]
    palms: list[str]
    names_probes: bool = True


@dataclass(frozen=True)
class Listed:
    """(N,) scores as they were written, and whether each is of a genuine pair."""

    scores: np.ndarray
    genuine: np.ndarray
    form: str
    notes: list[str]
    identities: Identities | None = None
    kind: Kind | None = None


@contextmanager
def _opened(file: Path) -> Iterator[TextIO]:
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
    """The scores in a file of pyeer's, the last word of each line, and any notes."""
    column, titles = ScoreColumn(file), []
    with _opened(file) as text:
        head = list(islice(text, _HEADER_LINES))
        words = [_last_word(line) for line in head]
        start = next((n for n, word in enumerate(words) if number_in(word) is not None), 0)
        # A title may end in a number, but is then unlike the lines that follow it.
        while start + 2 < len(head) and len(head[start].split()) > 1 >= max(
            len(line.split()) for line in head[-2:]
        ):
            later = range(start + 1, len(head))
            start = next((n for n in later if number_in(words[n]) is not None), len(head))
        titles = [repr(line.strip()[:40]) for line in head[:start] if _last_word(line)]
        rest, first = chain(head[start:], text), start + 1
        while batch := list(islice(rest, 16 * _ROWS_AT_ONCE)):
            lines: Sequence[int] = range(first, first + len(batch))
            first += len(batch)
            if "\n" in batch or re.search(r'[ \t;"#]|,$', "".join(batch), re.MULTILINE):
                lines = [n for n, line in zip(lines, batch, strict=True) if _last_word(line)]
                batch = list(filter(None, map(_last_word, batch)))
            column.add(batch, lines)
    scores, notes = column.finish()
    return scores, note_on(titles, "line", f"of {file.name} taken for a title") + notes


def _last_word(line: str) -> str:
    if line.startswith("#") and not line.startswith("#N/A"):
        return ""
    return next(reversed(line.rstrip(";, \t\n").split()), "").strip('"')


def read_table(file: Path) -> Listed:
    """A CSV file with a header, or bob's 2, 4 or 5 columns."""
    with _opened(file) as text:
        form, headings, rows = _recognise(file, text)
        places = _places(file, headings)
        has_palms = "probe_palm" in places and "reference_palm" in places
        column, truths = ScoreColumn(file), []
        images: dict[tuple[str, str], int] = defaultdict(count().__next__)
        sides: dict[str, list[np.ndarray]] = {"probe": [], "reference": []}
        for lines, columns in _batches(file, rows, len(headings)):
            cells = {role: columns[place] for role, place in places.items()}
            column.add(cells["score"], lines)
            if not has_palms:
                truths.append(_truths(file, cells["truth"], lines))
                continue
            for side, parts in sides.items():
                palms = cells[f"{side}_palm"]
                if "" in palms:
                    raise InputError(f"{file}, line {lines[palms.index('')]}: a subject is missing")
                keys = zip(cells.get(side, palms), palms, strict=True)
                parts.append(np.fromiter(map(images.__getitem__, keys), np.int32, len(palms)))
    scores, notes = column.finish()
    kinds: dict[str, Kind] = {"distance": "distance", "similarity": "similarity"}
    kind = kinds.get(headings[places["score"]])
    if not has_palms:
        return Listed(scores, np.concatenate(truths), form, notes, kind=kind)
    names, labels = np.unique([palm_name(palm.strip()) for _, palm in images], return_inverse=True)
    probes, references = map(np.concatenate, sides.values())
    keys_only = [key for key, _ in images]
    who = Identities(probes, references, labels, keys_only, names.tolist(), "probe" in places)
    return Listed(scores, labels[probes] == labels[references], form, notes, who, kind)


def _recognise(file: Path, text: TextIO) -> tuple[str, list[str], Iterator[Row]]:
    """The form's name, the columns' headings, and the rows below them."""
    head = list(islice(text, _HEADER_LINES))
    for number, line in enumerate(head, start=1):
        for delimiter in ",;\t ":
            cells = line.lstrip("# ").split(delimiter if delimiter != " " else None)
            headings = [cell.strip().strip('"').strip().lower().replace(" ", "_") for cell in cells]
            known = [role for role, names in _HEADINGS.items() if set(names) & set(headings)]
            if "score" in known and len(known) > 1:
                rest = chain(head[number:], text)
                if delimiter == " ":
                    return "columns", headings, _split_rows(rest, number + 1)
                return "CSV", headings, _csv_rows(file, rest, delimiter, number)
    for _, cells in _split_rows(iter(head), 1):
        if len(cells) in _BOB_COLUMNS and number_in(cells[-1]) is not None:
            rows = _split_rows(chain(head, text), 1)
            return f"bob's {len(cells)} columns", _BOB_COLUMNS[len(cells)], rows
    raise InputError(
        f"{file}: not a score file of a known form. A CSV file needs a header with `score` and "
        "either `genuine` or both `probe_subject_id` and `bio_ref_subject_id`. For files with one "
        "score a line, use --genuine and --impostor."
    )


def _split_rows(lines: Iterator[str], first: int) -> Iterator[Row]:
    return ((n, line.split()) for n, line in enumerate(lines, first) if not line.startswith("#"))


def _csv_rows(file: Path, lines: Iterator[str], delimiter: str, above: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield above + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{file}, line {above + reader.line_num}: {error}") from None


def _places(file: Path, headings: list[str]) -> dict[str, int]:
    places = {}
    for role, names in _HEADINGS.items():
        found = [heading for name in names for heading in headings if heading == name]
        if len(found) > (1 if role == "score" else len(set(found))):
            raise InputError(f"{file}: it has the columns {' and '.join(found)}. Keep one of them.")
        if found:
            places[role] = headings.index(found[0])
    if "truth" not in places and not {"probe_palm", "reference_palm"} <= places.keys():
        raise InputError(
            f"{file}: nothing says which pairs are genuine. It needs a column `genuine`, or both "
            "`probe_subject_id` and `bio_ref_subject_id`."
        )
    return places


def _batches(
    file: Path, rows: Iterator[Row], width: int
) -> Iterator[tuple[Sequence[int], list[Sequence[str]]]]:
    """Line numbers and columns of cells, without the empty rows."""
    filled = (row for row in rows if any(row[1]))
    while batch := list(islice(filled, _ROWS_AT_ONCE)):
        lines, table = zip(*batch, strict=True)
        if set(map(len, table)) != {width}:
            for line, cells in batch:
                if len(cells) < width or any(cells[width:]):
                    raise InputError(f"{file}, line {line}: {len(cells)} cells, not {width}")
        yield lines, list(zip(*table, strict=False))


def _truths(file: Path, cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
    truths = [_TRUTHS.get(cell.strip().lower()) for cell in cells]
    if None in truths:
        place = truths.index(None)
        raise InputError(
            f"{file}, line {lines[place]}: {cells[place][:40]!r} is neither genuine (1) nor "
            "impostor (0 or -1)"
        )
    return np.array(truths)
