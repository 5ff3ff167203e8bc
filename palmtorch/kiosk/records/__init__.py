"""What the kiosk keeps beside the gallery, in one SQLite file."""

from pathlib import Path

from palmtorch.kiosk.records.attempts import Attempts
from palmtorch.kiosk.records.clock import Clock
from palmtorch.kiosk.records.clock_check import ClockCheck
from palmtorch.kiosk.records.events import Events
from palmtorch.kiosk.records.lockouts import Lockouts
from palmtorch.kiosk.records.people import People
from palmtorch.kiosk.records.store import RecordsError, RecordsFile


class Records(RecordsFile):
    """Any thread may use it, and other processes' changes are seen at once."""

    def __init__(self, path: Path, clock: Clock) -> None:
        super().__init__(path)
        self.people = People(self, clock)
        self.lockouts = Lockouts(self, clock)
        self.events = Events(self, clock)
        self.attempts = Attempts(self, clock)
        self.clock_check = ClockCheck(self, clock)
