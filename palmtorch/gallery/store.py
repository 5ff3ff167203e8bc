"""The SQLite file: a sealed header, and sealed records that only the header leads to."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import RLock

import safetensors.torch
from cryptography.exceptions import InvalidTag
from torch import Tensor

from palmtorch.gallery import keys
from palmtorch.gallery.errors import GalleryError
from palmtorch.gallery.header import Header, Palm

FORMAT_VERSION = 2
ROIS = "rois"
"""The kind of record that holds a palm's ROIs. That of its templates is a model's fingerprint."""
STATE = "state"
BUSY_SECONDS = 60.0

_APPLICATION_ID = int.from_bytes(b"palm")
_PAGE_BYTES = 4096
_SCHEMA = f"""
    PRAGMA page_size = {_PAGE_BYTES};
    PRAGMA auto_vacuum = NONE;
    PRAGMA application_id = {_APPLICATION_ID};
    CREATE TABLE header (key_check BLOB NOT NULL, sealed BLOB NOT NULL);
    CREATE TABLE records (name BLOB, kind TEXT, sealed BLOB NOT NULL, PRIMARY KEY (name, kind));
"""
# A write-ahead log would keep removed records; the default journal is gone after each change.
# A long change stays in memory, since spilling it would lock readers out until it is done.
_PRAGMAS = """
    PRAGMA secure_delete = ON;
    PRAGMA synchronous = EXTRA;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_spill = OFF;
