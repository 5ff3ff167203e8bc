"""IDs, PINs, invitation codes and the operator's password."""

import hashlib
import hmac
import re
import secrets
import unicodedata
from itertools import pairwise

from palmtorch.errors import InputError

ID_DIGITS = range(1, 13)
PIN_DIGITS = range(4, 9)
CODE_DIGITS = 10
PASSWORD_LENGTHS = range(12, 257)

_SCRYPT_COST = 2**14


def is_number(text: str, lengths: range) -> bool:
    return len(text) in lengths and bool(re.fullmatch("[0-9]+", text))


def check_id(text: str) -> str:
    if not is_number(text.strip(), ID_DIGITS):
        raise InputError(
            f"An ID is typed on the keypad, so it has 1 to {ID_DIGITS[-1]} digits. "
            f"'{text[:40]}' is not one."
        )
    return text.strip()


def is_obvious(pin: str, person_id: str) -> bool:
    """Whether a stranger would try this PIN early: the ID, a run such as 1234, or 1212."""
    steps = {(int(after) - int(before)) % 10 for before, after in pairwise(pin)}
    return pin == person_id or steps in ({1}, {9}) or pin[2:] == pin[:-2]


def new_code() -> str:
    return f"{secrets.randbelow(10**CODE_DIGITS):0{CODE_DIGITS}d}"


def spaced(code: str) -> str:
    """A code as it is shown to people."""
    return f"{code[:5]} {code[5:]}"


def keyed(key: bytes, text: str) -> str:
    """A digest that cannot be tested against guesses without `key`."""
    return hmac.digest(key, text.encode(), "sha256").hex()


def hash_secret(secret: str) -> str:
    salt = secrets.token_hex(16)
    return f"scrypt${_SCRYPT_COST}${salt}${_scrypt(secret, salt, _SCRYPT_COST)}"


def matches(secret: str, stored: str | None) -> bool:
    """Whether `stored` is the hash of `secret`. It takes as long when nothing is stored."""
    _, cost, salt, digest = (stored or f"scrypt${_SCRYPT_COST}$00$").split("$")
    return hmac.compare_digest(_scrypt(secret, salt, int(cost)), digest)


def _scrypt(secret: str, salt: str, cost: int) -> str:
    text = unicodedata.normalize("NFKC", secret).encode(errors="replace")
    return hashlib.scrypt(text, salt=bytes.fromhex(salt), n=cost, r=8, p=1, dklen=32).hex()
