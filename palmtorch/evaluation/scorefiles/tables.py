"""Score files with a row for each pair: CSV, and bob's columns."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress, count, islice
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

import numpy as np

from palmtorch.data.layouts.words import palm_name
from palmtorch.data.notes import counted
from palmtorch.errors import InputError
from palmtorch.evaluation.scorefiles.lists import HEADER_LINES, opened
from palmtorch.evaluation.scorefiles.numbers import ScoreColumn, number_in

Kind = Literal["distance", "similarity"]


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

Batch = tuple[Sequence[int], list[list[str]]]
"""The line numbers of some rows, and their cells."""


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
    names_probes: bool


@dataclass(frozen=True)
class Listed:
    """(N,) scores as they were written, and whether each is of a genuine pair."""

    scores: np.ndarray
    genuine: np.ndarray
    form: str
    notes: list[str]
    identities: Identities | None = None
    kind: Kind | None = None


def read_table(file: Path) -> Listed:
    """A CSV file with a header, or bob's 2, 4 or 5 columns."""
    with opened(file) as text:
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
    if {"probe", "reference"} <= places.keys() and (same := int((probes == references).sum())):
        notes.append(
            f"{file.name}: the same name is on both sides of {counted(same, 'pair')}. If that is "
            "the same image, it flatters the result"
        )
    keys_only = [key for key, _ in images]
    who = Identities(probes, references, labels, keys_only, names.tolist(), "probe" in places)
    return Listed(scores, labels[probes] == labels[references], form, notes, who, kind)


def _recognise(file: Path, text: TextIO) -> tuple[str, list[str], Iterator[Batch]]:
    """The form's name, the columns' headings, and the rows below them."""
    head = list(islice(text, HEADER_LINES))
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
    for cells in (line.split() for line in head if not line.startswith("#")):
        if len(cells) in _BOB_COLUMNS and number_in(cells[-1]) is not None:
            rows = _split_rows(chain(head, text), 1)
            return f"bob's {len(cells)} columns", _BOB_COLUMNS[len(cells)], rows
    raise InputError(
        f"{file}: not a score file of a known form. A CSV file needs a header with `score` and "
        "either `genuine` or both `probe_subject_id` and `bio_ref_subject_id`. For files with one "
        "score a line, use --genuine and --impostor."
    )


def _split_rows(lines: Iterator[str], first: int) -> Iterator[Batch]:
    while batch := list(islice(lines, _ROWS_AT_ONCE)):
        rows = [[] if line[0] == "#" else line.split() for line in batch]
        yield range(first, first := first + len(batch)), rows


def _csv_rows(file: Path, lines: Iterator[str], delimiter: str, above: int) -> Iterator[Batch]:
    reader, last = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), above
    try:
        while rows := list(islice(reader, _ROWS_AT_ONCE)):
            numbers: Sequence[int] = range(last + 1, (last := above + reader.line_num) + 1)
            if len(numbers) > len(rows):  # A quoted cell runs over several lines.
                heights = (1 + "".join(row).count("\n") for row in rows[:-1])
                numbers = list(accumulate(heights, initial=numbers[0]))
            yield numbers, rows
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
    file: Path, rows: Iterator[Batch], width: int
) -> Iterator[tuple[Sequence[int], list[Sequence[str]]]]:
    """Line numbers and columns of cells, without the empty rows."""
    for lines, table in rows:
        if not all(filled := list(map(any, table))):
            lines, table = list(compress(lines, filled)), list(compress(table, filled))
        if set(map(len, table)) != {width}:
            for line, cells in zip(lines, table, strict=True):
                if len(cells) < width or any(cells[width:]):
                    raise InputError(f"{file}, line {line}: {len(cells)} cells, not {width}")
        if table:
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
