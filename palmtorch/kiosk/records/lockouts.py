"""Failures in a row, and the growing wait that they bring.

A subject is an ID as it was typed, known or not, or one of the two shared ones below.
"""

from typing import Any

from palmtorch.kiosk.records.clock import DAY
from palmtorch.kiosk.records.store import RecordsTable

PALM_ONLY, CODES = "palm-only", "codes"
SHARED = (PALM_ONLY, CODES)

FAILURES_ALLOWED = 5
FIRST_WAIT = 30
LONGEST_WAIT = 3600
LONGEST_SHARED_WAIT = 300  # a shared wait holds up everybody
MOST_SUBJECTS = 100_000
_MEMORY, _SHARED_MEMORY = 30 * DAY, DAY


def wait_after(failures: int, longest: int = LONGEST_WAIT) -> int:
    """Seconds: none up to four failures, then 30, 60, 120 and so on."""
    doublings = failures - FAILURES_ALLOWED
    return 0 if doublings < 0 else min(FIRST_WAIT << min(doublings, 20), longest)


class Lockouts(RecordsTable):
    def wait(self, subject: str) -> float:
        """Seconds until the subject may try again. Setting the date neither adds nor takes any."""
        row = self._row(subject)
        return self._remaining(*row[:4]) if row else 0.0

    def waits(self) -> dict[str, float]:
        """Every subject that has to wait now."""
        rows = self._store.scan(
            "SELECT subject, failures, boot, uptime FROM lockouts WHERE failures >= ?",
            FAILURES_ALLOWED,
        )
        return {row[0]: seconds for row in rows if (seconds := self._remaining(*row))}

    def count_failure(self, subject: str) -> Any:
        """Count a failure before the attempt, so that pulling the plug cannot avoid it.

        Returns a receipt for `refund`.
        """
        with self._store.transaction():
            before = self._row(subject)
            failures = before[1] + 1 if before else 1
            clock = self._clock
            self._put((subject, failures, clock.boot, clock.uptime(), clock.now()))
        return before

    def confirm(self, subject: str) -> None:
        """The attempt has failed indeed, so the wait is counted from now."""
        self._store.run(
            "UPDATE lockouts SET uptime = ? WHERE subject = ?", self._clock.uptime(), subject
        )

    def refund(self, subject: str, receipt: Any) -> None:
        with self._store.transaction():
            if receipt is None:
                self.clear(subject)
            elif self._row(subject):  # unless the operator has cleared it meanwhile
                self._put(receipt)

    def clear(self, subject: str) -> None:
        self._store.run("DELETE FROM lockouts WHERE subject = ?", subject)

    def forget_old(self) -> None:
        now = self._clock.now()
        self._store.run(
            "DELETE FROM lockouts WHERE time < iif(subject IN (?, ?), ?, ?)",
            *SHARED,
            now - _SHARED_MEMORY,
            now - _MEMORY,
        )

    def trim(self) -> None:
        """Bound the unknown IDs. Typing any number of them never frees a real one."""
        self._store.run(
            """DELETE FROM lockouts WHERE subject IN (
                SELECT subject FROM lockouts
                WHERE subject NOT IN (SELECT id FROM people) AND subject NOT IN (?, ?)
                ORDER BY time DESC LIMIT -1 OFFSET ?)""",
            *SHARED,
            MOST_SUBJECTS,
        )

    def _remaining(self, subject: str, failures: int, boot: str, uptime: float) -> float:
        now = self._clock.uptime()
        # After a reboot, count only the time since the boot.
        waited = now - uptime if boot == self._clock.boot and now >= uptime else now
        longest = LONGEST_SHARED_WAIT if subject in SHARED else LONGEST_WAIT
        return max(0.0, wait_after(failures, longest) - waited)

    def _row(self, subject: str) -> Any:
        rows = self._store.run("SELECT * FROM lockouts WHERE subject = ?", subject)
        return rows[0] if rows else None

    def _put(self, row: tuple[Any, ...]) -> None:
        self._store.run("REPLACE INTO lockouts VALUES (?, ?, ?, ?, ?)", *row)
