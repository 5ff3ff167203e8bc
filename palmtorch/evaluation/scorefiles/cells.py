"""Text in a CSV file that a spreadsheet will not run."""

# An apostrophe is guarded too, so that different names stay different.
_STARTS_A_FORMULA = ("=", "+", "-", "@", "'")


def text_cell(text: str) -> str:
    """The text in quotes, after an apostrophe if it could be taken for a formula."""
    guard = "'" if text.lstrip().startswith(_STARTS_A_FORMULA) else ""
    return '"' + guard + text.replace('"', '""') + '"'


def as_bytes(text: str) -> bytes:
    """UTF-8, even for a file name that is not."""
    return text.encode(errors="backslashreplace")
