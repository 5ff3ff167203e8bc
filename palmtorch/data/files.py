"""Listing what a folder holds."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from palmtorch.data.database import natural_key
from palmtorch.data.images import IMAGE_SUFFIXES
from palmtorch.errors import InputError

MAX_FILES = 1_000_000

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


@dataclass
class Contents:
    """Everything below `root`, as relative paths with `/`, in natural order."""

    root: Path
    images: list[str] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, (self.images, self.other_files, self.hidden, self.empty_folders)))


def absolute(folder: Path) -> Path:
    """Without `..`, but with links kept, since their names can be part of a layout."""
    return Path(os.path.abspath(folder))  # noqa: PTH100


def list_folder(root: Path) -> Contents:
    """Walk a folder, following links. Hidden folders are named, but not entered."""
    contents = Contents(root)
    try:
        _walk(contents, "", frozenset())
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    return contents


def _walk(contents: Contents, prefix: str, ancestors: frozenset[Path]) -> None:
    folder = contents.root / prefix
    if (real_folder := folder.resolve()) in ancestors:
        raise InputError(f"{folder}: this link leads back to a folder that holds it")
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: natural_key(entry.name))
    if len(contents) + len(entries) > MAX_FILES:
        raise InputError(f"{contents.root}: past the limit of {MAX_FILES:,} files")
    if prefix and not entries:
        contents.empty_folders.append(prefix)

    for entry in entries:
        name = prefix + entry.name
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            contents.hidden.append(name)
        elif entry.is_dir():
            _walk(contents, name + "/", ancestors | {real_folder})
        elif name[name.rfind(".") :].lower() in IMAGE_SUFFIXES:
            contents.images.append(name)
        else:
            contents.other_files.append(name)
