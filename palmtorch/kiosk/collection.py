"""The paper's collection of every attempt: off by default, encrypted, and kept for a set time."""

import csv
import os
from collections import Counter
from datetime import datetime
from pathlib import Path

import cv2
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from palmtorch.data.images import Grey
from palmtorch.errors import InputError
from palmtorch.kiosk.clock import DAY
from palmtorch.kiosk.health import free_bytes
from palmtorch.kiosk.office import Office
from palmtorch.kiosk.records.events import Kind
from palmtorch.kiosk.records.people import Person
from palmtorch.kiosk.screens import allows_collection

ENROLMENT, ADMITTED, UNRECOGNISED = "enrolment", "admitted", "unrecognised"

_NONCE_SIZE = 12
_RESERVE_BYTES = 200 * 2**20  # left free for the log, without which the door stays shut


class Collection:
    def __init__(self, office: Office) -> None:
        self._office = office

    def keep(self, person_id: str, outcome: str, hand: Grey, roi: Grey) -> None:
        """Store an attempt if the collection is on. `person_id` is empty for an unknown ID."""
        settings, records = self._office.config.collection, self._office.records
        if not settings.enabled:
            return
        if free_bytes(records) < _RESERVE_BYTES:
            records.events.log(Kind.FAULT, person_id, "not collected: the disk is nearly full")
            return
        sealed = [self._seal(image, person_id) for image in (hand, roi)]
        with records.together():
            person = records.people.get(person_id)
            if not person_id or (person and _may_be_collected(person)):
                records.attempts.add(person_id, outcome, sealed[0], sealed[1], settings.limit)

    def export(self, out: Path, *, trust_ids: bool = False) -> Counter[str]:
        """Write the pictures unencrypted, with a manifest for `evaluate`, and count the outcomes.

        Enrolments are session 1 and entries session 2. An unrecognised hand may be anybody's, so
        it is in the manifest only if `trust_ids` says to believe the ID that was typed.
        """
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out}: already exists. Name a new or empty folder.")
        office, counts = self._office, Counter[str]()
        office.records.events.log(Kind.OPERATOR, detail="collected attempts exported")
        oldest = office.clock.now() - office.config.collection.days * DAY
        out.mkdir(0o700, parents=True, exist_ok=True)
        for kind in ("hands", "rois"):
            (out / kind).mkdir(0o700)
        with (out / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
            manifest = csv.writer(file)
            manifest.writerow(["path", "palm", "session", "outcome", "time"])
            for attempt in office.records.attempts.all():
                if attempt.time < oldest:
                    continue
                name = f"{attempt.person or 'unknown'}-{attempt.outcome}-{attempt.number}.png"
                for kind, sealed in (("hands", attempt.hand), ("rois", attempt.roi)):
                    (out / kind / name).write_bytes(self._unseal(sealed, attempt.person))
                counts[attempt.outcome] += 1
                if attempt.person and (trust_ids or attempt.outcome != UNRECOGNISED):
                    session = 1 if attempt.outcome == ENROLMENT else 2
                    when = datetime.fromtimestamp(attempt.time).isoformat(timespec="seconds")
                    row = [f"rois/{name}", attempt.person, session, attempt.outcome, when]
                    manifest.writerow(row)
        return counts

    @property
    def _cipher(self) -> AESGCM:
        return AESGCM(self._office.gallery.derive_key("kiosk attempts"))

    def _seal(self, image: Grey, person_id: str) -> bytes:
        nonce, png = os.urandom(_NONCE_SIZE), cv2.imencode(".png", image)[1].tobytes()
        return nonce + self._cipher.encrypt(nonce, png, person_id.encode())

    def _unseal(self, sealed: bytes, person_id: str) -> bytes:
        nonce, secret = sealed[:_NONCE_SIZE], sealed[_NONCE_SIZE:]
        try:
            return self._cipher.decrypt(nonce, secret, person_id.encode())
        except InvalidTag:
            path = self._office.records.path
            raise InputError(f"{path}: a picture is damaged, or has another key") from None


def _may_be_collected(person: Person) -> bool:
    """Whoever enrolled while the collection was off was promised that no picture is kept."""
    return not person.leaving and (not person.consent or allows_collection(person.consent))
