"""Time, as one object that tests can replace."""

import time
from pathlib import Path

DAY = 86_400
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Clock:
    """`now` is for dates and can be set by anyone. `uptime` is for durations and cannot."""

    def __init__(self) -> None:
        # Two readings of `uptime` can be compared only if they have the same `boot`.
        self.boot = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else ""

    def now(self) -> float:
        return time.time()

    def uptime(self) -> float:
        return time.monotonic()
