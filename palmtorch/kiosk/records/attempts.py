"""The optional collection of every attempt's pictures. They arrive here already encrypted."""

from collections.abc import Iterator
from typing import NamedTuple

from palmtorch.kiosk.records.store import RecordsTable


class StoredAttempt(NamedTuple):
    number: int
    time: float
    person: str
    outcome: str
    hand: bytes
    roi: bytes


class Attempts(RecordsTable):
    def add(self, person: str, outcome: str, hand: bytes, roi: bytes, limit: int) -> None:
        """Keep one more, and no more than the last `limit`."""
        with self._store.transaction():
            [(number,)] = self._store.run(
                "INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?) RETURNING number",
                *(self._clock.now(), person, outcome, hand, roi),
            )
            self._store.run("DELETE FROM attempts WHERE number <= ?", number - limit)

    def all(self) -> Iterator[StoredAttempt]:
        return map(StoredAttempt._make, self._store.scan("SELECT * FROM attempts ORDER BY number"))

    def forget_person(self, person: str) -> None:
        self._store.run("DELETE FROM attempts WHERE person = ?", person)

    def forget_before(self, moment: float) -> None:
        self._store.run("DELETE FROM attempts WHERE time < ?", moment)
