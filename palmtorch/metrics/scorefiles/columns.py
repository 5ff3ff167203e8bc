"""The cells of a score file as chunks of text columns, and those chunks as numbers."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from palmtorch.errors import InputError
from palmtorch.metrics.scorefiles import MAX_PAIRS
from palmtorch.notes import counted, listed
from palmtorch.tables import HEADER_LINES, SPACES, TableHeader, open_text, read_rows

MAX_BYTES = 16 * 10**9

_BLOCK_CHARACTERS = 1 << 22
_BLOCK_ROWS = 50_000  # Where the csv module reads.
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


def read_head(file: Path) -> pl.DataFrame:
    """What `read_lines` gives of the lines in which a title may stand."""
    return _content(pl.concat(islice(_blocks(file, 0), HEADER_LINES)))


def read_lines(file: Path) -> Iterator[pl.DataFrame]:
    """Chunks of `line` and `text`, without comments and empty lines."""
    return map(_content, _blocks(file, _BLOCK_CHARACTERS))


def read_columns(file: Path, header: TableHeader, wanted: dict[str, int]) -> Iterator[pl.DataFrame]:
    """Chunks of `line` and the wanted columns under their new names, without the empty rows."""
    cells, width = pl.col("cells"), len(header.names)
    kept = {role: cells.list.get(place).str.strip_chars() for role, place in wanted.items()}
    is_long = cells.list.slice(width).list.join("").str.contains(r"\S")
    for rows in _split(file, header):
        rows = rows.with_columns(text=cells.list.join(""), count=cells.list.len())
        rows = rows.filter(pl.col("text").str.contains(r"\S"))
        refuse_first(file, rows.filter(pl.col("text").str.contains("\0")), "it holds a NUL byte")
        uneven = rows.filter((pl.col("count") < width) | is_long)
        refuse_first(file, uneven, f"{{count}} cells, not {width}")
        yield rows.select("line", **kept)


def parse_scores(
    file: Path, chunks: Iterable[pl.DataFrame], **kept: pl.Expr
) -> tuple[pl.DataFrame, list[str]]:
    """`line`, `value` (NaN if the `score` is missing) and `kept`, and a note on the missing."""
    parts, total = [], 0
    firsts: dict[str, pl.DataFrame] = {}
    for chunk in chunks:
        if (total := total + len(chunk)) > MAX_PAIRS:
            raise InputError(f"{file}: past the limit of {MAX_PAIRS:,} scores")
        rows = chunk.select(
            "line", "score", **kept, value=as_number(pl.col("score")).fill_null(np.nan)
        )
        parts.append(rows.drop("score"))
        # A comma is judged by the whole file, for which the first score of each sort is enough.
        for sort, found in _sorts(rows).items():
            if len(found):
                firsts.setdefault(sort, found.head(1))

    if "wrong" in firsts:
        refuse_first(file, firsts["wrong"], "{score!r} is not a finite number")
    rows = pl.concat(parts)
    missing = rows["line"].filter(rows["value"].is_nan()).to_list()
    if len(missing) == total:
        raise InputError(f"{file}: it holds no scores")
    if "comma" in firsts and ("point" in firsts or "decimal comma" not in firsts):
        doubt = "the comma in {score!r} may or may not be a decimal mark"
        advice = "Write scores with a decimal point and no thousands separator."
        refuse_first(file, firsts["comma"], f"{doubt}. {advice}")
    count, lines = counted(len(missing), "comparison"), listed(missing)
    note = f"{file.name}: {count} without a score, and so in no rate: line {lines}"
    return rows, [note] if missing else []


def refuse_first(file: Path, faulty: pl.DataFrame, cause: str) -> None:
    """Raise for the first of these rows, if any. `cause` may name its columns in braces."""
    if len(faulty):
        row = {name: str(cell)[:40] for name, cell in faulty.row(0, named=True).items()}
        raise InputError(f"{file}, line {row['line']}: {cause.format(**row)}")


def _sorts(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    text = pl.col("score")
    unusable = rows.filter(~pl.col("value").is_finite())
    commas = rows.filter(text.str.contains(",", literal=True))
    return {
        "wrong": unusable.filter(~text.str.to_lowercase().is_in(_MISSING)),
        "point": rows.filter(text.str.contains(".", literal=True)),
        "comma": commas,
        "decimal comma": commas.filter(~text.str.contains(_MAYBE_THOUSANDS)),
    }


def _content(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    is_comment = text.str.starts_with("#") & ~text.str.starts_with("#N/A")
    return lines.filter(~is_comment).with_columns(text.str.strip_chars()).filter(text != "")


def _blocks(file: Path, characters: int) -> Iterator[pl.DataFrame]:
    """`line` and `text`. Polars' own reader knows one kind of line end, and takes `x^` for zlib."""
    check_file(file)
    with open_text(file) as text:
        first, block = 1, "\n"
        while block.endswith("\n"):
            block = text.read(characters) + text.readline()
            lines = pl.Series("text", [block.removesuffix("\n")]).str.split("\n").explode()
            yield lines.to_frame().with_row_index("line", first)
            first += len(lines)


def _split(file: Path, header: TableHeader) -> Iterator[pl.DataFrame]:
    """`line` and `cells`. The slower csv module takes over where the quotes matter."""
    text, separator = pl.col("text"), header.separator
    cell = f'( *"[^"{separator}]*")?[^"{separator}]*'
    for block in _blocks(file, _BLOCK_CHARACTERS):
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
            while batch := list(islice(joined, _BLOCK_ROWS)):
                lines = pl.DataFrame(batch, block.schema, orient="row")
                yield lines.select("line", cells=text.str.split("\r"))
            return
