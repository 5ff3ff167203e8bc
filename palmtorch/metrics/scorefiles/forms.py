"""The forms of score file: a CSV table, bob's columns, and pyeer's two lists."""

from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from palmtorch.errors import InputError
from palmtorch.metrics.scorefiles.columns import (
    as_number,
    check_file,
    parse_scores,
    read_columns,
    read_head,
    read_lines,
    refuse_first,
)
from palmtorch.notes import counted, note_on
from palmtorch.tables import HEADER_LINES, SPACES, TableHeader, find_header, open_text

ScoreKind = Literal["distance", "similarity"]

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
_GENUINE = ["1", "1.0", "+1", "true", "yes", "genuine"]
_IMPOSTOR = ["0", "0.0", "-1", "-1.0", "false", "no", "impostor", "imposter"]
_SIDES = ("probe", "reference")


class Identities(NamedTuple):
    """Who is in each pair.

    Attributes:
        probes, references: (N,) indexes into `images`.
        labels: For each image, the number of its palm.
        images: The name of each image, and of its palm.
        names_probes: Whether the file tells a palm's probes apart.
    """

    probes: np.ndarray
    references: np.ndarray
    labels: np.ndarray
    images: list[tuple[str, str]]
    names_probes: bool


class ScoreTable(NamedTuple):
    """(N,) scores as they were written, and whether each is of a genuine pair."""

    scores: np.ndarray
    genuine: np.ndarray
    form: str
    notes: list[str]
    identities: Identities | None = None
    kind: ScoreKind | None = None


def read_table(file: Path) -> ScoreTable:
    """A CSV file with a header, or bob's 2, 4 or 5 columns."""
    form, header = _recognise(file)
    places = _places(file, header.names)
    chunks = read_columns(file, header, places)
    kinds: dict[str, ScoreKind] = {"distance": "distance", "similarity": "similarity"}
    kind = kinds.get(header.names[places["score"]])

    if not {"probe_palm", "reference_palm"} <= places.keys():
        truth = pl.col("truth").str.to_lowercase()
        rows, notes = parse_scores(
            file,
            chunks,
            truth=pl.col("truth").cast(pl.Categorical(pl.Categories.random())),
            is_known=truth.is_in(_GENUINE + _IMPOSTOR),
            genuine=truth.is_in(_GENUINE),
        )
        wrong = rows.filter(~pl.col("is_known"))
        refuse_first(file, wrong, "{truth!r} is neither genuine (1) nor impostor (0 or -1)")
        return ScoreTable(_scores(rows), rows["genuine"].to_numpy(), form, notes, kind=kind)

    # Each name is stored once. No cell holds a NUL, so that can part a palm from its image.
    spelling = pl.Categorical(pl.Categories.random())
    names = {
        side: pl.concat_str(
            f"{side}_palm", side if side in places else f"{side}_palm", separator="\0"
        ).cast(spelling)
        for side in _SIDES
    }
    is_nameless = pl.any_horizontal(pl.col("probe_palm", "reference_palm") == "")
    rows, notes = parse_scores(file, chunks, is_nameless=is_nameless, **names)
    refuse_first(file, rows.filter("is_nameless"), "a subject is missing")
    who = _identities(rows, names_probes="probe" in places)
    if set(_SIDES) <= places.keys() and (same := int((who.probes == who.references).sum())):
        notes.append(
            f"{file.name}: the same name is on both sides of {counted(same, 'pair')}. If that is "
            "the same image, it flatters the result"
        )
    labels = who.labels.astype(np.int32)  # Halves the two (N,) arrays below.
    genuine = labels[who.probes] == labels[who.references]
    return ScoreTable(_scores(rows), genuine, form, notes, who, kind)


