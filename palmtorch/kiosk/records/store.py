"""The file itself: its tables, its version and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from palmtorch.errors import InputError, PalmtorchError
from palmtorch.kiosk.records.clock import Clock

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"PalK")
_BUSY_SECONDS = 2

_SCHEMA = """
CREATE TABLE notes (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE people (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, hours TEXT NOT NULL, expires TEXT, card INTEGER,
    suspended INTEGER NOT NULL, leaving INTEGER NOT NULL, code TEXT UNIQUE, code_expires REAL,
    consented REAL, consent TEXT, enrolled REAL, pin TEXT
);
CREATE TABLE lockouts (
    subject TEXT PRIMARY KEY, failures INTEGER NOT NULL, boot TEXT NOT NULL, uptime REAL NOT NULL,
    time REAL NOT NULL
);
CREATE TABLE events (
    number INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, person TEXT NOT NULL,
    detail TEXT NOT NULL, count INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_person ON events (person);
CREATE TABLE attempts (
    number INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, person TEXT NOT NULL,
    outcome TEXT NOT NULL, hand BLOB NOT NULL, roi BLOB NOT NULL
)
"""


class RecordsError(PalmtorchError):
    """The records cannot be read or written just now, as when the disk is full."""


class RecordsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._mutex = threading.RLock()
        with self._translated():
            if not path.exists():
                path.touch(0o600)
            self._connection = self._connect()
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def run(self, statement: str, *values: Any) -> list[Any]:
        """The rows of one statement. A change is on the disk when this or `transaction` returns."""
        with self._mutex, self._translated():
            return self._connection.execute(statement, values).fetchall()

    def scan(self, statement: str, *values: Any) -> Iterator[Any]:
        """The rows of a long query, on a connection of its own so that the door never waits."""
        with self._translated(), closing(self._connect()) as connection:
            yield from connection.execute(statement, values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep all the changes inside, or none. No other writer comes between them."""
        with self._mutex, self._translated():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def value(self, name: str) -> Any:
        """A single stored value, or None."""
        rows = self.run("SELECT value FROM notes WHERE name = ?", name)
        return rows[0][0] if rows else None

    def set_value(self, name: str, value: Any) -> None:
        self.run("REPLACE INTO notes VALUES (?, ?)", name, value)

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds whatever was deleted."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._mutex:
            self._connection.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self.path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _prepare(self) -> None:
        if not self.run("SELECT 1 FROM sqlite_master"):
            self._create()
        if self.run("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise InputError(f"{self.path}: not the records of a palmtorch kiosk")
        if self.run("PRAGMA user_version")[0][0] > FORMAT_VERSION:
            raise InputError(f"{self.path}: written by a newer palmtorch. Upgrade to open it.")
        for setting in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
            self.run(f"PRAGMA {setting}")

    def _create(self) -> None:
        with self.transaction():
            if self.run("SELECT 1 FROM sqlite_master"):
                return  # another process was quicker
            for statement in _SCHEMA.split(";"):
                self.run(statement)
            self.run(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.run(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise RecordsError(f"{self.path}: {error}") from error


class RecordsTable:
    def __init__(self, store: RecordsFile, clock: Clock) -> None:
        self._store, self._clock = store, clock
