"""IDs are text, and two that differ only in how they were typed are one."""

import unicodedata

from palmtorch.errors import InputError

MAX_ID_LENGTH = 128

_JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling in Persian and Indic scripts.


def clean_id(text: str) -> str:
    """The ID with composed accents and single, plain spaces. Case and leading zeros count."""
    if not isinstance(text, str):
        raise InputError(f"An ID is text, so that '007' is not '7'. Put {text!r} in quotes.")
    if len(text) > MAX_ID_LENGTH:
        raise InputError(f"An ID has at most {MAX_ID_LENGTH} characters, not {len(text):,}.")
    cleaned = " ".join(unicodedata.normalize("NFC", text).split())
    if not cleaned.strip(_JOINERS + " "):
        raise InputError("An ID cannot be empty.")
    for character in text.strip():
        if unicodedata.category(character) in ("Cc", "Cf", "Cs") and character not in _JOINERS:
            raise InputError(f"The ID {text!a} holds the invisible character {character!a}.")
    return cleaned
