"""One kiosk a folder, by a file lock that ends with its process."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from palmtorch.errors import InputError

_NAME = "kiosk.lock"


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    with (folder / _NAME).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another kiosk is running on this folder") from None
        yield


def is_locked(folder: Path) -> bool:
    try:
        with lock_folder(folder):
            return False
    except InputError:
        return True
