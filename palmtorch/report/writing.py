"""A document as files: one page that needs no others, its plots, and its tables."""

import base64
import io
import json
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from palmtorch.progress import track
from palmtorch.report.document import Cell, Document, Picture, Plot, Rate, Table, cell_text
from palmtorch.report.folder import PAGE
from palmtorch.report.style import plot_style
from palmtorch.tables import as_bytes, csv_cell

_PNG_DPI = 300


def write_document(document: Document, results: dict[str, Any], folder: Path) -> None:
    (folder / "plots").mkdir()
    (folder / "tables").mkdir()
    drawings = {
        plot.name: _save_plot(plot, folder / "plots") for plot in track(document.plots, "Plotting")
    }
    for table in document.tables:
        if table.name:
            (folder / "tables" / f"{table.name}.csv").write_bytes(as_bytes(as_csv(table)))
    (folder / "results.json").write_text(json.dumps(results, indent=2, allow_nan=False))
    (folder / PAGE).write_bytes(as_bytes(_as_html(document, drawings)))


def _save_plot(plot: Plot, folder: Path) -> bytes:
    """Write a PDF and a PNG, and return an SVG."""
    figure, drawing = plot.figure, io.BytesIO()
    with plot_style():
        figure.savefig(drawing, format="svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # Laying out takes longer than drawing.
        figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
        figure.savefig(folder / f"{plot.name}.png", dpi=_PNG_DPI)
    return drawing.getvalue()


def _as_html(document: Document, drawings: dict[str, bytes]) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"text": cell_text, "base64": lambda it: base64.b64encode(it).decode()}
    environment.tests["rate"] = lambda cell: isinstance(cell, Rate)
    environment.tests["picture"] = lambda cell: isinstance(cell, Picture)
    page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(page).render(document=document, drawings=drawings)


def as_csv(table: Table) -> str:
    """Rates are fractions, and each bound of an interval has a column. Pictures are left out."""
    columns = [
        column
        for place, heading in enumerate(table.header)
        for column in _csv_columns(heading, [row[place] for row in table.rows])
    ]
    # Without the mark, Excel reads UTF-8 as the local code page.
    return "\ufeff" + "".join(",".join(row) + "\r\n" for row in zip(*columns, strict=True))


def _csv_columns(heading: str, cells: list[Cell]) -> Iterator[list[str]]:
    if any(isinstance(cell, Picture) for cell in cells):
        return
    values = [cell.value if isinstance(cell, Rate) else cell for cell in cells]
    yield [csv_cell(each) for each in (heading, *values)]
    intervals = [cell.interval if isinstance(cell, Rate) else None for cell in cells]
    for place, part in enumerate(("low", "high", "palms with errors") * any(intervals)):
        parts = (interval and interval[place] for interval in intervals)
        yield [csv_cell(each) for each in (f"{heading}: {part}", *parts)]


def as_markdown(table: Table) -> str:
    def escaped(cell: Cell) -> str:
        return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", " ".join(cell_text(cell).split()))

    rule = ["---:" if table.is_numeric(place) else "---" for place in range(len(table.header))]
    rows = [map(escaped, table.header), rule, *(map(escaped, row) for row in table.rows)]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"### {escaped(table.title)}\n\n{escaped(table.caption)}\n\n{lines}"
