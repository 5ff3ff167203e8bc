"""The log of everything that happens at the door and at the operator's desk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

from palmtorch.errors import InputError
from palmtorch.kiosk.records.store import RecordsTable
from palmtorch.tables import csv_cell

MOST_EVENTS = 1_000_000
_REPEAT_SECONDS = 60


class EventKind(StrEnum):
    ADMITTED = "admitted"
    REFUSED = "refused"
    ABANDONED = "abandoned"
    LOCKED_OUT = "locked-out"
    UNCONFIRMED = "unconfirmed"
    INVITED = "invited"
    BAD_CODE = "bad-code"
    CONSENTED = "consented"
    ENROLLED = "enrolled"
    NOT_ENROLLED = "not-enrolled"
    CHANGED = "changed"
    DELETED = "deleted"
    OPERATOR = "operator"
    BAD_PASSWORD = "bad-password"
    FAULT = "fault"
    RECOVERED = "recovered"
    SERVICE = "service"


# These cost nothing to cause, so a run of the same one is counted in a single row.
_CHEAP = (EventKind.LOCKED_OUT, EventKind.BAD_PASSWORD, EventKind.ABANDONED)


class Event(NamedTuple):
    number: int
    time: float
    kind: str
    person: str
    detail: str
    times: int

    def fields(self) -> dict[str, Any]:
        when = datetime.fromtimestamp(self.time).astimezone().isoformat(timespec="seconds")
        return {
            "time": when,
            "event": self.kind,
            "id": self.person,
            "detail": self.detail,
            "count": self.times,
        }


@dataclass(frozen=True)
class EventFilter:
    """An empty field lets everything through. `since` and `until` are whole local days."""

    kind: str = ""
    person: str = ""
    since: str = ""
    until: str = ""

    def conditions(self) -> dict[str, Any]:
        if self.kind and self.kind not in list(EventKind):
            raise InputError(
                f"There is no event '{self.kind}'. Choose from: {', '.join(EventKind)}."
            )
        given = {
            "kind = ?": self.kind,
            "person = ?": self.person.strip(),
            "time >= ?": self.since and _timestamp(self.since, time.min),
            "time <= ?": self.until and _timestamp(self.until, time.max),
        }
        return {condition: value for condition, value in given.items() if value != ""}


def parse_day(text: str) -> date:
    try:
        day = datetime.strptime(text.strip(), "%Y-%m-%d").date()
    except ValueError:
        day = date.min
    if not 1970 <= day.year < 9999:
        raise InputError(f"Write a date as year-month-day, such as 2031-12-31, not '{text[:40]}'.")
    return day


def _timestamp(day: str, moment: time) -> float:
    return datetime.combine(parse_day(day), moment).timestamp()


class Events(RecordsTable):
    def log(self, kind: EventKind, person: str = "", detail: str = "") -> None:
        now = self._clock.now()
        if kind in _CHEAP and self._store.run(
            """UPDATE events SET count = count + 1 WHERE number = (SELECT max(number) FROM events)
            AND (kind, person, detail) = (?, ?, ?) AND abs(time - ?) < ? RETURNING 1""",
            *(kind, person, detail, now, _REPEAT_SECONDS),
        ):
            return
        self._store.run(
            "INSERT INTO events (time, kind, person, detail) VALUES (?, ?, ?, ?)",
            *(now, kind, person, detail),
        )

    def find(
        self, wanted: EventFilter | None = None, *, before: int | None = None, limit: int = -1
    ) -> Iterator[Event]:
        """Newest first, from below the event number `before`."""
        conditions = (wanted or EventFilter()).conditions()
        if before is not None:
            conditions["number < ?"] = before
        where = " AND ".join(conditions) or "1"
        query = f"SELECT * FROM events WHERE {where} ORDER BY number DESC LIMIT ?"
        return map(Event._make, self._store.scan(query, *conditions.values(), limit))

    def forget_before(self, moment: float) -> None:
        self._store.run("DELETE FROM events WHERE time < ?", moment)

    def trim(self) -> None:
        self._store.run(
            "DELETE FROM events WHERE number <= (SELECT max(number) FROM events) - ?", MOST_EVENTS
        )


def as_csv(events: Iterable[Event]) -> Iterator[str]:
    """The text of a CSV file, in pieces. No cell can be taken for a formula."""
    yield "time,event,id,detail,count\r\n"
    rows = (",".join(map(csv_cell, event.fields().values())) + "\r\n" for event in events)
    while batch := "".join(islice(rows, 1000)):
        yield batch
