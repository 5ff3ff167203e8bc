"""What an operator can do, from the page or from the command line.

To get in, a person needs both their record and their palm, which are in two files. Enrolment
writes the record last and deletion clears it first, so a crash between the two lets nobody in.
"""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from palmtorch.errors import InputError
from palmtorch.kiosk.admin import credentials
from palmtorch.kiosk.admin.details import parse_details
from palmtorch.kiosk.config import Config
from palmtorch.kiosk.records import Records
from palmtorch.kiosk.records.clock import DAY, Clock
from palmtorch.kiosk.records.events import EventKind
from palmtorch.kiosk.records.lockouts import SHARED
from palmtorch.kiosk.records.people import PersonRecord

if TYPE_CHECKING:
    from palmtorch.gallery.gallery import Gallery

GALLERY_ONLY = "not invited"
_UNENROLLED = dict.fromkeys(("enrolled", "pin", "consented", "consent", "code", "code_expires"))


@dataclass(frozen=True)
class PersonStatus:
    person: PersonRecord
    standing: str
    wait: float  # seconds of lockout left


class AdminService(AbstractContextManager["AdminService"]):
    def __init__(self, config: Config, clock: Clock | None = None) -> None:
        self.config = config
        self.clock = clock or Clock()
        try:
            config.folder.mkdir(0o700, parents=True, exist_ok=True)
            self.records = Records(config.folder / "kiosk.db", self.clock)
        except OSError as error:
            raise InputError(f"{config.folder}: cannot be written ({error.strerror})") from None
        self._gallery: Gallery | None = None
        self._opening = threading.Lock()

    @property
    def gallery(self) -> Gallery:
        """Opened on first use, so that suspending someone need not wait for torch to load."""
        with self._opening:
            if self._gallery is None:
                from palmtorch.gallery.gallery import Gallery

                settings = self.config.gallery.model_dump(exclude={"path"}, exclude_none=True)
                self._gallery = Gallery(self.config.gallery_path, create=True, **settings)
            return self._gallery

    def digest(self, text: str) -> str:
        """What is hashed or stored in a PIN's or code's place: useless without the key file."""
        return credentials.keyed(self.gallery.derive_key("kiosk secrets"), text)

    def person(self, person_id: str) -> PersonRecord:
        if person := self.records.people.get(person_id.strip()):
            return person
        raise InputError(f"Nobody has the ID '{person_id[:40]}'.")

    def roster(self) -> list[PersonStatus]:
        """Everybody in the records, and then those who are only in the gallery."""
        palms, waits = set(self.gallery.ids()), self.records.lockouts.waits()
        people, now = self.records.people.all(), self.clock.now()
        listings = []
        for person in people:
            standing = person.standing(now)
            if standing == "active" and person.id not in palms:
                standing = "palm missing"
            elif standing == "active" and self.config.entry.pin and not person.pin:
                standing = "PIN missing"
            listings.append(PersonStatus(person, standing, waits.get(person.id, 0)))
        strangers = sorted(palms - {person.id for person in people})
        return listings + [PersonStatus(PersonRecord(each), GALLERY_ONLY, 0) for each in strangers]

    def invite(self, person_id: str, *, again: bool = False, **details: str | None) -> str:
        """A one-time code. Inviting `again` deletes the person's palm, PIN and old code."""
        person_id, values = credentials.check_id(person_id), self._parse(details)
        code, people = credentials.new_code(), self.records.people
        has_palm = person_id in self.gallery
        invitation = {
            "code": self.digest(code),
            "code_expires": self.clock.now() + self.config.enrolment.code_days * DAY,
        }
        with self.records.transaction():
            known = people.get(person_id)
            if (known or has_palm) and not again:
                raise InputError(
                    f"The ID {person_id} is taken. Choose another, or invite that person again, "
                    "which deletes their palm and PIN."
                )
            if known and known.leaving:
                raise InputError(f"{person_id} is being deleted. Finish that first.")
            if not known:
                people.add(PersonRecord(person_id))
            people.change(person_id, **_UNENROLLED | invitation | values)
            self.records.lockouts.clear(person_id)
            self.records.events.log(EventKind.INVITED, person_id, "again" if known else "")
        self.remove_palm(person_id)
        return code

    def change(self, person_id: str, **details: str | None) -> None:
        """Set `name`, `hours`, `expires` or `card` from text. Empty text clears one."""
        values = self._parse(details)
        with self.records.transaction():
            person = self.person(person_id)
            values = {key: value for key, value in values.items() if value != getattr(person, key)}
            if values:
                self.records.people.change(person.id, **values)
                # The log outlives the person, so it holds no name.
                told = (k if k == "name" else f"{k} {v or 'cleared'}" for k, v in values.items())
                self.records.events.log(EventKind.CHANGED, person.id, ", ".join(told))

    def suspend(self, person_id: str, suspended: bool = True) -> None:
        with self.records.transaction():
            person = self.person(person_id)
            self.records.people.change(person.id, suspended=suspended)
            detail = "suspended" if suspended else "resumed"
            self.records.events.log(EventKind.CHANGED, person.id, detail)

    def clear_lockout(self, subject: str) -> None:
        """For a person's ID, `palm-only` or `codes`."""
        with self.records.transaction():
            person_id = "" if subject in SHARED else self.person(subject).id
            self.records.lockouts.clear(person_id or subject)
            detail = "lockout cleared" if person_id else f"lockout of {subject} cleared"
            self.records.events.log(EventKind.CHANGED, person_id, detail)

    def delete(self, person_id: str, reason: str = "by the operator") -> None:
        """Remove a person with their palm and collected pictures. The log keeps their ID."""
        person_id = person_id.strip()
        if self.records.people.get(person_id):
            self.records.people.change(person_id, leaving=True, **_UNENROLLED)
        elif person_id not in self.gallery:
            raise InputError(f"Nobody has the ID '{person_id[:40]}'.")
        self.remove_palm(person_id)
        with self.records.transaction():
            self.records.attempts.forget_person(person_id)
            self.records.people.remove(person_id)
            self.records.events.log(EventKind.DELETED, person_id, reason)
        self.records.scrub()

    def remove_palm(self, person_id: str) -> None:
        if person_id in self.gallery:
            self.gallery.remove(person_id)

    def set_password(self, password: str) -> None:
        lengths = credentials.PASSWORD_LENGTHS
        if len(password) not in lengths or len(set(password)) < 5:
            raise InputError(
                f"A password has {lengths[0]} to {lengths[-1]} characters, and 5 different ones."
            )
        hashed = credentials.hash_secret(password)
        with self.records.transaction():
            self.records.set_value("password", hashed)
            self.records.events.log(EventKind.OPERATOR, detail="password set")

    @property
    def password_hash(self) -> str | None:
        return self.records.value("password")

    def confirm_clock(self) -> None:
        with self.records.transaction():
            self.records.clock_check.confirm()
            self.records.events.log(EventKind.OPERATOR, detail="clock confirmed")

    def purge(self) -> None:
        """Finish what a kill cut short, and apply the retention limits. Not during an enrolment."""
        records, now = self.records, self.clock.now()
        believable, palms = records.clock_check.advance(), set(self.gallery.ids())
        for person in records.people.all():
            if person.leaving:
                self.delete(person.id, "finished after an interruption")
            elif believable and self._has_lapsed(person):
                self.delete(person.id, "by the retention limit")
            elif person.enrolled is None and person.id in palms:
                self.remove_palm(person.id)
        records.events.trim()
        records.lockouts.trim()
        if believable:
            records.events.forget_before(now - self.config.retention.event_days * DAY)
            records.attempts.forget_before(now - self.config.collection.days * DAY)
            records.lockouts.forget_old()
        records.scrub()

    def close(self) -> None:
        if self._gallery is not None:
            self._gallery.close()
        self.records.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _has_lapsed(self, person: PersonRecord) -> bool:
        limit = self.clock.now() - self.config.retention.expired_days * DAY
        if person.enrolled is None and (person.code_expires or 0) < limit:
            return True
        return bool(person.expires and person.expires < f"{datetime.fromtimestamp(limit):%F}")

    def _parse(self, details: dict[str, str | None]) -> dict[str, Any]:
        return parse_details(details, self.config, datetime.fromtimestamp(self.clock.now()).date())
