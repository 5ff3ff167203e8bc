"""Text files that list a database: CSV manifests, and CompNet's and CCNet's list files."""

import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from palmtorch.data.database import Database, Sample
from palmtorch.data.files import MAX_FILES, absolute
from palmtorch.data.layouts.words import SESSION, palm_name, session_number
from palmtorch.errors import InputError
from palmtorch.notes import counted, listed, note_on, short_names
from palmtorch.tables import find_header, open_text, read_rows

SUFFIXES = (".csv", ".tsv", ".txt")
MAX_BYTES = 256 * MAX_FILES

_COLUMNS = ("path", "palm", "session")
_REQUIRED = {"path", "palm"}
_SESSION_CELL = re.compile(rf"s?[0-9]{{1,9}}([.,]0+)?|{SESSION}", re.IGNORECASE)


class _Row(NamedTuple):
    place: str
    path: str
    palm: str
    session: int | None


def is_manifest(file: Path) -> bool:
    """Whether the file opens with a header that has the columns `path` and `palm`."""
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        return find_header(io.StringIO(text.read(1 << 16)), _REQUIRED.issubset) is not None


def list_pair(file: Path) -> tuple[Path, Path] | None:
    """`train.txt` and `test.txt`, or `train_x.txt` and `test_x.txt`, given either of them."""
    if not (match := re.fullmatch(r"(.*?)(?:train|test)(.*\.txt)", file.name)):
        return None
    train, test = (file.with_name(match[1] + role + match[2]) for role in ("train", "test"))
    return (train, test) if train.is_file() and test.is_file() else None


def read_listing(file: Path) -> Database:
    """A manifest or a list file. A train list and its test list become sessions 1 and 2."""
    if max(each.stat().st_size for each in list_pair(file) or [file]) > MAX_BYTES:
        raise InputError(f"{file}: past the limit of {MAX_BYTES // 10**6} MB for a list of images")
    if file.suffix.lower() != ".txt" or is_manifest(file):
        return _database(file, "CSV manifest", list(_manifest_rows(file)))
    if pair := list_pair(file):
        rows = [*_list_rows(pair[0], session=1), *_list_rows(pair[1], session=2)]
        return _database(file, f"List files {pair[0].name} and {pair[1].name}", rows)
    return _database(file, "List file", list(_list_rows(file, session=None)))


def _list_rows(file: Path, session: int | None) -> Iterator[_Row]:
    with open_text(file) as text:
        for number, line in enumerate(text, start=1):
            fields = line.strip().rsplit(maxsplit=1)
            if len(fields) == 1:
                raise InputError(f"{file}, line {number}: expected 'path label', not {fields[0]!r}")
            if fields:
                yield _Row(f"{file.name}, line {number}", fields[0].strip('"'), fields[1], session)


def _manifest_rows(file: Path) -> Iterator[_Row]:
    with open_text(file) as text:
        header = find_header(text, _REQUIRED.issubset)
    if not header:
        raise InputError(f"{file}: no header row names the columns 'path' and 'palm'")
    if repeated := [column for column in _COLUMNS if header.names.count(column) > 1]:
        raise InputError(f"{file}: there are two columns named '{repeated[0]}'")
    for line, cells in read_rows(file, header):
        try:
            yield _manifest_row(f"{file.name}, line {line}", header.names, cells)
        except InputError as error:
            raise InputError(f"{file}, line {line}: {error}") from None


def _manifest_row(place: str, columns: list[str], cells: list[str]) -> _Row:
    if any(cells[len(columns) :]):
        raise InputError("more cells than columns. Put quotes around a name with a comma in it.")
    path, palm, session = map(dict(zip(columns, cells, strict=False)).get, _COLUMNS)
    if not path or not palm:
        raise InputError(f"the {'palm' if path else 'path'} is missing")
    if session and not _SESSION_CELL.fullmatch(session):
        raise InputError(f"a session is a whole number, such as 1 or 2, not {session!r}")
    return _Row(place, path, palm, session_number(session) if session else None)


def _database(file: Path, layout: str, rows: list[_Row]) -> Database:
    rows = [
        row._replace(path=row.path.replace("\\", "/"), palm=palm_name(row.palm)) for row in rows
    ]
    base = _base_folder(file, rows)
    images = [image for row in rows if (image := _find(base, row.path))]
    if len(images) < len(rows):
        missing = [f"{row.path} ({row.place})" for row in rows if not _find(base, row.path)]
        count = counted(len(missing), "image")
        raise InputError(f"{file}: {count} not found: {listed(missing, 3)}")

    first_rows: dict[Path, _Row] = {}
    samples: dict[tuple[Path, int | None], Sample] = {}
    repeats = []
    for row, image, name in zip(rows, images, short_names([r.path for r in rows]), strict=True):
        if (first := first_rows.setdefault(image, row)).palm != row.palm:
            raise InputError(
                f"{file}: {row.path} is palm {first.palm} ({first.place}) "
                f"and also palm {row.palm} ({row.place})"
            )
        if (image, row.session) in samples:
            repeats.append(f"{name} ({row.place})")
        else:
            samples[image, row.session] = Sample(image, name, row.palm, row.session)
    notes = note_on(repeats, "repeated row", "ignored")
    return Database(samples.values(), str(file), layout, notes, repeats)


def _find(base: Path, path: str) -> Path | None:
    """The file, even if macOS spelt its accents in two characters and a keyboard in one."""
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    return next((file for it in spellings if (file := base / it).is_file()), None)


def _base_folder(file: Path, rows: list[_Row]) -> Path:
    """Where relative paths start. CompNet keeps its lists in `data/`, below that folder."""
    relative = [row.path for row in rows if not Path(row.path).is_absolute()]
    for base in (file.parent, absolute(file.parent).parent, Path()):
        if any(_find(base, path) for path in relative):
            return base
    return file.parent
