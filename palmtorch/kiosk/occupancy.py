"""One kiosk a folder. The mark is a file lock, so it goes when its process does."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from palmtorch.errors import InputError

_NAME = "kiosk.lock"


@contextmanager
def occupy(folder: Path) -> Iterator[None]:
    with (folder / _NAME).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another kiosk is running on this folder") from None
        yield


def is_occupied(folder: Path) -> bool:
    try:
        with occupy(folder):
            return False
    except InputError:
        return True
