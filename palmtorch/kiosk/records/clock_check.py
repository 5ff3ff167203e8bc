"""Whether the computer's date can be believed.

A clock that was set back would revive expired people, and one that leapt ahead would delete them.
"""

from datetime import datetime

from palmtorch.kiosk.records.clock import DAY
from palmtorch.kiosk.records.store import RecordsTable

_SLIP_BACK = 15 * 60
_LEAP_AHEAD = 21 * DAY
_KEY = "latest time"


class ClockCheck(RecordsTable):
    def doubt(self) -> str | None:
        latest, now = self._store.value(_KEY), self._clock.now()
        if latest is None or latest - _SLIP_BACK <= now <= latest + _LEAP_AHEAD:
            return None
        return (
            f"the clock has jumped since {datetime.fromtimestamp(latest):%Y-%m-%d %H:%M}. Until "
            "it is put right or confirmed, nobody with hours or a last day can come in, and "
            "nothing old is deleted"
        )

    def advance(self) -> bool:
        """Remember the time if it is believable, and say whether it is."""
        if self.doubt():
            return False
        self._store.set_value(_KEY, max(self._clock.now(), self._store.value(_KEY) or 0))
        return True

    def confirm(self) -> None:
        self._store.set_value(_KEY, self._clock.now())
