"""The cells of a score file as columns of text, and a column of text as scores."""

from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from palmtorch.errors import InputError
from palmtorch.notes import counted, listed
from palmtorch.tables import HEADER_LINES, NOT_UTF_8, SPACES, TableHeader, open_text, read_rows

MAX_BYTES = 16 * 10**9
MAX_SCORES = 100_000_000

_MISSING = ["", "nan", "none", "na", "n/a", "#n/a", "null"]
_MAYBE_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$"


def as_number(text: pl.Expr) -> pl.Expr:
    """With a decimal point or comma; null for anything else."""
    return text.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)


def read_head(file: Path) -> tuple[list[str], str]:
    """The first lines, and the character that ends a line."""
    if not file.is_file():
        raise InputError(f"{file}: there is no such score file")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: past the limit of {MAX_BYTES // 10**9} GB for a score file")
    with open_text(file) as text:
        return list(islice(text, HEADER_LINES)), "\r" if text.newlines == "\r" else "\n"


def read_lines(file: Path) -> pl.DataFrame:
    """`line` and `text`, without comments and empty lines."""
    text = pl.col("text")
    is_comment = text.str.starts_with("#") & ~text.str.starts_with("#N/A")
    lines = _scan(file, ["text"], 0, separator="\0", quote_char=None).filter(~is_comment)
    try:
        return lines.with_columns(text.str.strip_chars()).filter(text != "").collect()
    except pl.exceptions.ComputeError:
        raise InputError(f"{file}: {NOT_UTF_8}") from None


def read_columns(file: Path, header: TableHeader, wanted: dict[str, int]) -> pl.DataFrame:
    """`line`, and the wanted columns under their new names, without the empty rows."""
    width = len(header.names)
    names = [str(place) for place in range(width + 1)]  # The spare one shows a row too long.
    cells = pl.col(names).fill_null("").str.strip_chars(' "\t')

    def tidied(rows: pl.LazyFrame) -> pl.DataFrame:
        rows = rows.with_columns(cells).filter(pl.any_horizontal(pl.col(names) != ""))
        count = pl.max_horizontal((pl.col(name) != "") * (int(name) + 1) for name in names)
        kept = {role: str(place) for role, place in wanted.items()}
        return rows.select("line", cells=count, **kept).collect(engine="streaming")

    def split(rows: pl.DataFrame) -> pl.LazyFrame:
        columns = pl.col("cells").list.to_struct(fields=names).struct.unnest()
        return rows.lazy().filter(pl.col("line") > header.line).select("line", columns)

    if header.separator == SPACES:
        words = pl.col("text").str.extract_all(r"\S+")
        return tidied(split(read_lines(file).select("line", cells=words)))
    try:
        rows = _scan(file, names, header.line, separator=header.separator)
        breaks = pl.sum_horizontal(pl.col(names).str.count_matches("\n", literal=True))
        return tidied(rows.with_columns(pl.col("line") + breaks.cum_sum() - breaks))
    except pl.exceptions.ComputeError:  # Polars refuses the stray quotes that people type.
        schema = pl.Schema({"line": pl.Int64(), "cells": pl.List(pl.String)})
        return tidied(split(pl.DataFrame(read_rows(file, header), schema, orient="row")))


def parse_scores(file: Path, rows: pl.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The column `score` as (N,) float64 with NaN for a missing one, and a note on those."""
    if len(rows) > MAX_SCORES:
        raise InputError(f"{file}: past the limit of {MAX_SCORES:,} scores")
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


def _scan(file: Path, names: list[str], skipped: int, **dialect: str | None) -> pl.LazyFrame:
    return pl.scan_csv(
        file.absolute(),
        glob=False,
        has_header=False,
        skip_lines=skipped,
        eol_char=read_head(file)[1],
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        **dialect,  # type: ignore[arg-type]
    ).with_row_index("line", skipped + 1)
