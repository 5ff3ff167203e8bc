"""The key file, and the authenticated encryption of everything that a gallery stores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from palmtorch import files
from palmtorch.gallery.errors import GalleryError

KEY_BYTES = 32
_NONCE_BYTES = 12
_MOST_KEY_FILE_BYTES = 256


def new_key() -> bytes:
    return os.urandom(KEY_BYTES)


def derive(key: bytes, purpose: str, salt: bytes | None = None) -> bytes:
    return HKDF(SHA256(), KEY_BYTES, salt, purpose.encode()).derive(key)


def seal(key: bytes, content: bytes, label: str) -> bytes:
    """AES-256-GCM. The result opens only with the same key and label."""
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, content, label.encode())


def unseal(key: bytes, sealed: bytes, label: str) -> bytes:
    return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], label.encode())


def key_path(gallery: Path, given: str | PathLike[str] | None) -> Path:
    """The given key file, or else `door.db.key` for `door.db`."""
    path = Path(f"{gallery}.key" if given is None else given).expanduser().absolute()
    if path.resolve() == gallery.resolve():
        raise GalleryError(f"{gallery}: the gallery and its key must be two files")
    return path


def holds_key(path: Path) -> bool:
    # The size comes first: closing a gallery's file would drop this process's locks on it.
    with suppress(GalleryError, OSError):
        return path.stat().st_size < _MOST_KEY_FILE_BYTES and bool(read_key(path, private=False))
    return False


def is_exposed(path: Path) -> bool:
    return os.name == "posix" and bool(path.stat().st_mode & 0o077)


def read_key(path: Path, private: bool = True) -> bytes:
    try:
        with path.open("rb") as file:
            text = file.read(_MOST_KEY_FILE_BYTES)
    except FileNotFoundError:
        raise GalleryError(
            f"{path}: the key is missing, and the gallery cannot be read without it. "
            "Put it back, or name the key file that it was made with."
        ) from None
    except OSError as error:
        raise GalleryError(f"{path}: the key cannot be read ({error.strerror})") from error
    key = b""
    with suppress(ValueError):
        key = bytes.fromhex(text.decode("utf-8-sig"))
    if len(key) != KEY_BYTES:
        raise GalleryError(f"{path}: not a gallery key, which is {2 * KEY_BYTES} hex digits")
    if private and is_exposed(path):
        raise GalleryError(f"{path}: others have access to this key. Run `chmod 600` on it.")
    return key


def keep_key(path: Path, key: bytes) -> bytes:
    """Write the key unless the file exists, and return the one that it then holds."""
    if not path.exists():
        with suppress(FileExistsError), atomic_write(path) as draft:
            draft.write_text(f"{key.hex()}\n")
    return read_key(path)


@contextmanager
def atomic_write(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """`files.atomic_write`, with a gallery's kind of error."""
    try:
        with files.atomic_write(path, overwrite) as draft:
            yield draft
    except FileExistsError:
        raise
    except OSError as error:
        raise GalleryError(f"{path}: cannot be written ({error.strerror})") from error
