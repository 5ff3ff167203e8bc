"""Writing files so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp

from palmtorch.errors import InputError


@contextmanager
def atomic_write(path: Path, overwrite: bool) -> Iterator[Path]:
    """An owner-only file that becomes `path` once it is whole, or raises FileExistsError."""
    handle, name = mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            yield draft
            os.fsync(file.fileno())
        # Unlike a rename, a link fails if another process came first.
        (os.replace if overwrite else os.link)(draft, path)
        if os.name == "posix":  # Or a power cut could lose the new name.
            os.fsync(folder := os.open(path.parent, os.O_RDONLY))
            os.close(folder)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step. Only the owner can read the file."""
    try:
        with atomic_write(path, overwrite=True) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from error
