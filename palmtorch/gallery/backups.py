"""Copying a gallery with its key. A backup is a gallery too, so restoring is the same copy."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from palmtorch.gallery import keys
from palmtorch.gallery.errors import GalleryError
from palmtorch.gallery.store import Store, connect, explained


def copy_gallery(source: Store, path: Path, key_path: Path, overwrite: bool) -> None:
    """Check every record, then copy. A key is never replaced, since it may open other copies."""
    if path.resolve() == source.path.resolve() or keys.holds_key(path):
        raise GalleryError(f"{path}: a gallery cannot be copied over itself or over a key")
    if path.is_dir():
        raise GalleryError(f"{path}: this is a folder. Name a file in it.")
    if path.exists() and not overwrite:
        raise GalleryError(f"{path}: it exists already. Choose another name, or ask to overwrite.")
    with ExitStack() as until_replaced, keys.atomic_write(path, overwrite=True) as draft:
        with source.reading():
            source.copy_to(draft)
        _check(draft, source)
        if keys.keep_key(key_path, source.key) != source.key:
            raise GalleryError(f"{key_path}: another gallery's key is here. Move it away first.")
        until_replaced.enter_context(_without_writers(path))


def _check(copy: Path, source: Store) -> None:
    try:
        with (
            closing(Store(copy, source.key_path, private_key=False)) as store,
            store.reading() as header,
        ):
            store.check(header)
    except GalleryError as error:
        raise GalleryError(str(error).replace(str(copy), str(source.path))) from error


@contextmanager
def _without_writers(path: Path) -> Iterator[None]:
    """Lock a file that is to be replaced, and leave no journal to be played into the new one."""
    with ExitStack() as stack, explained(path):
        try:
            stack.enter_context(closing(connect(path))).execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:  # A missing or damaged file has no writers.
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise
        Path(f"{path}-journal").unlink(missing_ok=True)
        yield
