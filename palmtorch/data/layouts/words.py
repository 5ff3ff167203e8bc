"""The words that people use for sessions and hands."""

import re
import unicodedata

SESSION = r"sess(?:ion)?[ _-]?[0-9]{1,9}|train(?:ing)?|test(?:ing)?|gallery|probes?"
SIDE = r"(?:left|right)(?:[ _-]?(?:hand|palm)s?)?|l|r"


def session_number(word: str) -> int:
    """The session that a word stands for: `session2`, `2`, `test` and PolyU's `S` are all 2."""
    if digits := re.search("[0-9]+", word):
        return int(digits[0])
    return 1 if word.lower().startswith(("train", "gallery", "f")) else 2


def palm_name(person: str, side: str | None = None) -> str:
    """A person's two hands are different palms."""
    person = unicodedata.normalize("NFC", person)  # macOS spells an accent as a second character.
    if side is None:
        return person
    return f"{person}_{'left' if side[0] in 'lL' else 'right'}"
