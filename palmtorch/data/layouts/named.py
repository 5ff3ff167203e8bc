"""Layouts whose file names say which palm an image shows, as published databases do."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from palmtorch.data.database import Sample
from palmtorch.data.files import absolute
from palmtorch.data.layouts.words import SESSION, SIDE, palm_name, session_number
from palmtorch.errors import InputError

Fields = dict[str, str]


@dataclass(frozen=True)
class _Layout:
    """`pattern` fits the end of a path, less its extension. What precedes it is the home folder.

    Its groups are `palm`, `sample`, and perhaps `session` and `side`, unless `derive` makes them.
    A `branded` name means the same in any folder, whereas `001_1` needs its folder to mean much.
    """

    name: str
    pattern: str
    derive: Callable[[Fields], Fields] = lambda fields: {}
    branded: bool = False
    sessions: frozenset[int] | None = None


def _polyu_palm(fields: Fields) -> Fields:
    return {"palm": fields["palm"].lstrip("0").zfill(3)}


def _polyu_session(fields: Fields) -> Fields:
    return {"session": "1" if int(fields["sample"]) <= 3 else "2"}


def _tongji_palm(fields: Fields) -> Fields:
    return {"palm": f"{(int(fields['sample']) - 1) // 10 + 1:03}"}


_PALM_SAMPLE = r"(?P<palm>\d{1,6})_(?P<sample>\d{1,4})"
_TWO_HANDS = "Person then sample, with two hands"
_LAYOUTS = (
    _Layout(
        "Tongji (ten numbers a palm)",
        r"(?P<session>session[ _-]?[12])/(?!00000)(?P<sample>\d{5})",
        _tongji_palm,
    ),
    _Layout(
        "PolyU-II", r"PolyU_(?P<palm>\d+)_(?P<session>[FS])_(?P<sample>\d+)", _polyu_palm, True
    ),
    _Layout(
        "PolyU-II ROIs", r"P_(?P<session>[FS])_(?P<palm>\d+)_(?P<sample>\d+)", _polyu_palm, True
    ),
    _Layout(
        "PolyU, first version", r"PolyU_(?P<palm>\d\d)_(?P<sample>[1-6])", _polyu_session, True
    ),
    _Layout(
        "CASIA", r"(?:\d{4}/)?(?P<palm>\d{4})_[mf]_(?P<side>[lr])_(?P<sample>\d+)", branded=True
    ),
    _Layout(
        "PolyU multispectral",
        r"(?P<palm>\d{4})/(?P<session>\d+)_(?P<sample>\d\d)(?:_s)?",
        sessions=frozenset({1, 2}),
    ),
    _Layout(_TWO_HANDS, rf"(?P<session>{SESSION})/(?P<side>{SIDE})/{_PALM_SAMPLE}"),
    _Layout(_TWO_HANDS, rf"(?P<side>{SIDE})/(?P<session>{SESSION})/{_PALM_SAMPLE}"),
    _Layout("IITD", rf"(?P<side>{SIDE})/{_PALM_SAMPLE}"),
    _Layout("Palm then sample", rf"(?:(?P<session>{SESSION})/)?{_PALM_SAMPLE}"),
)


class _Entry(NamedTuple):
    name: str
    id: str  # The palm's number as written; both of a person's hands can share it.
    palm: str
    session: int | None
    number: int

    @property
    def capture(self) -> tuple[str, int | None, int]:
        return self.palm, self.session, self.number


@dataclass
class Collection:
    """The images of one database, or of one version of it, in the folder `home`."""

    layout: str
    home: Path
    entries: list[_Entry]

    def samples(self, root: Path) -> list[Sample]:
        seen: dict[object, str] = {}
        for entry in self.entries:
            if (twin := seen.setdefault(entry.capture, entry.name)) != entry.name:
                raise InputError(
                    f"{root}: {twin} and {entry.name} are two versions of one capture. "
                    "Keep each version of the database in a folder of its own."
                )
        entries = sorted(self.entries, key=lambda entry: entry.number)
        return [Sample(root / e.name, e.name, e.palm, e.session) for e in entries]


def find_collections(root: Path, images: list[str]) -> list[Collection]:
    """Every database among the images, which are paths relative to `root`."""
    found, unclaimed = [], images
    for layout in _LAYOUTS:
        for collection in _candidates(layout, absolute(root), unclaimed):
            if _is_database(layout, collection.entries, len(images)):
                found.append(collection)
        claimed = {entry.name for collection in found for entry in collection.entries}
        unclaimed = [name for name in unclaimed if name not in claimed]
    return found


def _candidates(layout: _Layout, root: Path, images: list[str]) -> Iterator[Collection]:
    pattern = re.compile(rf"/{layout.pattern}\.\w+$", re.IGNORECASE | re.ASCII)
    prefix, by_home = root.as_posix(), defaultdict(list)
    for name in images:
        if match := pattern.search(f"{prefix}/{name}"):
            fields = match.groupdict()
            fields |= layout.derive(fields)
            palm = palm_name(fields["palm"], fields.get("side"))
            session = session_number(fields["session"]) if fields.get("session") else None
            entry = _Entry(name, fields["palm"], palm, session, int(fields["sample"]))
            by_home[match.string[: match.start()]].append(entry)

    entries = [entry for group in by_home.values() for entry in group]
    if layout.branded and len(by_home) > 1 and len({e.capture for e in entries}) == len(entries):
        yield Collection(layout.name, root, entries)  # One database, sorted into folders.
    elif layout.branded or not _folders_are_palms(by_home):
        yield from (Collection(layout.name, Path(home), group) for home, group in by_home.items())


def _folders_are_palms(by_home: dict[str, list[_Entry]]) -> bool:
    """As in `ann/1_0` to `zoe/3_3`: the same few digits in more folders count sittings."""
    ids = {entry.id for group in by_home.values() for entry in group}
    return ids <= set("012345") and len(by_home) > len(ids)


def _is_database(layout: _Layout, entries: list[_Entry], image_count: int) -> bool:
    """False where the names only look like the layout, as in `alice/1_01` and `alice/2_01`."""
    if layout.sessions and not layout.sessions.issuperset(entry.session for entry in entries):
        return False
    ids = {entry.id for entry in entries}
    return len(entries) == image_count or (len(ids) > 1 and ids != {"1", "2"})
