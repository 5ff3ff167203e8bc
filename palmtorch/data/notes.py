"""The wording of notes and messages that count and name things."""

import posixpath
import re
from collections.abc import Sequence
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
