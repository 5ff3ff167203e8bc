"""A column of scores, as programs and spreadsheets write them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from palmtorch.data.notes import counted, listed
from palmtorch.errors import InputError
from palmtorch.evaluation.scorefiles.export import MAX_PAIRS

_MISSING = ("", "nan", "none", "na", "n/a", "#n/a", "null")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_LINES_NAMED = 5


class ScoreColumn:
    """Collects float64 scores a batch at a time. A missing one is NaN, and is counted."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._parts = [np.empty(0)]
        self._count = self._missing = 0
        self._missing_lines: list[int] = []
        self._marks: dict[str, tuple[int, str]] = {}  # Where each way of writing was first seen.

    def add(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        try:
            values = np.fromiter(map(float, cells), np.float64, len(cells))
            plain = np.isfinite(values).all() and not self._marks.keys() & {"comma", "thousands"}
        except ValueError:
            plain = False
        if not plain:
            values = np.array([self._parse(*each) for each in zip(cells, lines, strict=True)])
        elif "point" not in self._marks:
            for cell, line in zip(cells, lines, strict=True):
                if "." in cell:
                    self._marks.setdefault("point", (line, cell))
        self._parts.append(values)
        self._count += len(values)
        if self._count > MAX_PAIRS:
            raise InputError(f"{self._file}: past the limit of {MAX_PAIRS:,} scores")

    def _parse(self, cell: str, line: int) -> float:
        cell = cell.strip()
        if cell.lower() in _MISSING:
            self._missing += 1
            self._missing_lines += [line] * (self._missing <= _LINES_NAMED)
            return math.nan
        if (value := number_in(cell)) is None or not math.isfinite(value):
            raise InputError(f"{self._file}, line {line}: {cell[:40]!r} is not a finite number")
        if "," in cell:
            mark = "thousands" if _MAYBE_THOUSANDS.fullmatch(cell) else "comma"
            self._marks.setdefault(mark, (line, cell))
        elif "." in cell:
            self._marks.setdefault("point", (line, cell))
        return value

    def finish(self) -> tuple[np.ndarray, list[str]]:
        """The (N,) scores, and a note if any are missing."""
        comma = self._marks.get("comma") or self._marks.get("thousands")
        if comma and ("point" in self._marks or "comma" not in self._marks):
            raise InputError(
                f"{self._file}, line {comma[0]}: the comma in {comma[1]!r} may or may not be a "
                "decimal mark. Write scores with a decimal point and no thousands separator."
            )
        if self._count == self._missing:
            raise InputError(f"{self._file}: it holds no scores")
        more = self._missing - len(self._missing_lines)
        note = (
            f"{self._file.name}: {counted(self._missing, 'comparison')} without a score, and so in "
            f"no rate: line {listed(self._missing_lines)}{f' and {more:,} more' * bool(more)}"
        )
        return np.concatenate(self._parts), [note] * bool(self._missing)


def number_in(cell: str) -> float | None:
    """The value of a cell with a decimal point or comma, if it is a number."""
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
