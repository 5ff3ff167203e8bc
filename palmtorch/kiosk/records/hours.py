"""Opening hours, written as `Mon-Fri 08:00-18:00, Sat 09:00-12:00`."""

import re
from datetime import datetime

from palmtorch.errors import InputError

_DAY, _WEEK = 24 * 60, 7 * 24 * 60
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TIME = r"(\d{1,2})[:.]([0-5]\d)"
_PERIOD = re.compile(rf"(?:(?P<days>[a-z][a-z ,-]*?) ?)?(?:{_TIME}-{_TIME}(?:[,; ]+|$)|(?:;|$) ?)")
_LONGEST = 200

# Likely typing mistakes, which would give far more hours than were meant.
_SLIPS = [
    re.compile(r"^\d.*[a-z]"),  # 08:00-18:00 Mon-Fri
    re.compile(r"[a-z][ ,]*;[ ,;]*\d"),  # Mon-Fri; 08:00-18:00
    re.compile(r"\b(0?[6-9]|1[0-2])[:.]\d\d-[1-7][:.]"),  # 9:00-5:00
]


def is_open(hours: str, moment: datetime) -> bool:
    """Whether the hours include the moment. No hours at all means always."""
    minute = moment.weekday() * _DAY + moment.hour * 60 + moment.minute
    return not hours or any((minute - start) % _WEEK < length for start, length in _spans(hours))


def check_hours(text: str) -> str:
    hours = " ".join(text.split())
    if hours.lower() in ("always", "24/7"):
        return ""
    if len(hours) > _LONGEST:
        raise InputError(f"Opening hours take at most {_LONGEST} characters.")
    if any(slip.search(_plain(hours)) for slip in _SLIPS):
        raise _unreadable(hours)
    _spans(hours)
    return hours


def _plain(hours: str) -> str:
    return re.sub(" ?[-–] ?", "-", hours.lower())


def _spans(hours: str) -> list[tuple[int, int]]:
    """Each period's first minute of the week, and its length."""
    rest = _plain(hours)
    spans: list[tuple[int, int]] = []
    days = list(range(7))
    while rest:
        period = _PERIOD.match(rest)
        if not period or not period[0].strip("; "):
            raise _unreadable(hours)
        # Times without days go on with the days before them: Mon 08:00-12:00, 13:00-17:00.
        days = _days(period["days"], hours) if period["days"] else days
        hour, minute, end_hour, end_minute = map(int, period.groups()[1:] if period[2] else "0000")
        start, end = hour * 60 + minute, end_hour * 60 + end_minute
        if start >= _DAY or end > _DAY or (period[2] and start == end):
            raise _unreadable(hours)
        spans += [(day * _DAY + start, (end - start) % _DAY or _DAY) for day in days]
        rest = rest[period.end() :]
    return spans


def _days(text: str, hours: str) -> list[int]:
    days = []
    for part in text.replace(",", " ").split():
        ends = [_weekday(name, hours) for name in part.split("-", 1)]
        days += [(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)]
    return days


def _weekday(name: str, hours: str) -> int:
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) >= 2 and weekday.startswith(name):
            return number
    raise _unreadable(hours)


def _unreadable(hours: str) -> InputError:
    return InputError(
        f"Cannot read the opening hours '{hours}'. Write the days first, and then hh:mm on the "
        "24-hour clock, as in 'Mon-Fri 08:00-18:00, Sat 09:00-12:00'."
    )
