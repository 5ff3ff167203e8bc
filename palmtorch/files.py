"""Writing files so that a crash or a full disk never leaves half of one."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from palmtorch.errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step. Only the owner can read the file."""
    try:
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
            try:
                draft.write(content)
                draft.flush()
                os.fsync(draft.fileno())
                draft.close()
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from error
