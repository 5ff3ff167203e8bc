"""The cells of a score file as columns of text, and a column of text as scores."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from palmtorch.errors import InputError
from palmtorch.metrics.scorefiles import MAX_PAIRS
from palmtorch.notes import counted, listed
from palmtorch.tables import SPACES, TableHeader, open_text, read_rows

MAX_BYTES = 16 * 10**9

_BLOCK_CHARACTERS = 1 << 22
_MISSING = ["", "nan", "none", "na", "n/a", "#n/a", "null"]
_MAYBE_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$"


def as_number(text: pl.Expr) -> pl.Expr:
    """With a decimal point or comma; null for anything else."""
    return text.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)


def check_file(file: Path) -> None:
    if not file.is_file():
        raise InputError(f"{file}: there is no such score file")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: past the limit of {MAX_BYTES // 10**9} GB for a score file")


def read_lines(file: Path) -> pl.DataFrame:
    """`line` and `text`, without comments and empty lines."""
    text = pl.col("text")
    is_comment = text.str.starts_with("#") & ~text.str.starts_with("#N/A")
    lines = pl.concat(_blocks(file)).lazy().filter(~is_comment)
    return lines.with_columns(text.str.strip_chars()).filter(text != "").collect()


def read_columns(file: Path, header: TableHeader, wanted: dict[str, int]) -> pl.DataFrame:
    """`line`, and the wanted columns under their new names, without the empty rows."""
    cells, width, parts = pl.col("cells"), len(header.names), []
    kept = {role: cells.list.get(place).str.strip_chars() for role, place in wanted.items()}
    is_long = cells.list.slice(width).list.join("").str.contains(r"\S")
    for rows in _split(file, header):
        rows = rows.with_columns(text=cells.list.join(""), count=cells.list.len())
        rows = rows.filter(pl.col("text").str.contains(r"\S"))
        refuse_first(file, rows.filter(pl.col("text").str.contains("\0")), "it holds a NUL byte")
        uneven = rows.filter((pl.col("count") < width) | is_long)
        refuse_first(file, uneven, f"{{count}} cells, not {width}")
        parts.append(rows.select("line", **kept))
    return pl.concat(parts)


def parse_scores(file: Path, rows: pl.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The column `score` as (N,) float64 with NaN for a missing one, and a note on those."""
    if len(rows) > MAX_PAIRS:
        raise InputError(f"{file}: past the limit of {MAX_PAIRS:,} scores")
    text = pl.col("score")
    rows = rows.select("line", "score", value=as_number(text))
    unusable = rows.filter(~pl.col("value").is_finite().fill_null(False))
    is_wrong = ~text.str.to_lowercase().is_in(_MISSING)
    refuse_first(file, unusable.filter(is_wrong), "{score!r} is not a finite number")
    if len(unusable) == len(rows):
        raise InputError(f"{file}: it holds no scores")
    commas = rows.filter(text.str.contains(",", literal=True))
    has_points = rows["score"].str.contains(".", literal=True).any()
    if has_points or commas["score"].str.contains(_MAYBE_THOUSANDS).all():
        doubt = "the comma in {score!r} may or may not be a decimal mark"
        advice = "Write scores with a decimal point and no thousands separator."
        refuse_first(file, commas, f"{doubt}. {advice}")
    count, lines = counted(len(unusable), "comparison"), listed(unusable["line"].to_list())
    note = f"{file.name}: {count} without a score, and so in no rate: line {lines}"
    return rows["value"].to_numpy(writable=True), [note] if len(unusable) else []


def refuse_first(file: Path, faulty: pl.DataFrame, cause: str) -> None:
    """Raise for the first of these rows, if any. `cause` may name its columns in braces."""
    if len(faulty):
        row = {name: str(cell)[:40] for name, cell in faulty.row(0, named=True).items()}
        raise InputError(f"{file}, line {row['line']}: {cause.format(**row)}")


def _blocks(file: Path) -> Iterator[pl.DataFrame]:
    """`line` and `text`. Polars' own reader knows one kind of line end, and takes `x^` for zlib."""
    check_file(file)
    with open_text(file) as text:
        first, block = 1, "\n"
        while block.endswith("\n"):
            block = text.read(_BLOCK_CHARACTERS) + text.readline()
            lines = pl.Series("text", [block.removesuffix("\n")]).str.split("\n").explode()
            yield lines.to_frame().with_row_index("line", first)
            first += len(lines)


def _split(file: Path, header: TableHeader) -> Iterator[pl.DataFrame]:
    """`line` and `cells`. The slower csv module takes over where the quotes matter."""
    text, separator = pl.col("text"), header.separator
    cell = f'( *"[^"{separator}]*")?[^"{separator}]*'
    for block in _blocks(file):
        lines = block.filter(pl.col("line") > header.line)
        if separator == SPACES:
            lines = lines.filter(~text.str.starts_with("#"))
            yield lines.select("line", cells=text.str.extract_all(r"\S+"))
        elif lines["text"].str.contains(f"^{cell}({separator}{cell})*$").all():
            unquoted = text.str.replace_all('"', "", literal=True)
            yield lines.select("line", cells=unquoted.str.split(separator))
        else:
            rows = read_rows(file, header._replace(line=lines["line"][0] - 1))
            # Polars builds lists slowly from Python's. Text mode has left no CR in a cell.
            joined = ((line, "\r".join(cells)) for line, cells in rows)
            lines = pl.DataFrame(joined, lines.schema, orient="row")
            yield lines.select("line", cells=text.str.split("\r"))
            return
