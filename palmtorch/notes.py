"""Counts, names and rates, as messages and tables give them."""

import math
import posixpath
import re
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import PurePath


def counted(count: int, noun: str) -> str:
    """`1 palm`, `7,700 images`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def note_on(names: Sequence[object], noun: str, fate: str) -> list[str]:
    """A note such as `2 files ignored: a, b`, or none if there are no names."""
    return [f"{counted(len(names), noun)} {fate}: {listed(names)}"] if names else []


def short_names(paths: Sequence[str]) -> list[str]:
    """Without the folder that the absolute paths share, which tells of its owner's computer."""
    whole = {path for path in paths if PurePath(path).is_absolute()}
    folder = re.sub(r"[^/\\]*$", "", posixpath.commonprefix(list(whole)))
    return [path.removeprefix(folder) if path in whole else path for path in paths]


def distinct(names: Iterable[str]) -> list[str]:
    """The names, numbered where they repeat."""
    chosen: list[str] = []
    for name in (name or "method" for name in names):
        numbered = chain([name], (f"{name}-{number}" for number in count(2)))
        chosen.append(next(each for each in numbered if each not in chosen))
    return chosen


def percent(rate: float | None) -> str:
    """A rate for people, with three digits of its distance from 0 or 100%; `-` if it is unknown."""
    if rate is None:
        return "-"
    if rate in (0, 1):
        return f"{rate:.0%}"
    decimals = 2 - math.floor(math.log10(100 * min(rate, 1 - rate)))
    return f"{rate:.{min(decimals, 6)}%}"