"""

_DAMAGED = "the gallery is damaged, or was changed without its key. Restore a backup"
_CAUSES = {
    sqlite3.SQLITE_BUSY: "another process keeps the gallery locked. Try again when it is done",
    sqlite3.SQLITE_CANTOPEN: "the gallery, or the journal beside it, cannot be opened",
    sqlite3.SQLITE_FULL: "the disk is full. Nothing was changed",
    sqlite3.SQLITE_IOERR: "the disk has failed or is full. Nothing was changed",
    sqlite3.SQLITE_NOTADB: "not a palmtorch gallery, or a damaged one",
    sqlite3.SQLITE_READONLY: "the gallery or its folder is read-only",
}


class Store:
    """Records are read and written inside `reading` or `writing`, by one thread at a time."""

    _database: sqlite3.Connection
    _file: tuple[int, int, int]

    def __init__(self, path: Path, key_path: Path, private_key: bool = True) -> None:
        self.path, self.key_path, self._private_key = path, key_path, private_key
        self._lock = RLock()
        self._seen: tuple[int, Header] | None = None
        self._closed = False
        self._connect()
        try:
            with self.reading():
                pass
        except BaseException:
            self.close()
            raise

    @staticmethod
    def create(path: Path, key_path: Path, header: Header, state: Mapping[str, Tensor]) -> None:
        """Make a new gallery, unless another process just has."""
        key = keys.keep_key(key_path, keys.new_key())
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
            database.executescript(_SCHEMA)
            _put_state(database, header, state)
            _put_header(database, key, header)
            with suppress(FileExistsError), keys.atomic_write(path) as draft:
                draft.write_bytes(database.serialize())

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._database.close()

    @contextmanager
    def reading(self) -> Iterator[Header]:
        """The gallery as it is now. The header is the same object until something changes."""
        with self._transaction("BEGIN") as (_, header):
            yield header

    @contextmanager
    def writing(self) -> Iterator[Header]:
        """A header to change. It is saved with the records when the block ends, or nothing is."""
        with self._transaction("BEGIN IMMEDIATE") as (version, header):
            draft = header.draft()
            yield draft
            _put_header(self._database, self.key, draft)
            self._seen = None
            self._database.commit()
            self._seen = version, draft
            with suppress(GalleryError):  # Our own change is no reason to read the file again.
                if (now := self._identity())[:2] == self._file[:2]:
                    self._file = now

    def get(self, id: str, palm: Palm, kind: str) -> Tensor:
        return self.get_record(id, palm, kind)["samples"]

    def get_record(self, id: str, palm: Palm, kind: str) -> dict[str, Tensor]:
        return self._get(palm.key, kind, id)

    def put(self, id: str, palm: Palm, kind: str, samples: Tensor, **more: Tensor) -> None:
        _put(self._database, palm.key, kind, id, {"samples": samples, **more})

    def get_state(self, header: Header) -> dict[str, Tensor]:
        return self._get(header.state_key, STATE, "") if header.state_key else {}

    def put_state(self, header: Header, state: Mapping[str, Tensor]) -> None:
        _put_state(self._database, header, state)

    def erase(self, palms: tuple[Palm, ...]) -> None:
        names = [(_name(palm.key),) for palm in palms]
        self._database.executemany("DELETE FROM records WHERE name = ?", names)

    def erase_templates(self, but: Iterable[str] = ()) -> None:
        kept = [ROIS, STATE, *but]
        marks = ", ".join("?" * len(kept))
        self._database.execute(f"DELETE FROM records WHERE kind NOT IN ({marks})", kept)

    def check(self, header: Header) -> None:
        """Open every record."""
        if self._database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise self._error(_DAMAGED)
        self.get_state(header)
        for id, palm in header.palms():
            for kind in (ROIS, *header.templates):
                self.get(id, palm, kind)

    def copy_to(self, path: Path) -> None:
        with explained(path.parent), closing(sqlite3.connect(path)) as copy:
            self._database.backup(copy)

    def _connect(self) -> None:
        self._file, self._seen = self._identity(), None
        with explained(self.path):
            self._database = connect(self.path)

    def _identity(self) -> tuple[int, int, int]:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            raise self._error("there is no such gallery") from None
        except OSError as error:
            raise self._error(f"cannot be opened ({error.strerror})") from error
        return status.st_dev, status.st_ino, status.st_mtime_ns

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[tuple[int, Header]]:
        with self._lock, explained(self.path):
            if self._closed:
                raise self._error("the gallery has been closed")
            # SQLite notices neither a file put in its place nor one backup copied over another.
            if self._identity() != self._file:
                self._database.close()
                self._connect()
            if self._seen is None:
                self._database.executescript(_PRAGMAS)
            self._database.execute(begin)
            try:
                version = self._pragma("data_version")
                if self._seen is None or self._seen[0] != version:
                    self._seen = version, self._read_header()
                yield self._seen
            finally:
                self._database.rollback()

    def _read_header(self) -> Header:
        if self._pragma("application_id") != _APPLICATION_ID:
            raise self._error(_CAUSES[sqlite3.SQLITE_NOTADB])
        if (version := self._pragma("user_version")) > FORMAT_VERSION:
            raise self._error(f"a newer palmtorch saved it (format {version}). Upgrade to open it")
        self.key = keys.read_key(self.key_path, self._private_key)
        row = self._database.execute("SELECT key_check, sealed FROM header").fetchone()
        with self._authentic():
            key_check, sealed = row
            if key_check != _key_check(self.key):
                raise self._error(f"{self.key_path} is not the key of this gallery")
            sealed, salt = sealed[: -keys.KEY_BYTES], sealed[-keys.KEY_BYTES :]
            text = keys.unseal(keys.derive(self.key, "header", salt), sealed, f"format {version}")
        return (
            Header.from_format_1(json.loads(text))
            if version == 1
            else Header.model_validate_json(text)
        )

    def _get(self, key: str, kind: str, id: str) -> dict[str, Tensor]:
        query = "SELECT sealed FROM records WHERE name = ? AND kind = ?"
        row = self._database.execute(query, (_name(key), kind)).fetchone()
        with self._authentic(f" (the record of '{id}')" if id else ""):
            return safetensors.torch.load(keys.unseal(bytes.fromhex(key), row[0], f"{kind}/{id}"))

    @contextmanager
    def _authentic(self, which: str = "") -> Iterator[None]:
        try:
            yield
        except (InvalidTag, TypeError, ValueError) as error:  # Altered, missing or cut short.
            raise self._error(_DAMAGED + which) from error

    def _pragma(self, name: str) -> int:
        return self._database.execute(f"PRAGMA {name}").fetchone()[0]

    def _error(self, cause: str) -> GalleryError:
        return GalleryError(f"{self.path}: {cause}")


def connect(path: Path) -> sqlite3.Connection:
    """A connection that never creates the file, and leaves transactions to its user."""
    address = f"{path.as_uri()}?mode=rw"
    return sqlite3.connect(
        address, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """SQLite's errors, in the user's terms."""
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # A damaged schema is quoted in errors.
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _DAMAGED)
        raise GalleryError(f"{path}: {cause}") from error


def _name(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()[:16]


def _key_check(key: bytes) -> bytes:
    return keys.derive(key, "key check")


def _put(
    database: sqlite3.Connection, key: str, kind: str, id: str, tensors: Mapping[str, Tensor]
) -> None:
    content = safetensors.torch.save({name: part.contiguous() for name, part in tensors.items()})
    sealed = keys.seal(bytes.fromhex(key), content, f"{kind}/{id}")
    database.execute("INSERT INTO records VALUES (?, ?, ?)", (_name(key), kind, sealed))


def _put_state(database: sqlite3.Connection, header: Header, state: Mapping[str, Tensor]) -> None:
    database.execute("DELETE FROM records WHERE kind = ?", (STATE,))
    header.state_key = keys.new_key().hex() if state else None
    if header.state_key:
        _put(database, header.state_key, STATE, "", state)


def _put_header(database: sqlite3.Connection, key: bytes, header: Header) -> None:
    # SQLite can leave stale copies of a row's first bytes when it rearranges a page, but it always
    # zeroes overflow pages. The padding puts the salt on one: an old header is lost with its salt,
    # and with it the keys to whatever is left of removed records.
    text, salt = header.model_dump_json().encode().ljust(_PAGE_BYTES), keys.new_key()
    sealed = keys.seal(keys.derive(key, "header", salt), text, f"format {FORMAT_VERSION}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    database.execute("DELETE FROM header")
    database.execute("INSERT INTO header VALUES (?, ?)", (_key_check(key), sealed + salt))
