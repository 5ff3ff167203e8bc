"""What a report says, apart from how it is written out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.figure import Figure

from palmtorch.metrics.confidence import FEWEST_ERRING_PALMS, Interval
from palmtorch.notes import percent


@dataclass(frozen=True)
class Rate:
    """A fraction, or None if there are too few pairs to tell. A paper's keeps its own digits."""

    value: float | None
    interval: Interval | None = None
    printed: str | None = None

    def __str__(self) -> str:
        return self.printed or percent(self.value)

    @property
    def bounds(self) -> str:
        if not self.interval:
            return ""
        low, high, erring = self.interval
        mark = " †" if erring < FEWEST_ERRING_PALMS else ""
        return f"{percent(low)} – {percent(high)}{mark}"


class Score(float):
    """A distance or a similarity, shown with the same number of digits as its neighbours."""


class Picture(NamedTuple):
    png: bytes


Cell = str | int | float | Rate | Picture | None


def cell_text(cell: Cell) -> str:
    """A cell for people."""
    if cell is None or isinstance(cell, Picture):
        return "-"
    if isinstance(cell, float):
        return f"{cell:#.5g}" if isinstance(cell, Score) else f"{cell:g}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return str(cell)


@dataclass(frozen=True)
class Table:
    """One with a `name` is also saved as a CSV file."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    name: str | None = None
    folded: bool = False

    def is_numeric(self, column: int) -> bool:
        return not any(isinstance(row[column], str | Picture) for row in self.rows)


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    figure: Figure
    caption: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    facts: Sequence[tuple[str, str]] = ()
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    command: str | None = None


@dataclass(frozen=True)
class Document:
    """`headlines` are a few figures for the top of the page, each after its label."""

    title: str
    subtitle: str
    sections: Sequence[Section]
    headlines: Sequence[tuple[str, str]] = field(default_factory=list)

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables]

    @property
    def plots(self) -> list[Plot]:
        return [plot for section in self.sections for plot in section.plots]