def read_lists(genuine_file: Path, impostor_file: Path) -> ScoreTable:
    """Two files, in which the last word of each line is a score."""
    (genuine, notes), (impostor, more) = _read_list(genuine_file), _read_list(impostor_file)
    if genuine_file.samefile(impostor_file):
        raise InputError(f"{genuine_file}: it is given as both the genuine and the impostor scores")
    truth = np.arange(len(genuine) + len(impostor)) < len(genuine)
    return ScoreTable(np.concatenate([genuine, impostor]), truth, "two lists", notes + more)


def _read_list(file: Path) -> tuple[np.ndarray, list[str]]:
    trimmed = pl.col("text").str.strip_chars_end(";, \t").str.strip_chars_end()
    words = trimmed.str.extract_all(r"\S+")
    score = trimmed.str.extract(r"\S+$", 0).str.strip_chars('"')
    head = read_head(file).with_columns(score=score, words=words).drop_nulls()
    scored = head.filter(as_number(pl.col("score")).is_not_null())
    # A title may end in a number, but then has more words than the scores below it.
    is_bare = pl.col("words").list.len() == 1
    scored = scored.filter(is_bare | ~is_bare.last())

    has_fraction = pl.col("words").list.head(pl.col("words").list.len() - 1)
    has_fraction = has_fraction.list.eval(as_number(pl.element()) % 1 > 0).list.any()
    refuse_first(file, scored.filter(has_fraction), "it holds several scores. Write one a line.")
    if len(head) > 1 and head["text"][1:].str.contains(".", literal=True).all():
        pandas_heading = head.filter(line=1, text="0")
        refuse_first(
            file, pandas_heading, "0 may be a heading or a score. Delete it, or write 0.0."
        )

    is_title = pl.col("line") < (scored["line"].first() or 0)
    titles = [repr(text[:40]) for text in head.filter(is_title)["text"]]
    chunks = (lines.filter(~is_title).select("line", score=score) for lines in read_lines(file))
    rows, notes = parse_scores(file, (chunk.drop_nulls() for chunk in chunks))
    return _scores(rows), note_on(titles, "line", f"of {file.name} taken for a title") + notes


def _scores(rows: pl.DataFrame) -> np.ndarray:
    return rows["value"].to_numpy(writable=True)


def _recognise(file: Path) -> tuple[str, TableHeader]:
    def is_header(names: set[str]) -> bool:
        roles = [role for role, headings in _HEADINGS.items() if names & set(headings)]
        return "score" in roles and len(roles) > 1

    check_file(file)
    with open_text(file) as text:
        head = list(islice(text, HEADER_LINES))
    if header := find_header((line.lstrip("# ") for line in head), is_header, SPACES):
        return "columns" if header.separator == SPACES else "CSV", header
    for cells in (line.split() for line in head if not line.startswith("#")):
        if (
            len(cells) in _BOB_COLUMNS
            and pl.select(as_number(pl.lit(cells[-1]))).item() is not None
        ):
            return f"bob's {len(cells)} columns", TableHeader(0, SPACES, _BOB_COLUMNS[len(cells)])
    raise InputError(
        f"{file}: not a score file of a known form. A CSV file needs a header with `score` and "
        "either `genuine` or both `probe_subject_id` and `bio_ref_subject_id`. For files with one "
        "score a line, use --genuine and --impostor."
    )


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


def _identities(rows: pl.DataFrame, names_probes: bool) -> Identities:
    spellings = pl.concat(rows[side].unique() for side in _SIDES).unique()
    # Two spellings of an accent are one name.
    names = spellings.cast(pl.String).str.normalize("NFC")
    codes = spellings.to_physical().to_numpy()
    index = np.empty(codes.max() + 1, np.int32)
    index[codes] = names.rank("dense").to_numpy() - 1
    probes, references = (index[rows[side].to_physical().to_numpy()] for side in _SIDES)
    images = (
        names.unique()
        .sort()
        .str.splitn("\0", 2)
        .struct.rename_fields(["palm", "image"])
        .struct.unnest()
    )
    labels = images["palm"].rank("dense").cast(pl.Int64).to_numpy() - 1
    return Identities(probes, references, labels, images["image", "palm"].rows(), names_probes)
