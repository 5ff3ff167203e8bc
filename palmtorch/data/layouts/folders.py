"""Layouts in which a folder says which palm an image shows, whatever its file is called."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

from palmtorch.data.database import Sample
from palmtorch.data.layouts.words import SESSION, SIDE, palm_name, session_number
from palmtorch.errors import InputError
from palmtorch.notes import counted, listed

MANIFEST_ADVICE = "list the images in a CSV file with the columns path, palm and session"

_VERSION = r"red|green|blue|nir|white|hands?|rois?|raw|originals?|segmented|images?|val(idation)?"
_NO_PALM = re.compile(rf"{SESSION}|{SIDE}|{_VERSION}", re.IGNORECASE)
_SIDE_IN_NAME = re.compile(rf"(?<![^\W\d_])({SIDE})(?![^\W\d_])", re.IGNORECASE)

# A few folders with this many images each are sessions or versions more often than palms.
_FEW_FOLDERS, _CROWDED = 10, 200


def read_palm_folders(root: Path, images: list[str]) -> tuple[str, list[Sample]]:
    """The layout's name and its samples, leaving out images that lie at an unusual depth.

    Each level of folders is the palm, the session, the hand, or the same for every image.
    """
    depth, count = Counter(name.count("/") for name in images).most_common(1)[0]
    paths = [name.split("/") for name in images if name.count("/") == depth]
    if 2 * count <= len(images):
        odd = next(name for name in images if name.count("/") != depth)
        raise InputError(
            f"{root}: images lie at different depths, such as {'/'.join(paths[0])} and {odd}. "
            f"Point at the folder of one database, or {MANIFEST_ADVICE}."
        )

    levels = [list(dict.fromkeys(path[level] for path in paths)) for level in range(depth)]
    session_level, side_level = _level_of(SESSION, levels), _level_of(SIDE, levels)
    varying = [
        level
        for level, names in enumerate(levels)
        if len(names) > 1 and level not in (session_level, side_level)
    ]
    if not varying:
        raise InputError(
            f"{root}: unknown layout, with images such as {listed(images, 3)}. "
            f"Put each palm's images in a folder of its own, or {MANIFEST_ADVICE}."
        )
    palm_level, palms = varying[0], levels[varying[0]]
    if len(varying) > 1 or not _could_be_palms(palms, count):
        choices = list(dict.fromkeys("/".join(path[: palm_level + 1]) for path in paths))
        raise InputError(
            f"{root}: cannot tell whether these {counted(len(choices), 'folder')} are palms, "
            f"sessions or separate databases: {listed(choices)}. Point at one of them, name "
            f"session folders session1 and session2, or {MANIFEST_ADVICE}."
        )

    if side_level is None:
        sides = _sides_in_names(root, paths, palm_level)
    else:
        sides = [path[side_level] for path in paths]
    samples = []
    for path, side in zip(paths, sides, strict=True):
        name = "/".join(path)
        session = None if session_level is None else session_number(path[session_level])
        samples.append(Sample(root / name, name, palm_name(path[palm_level], side), session))
    return "A folder per person, with two hands" if any(sides) else "A folder per palm", samples


def _level_of(word: str, levels: list[list[str]]) -> int | None:
    """The level at which every folder's name is such a word; one that varies, if there is one."""
    fitting = [
        level
        for level, names in enumerate(levels)
        if all(re.fullmatch(word, name, re.IGNORECASE) for name in names)
    ]
    return max(fitting, key=lambda level: len(levels[level]), default=None)


def _could_be_palms(folders: Collection[str], image_count: int) -> bool:
    if len(folders) < _FEW_FOLDERS and image_count > _CROWDED * len(folders):
        return False
    return 2 * sum(bool(_NO_PALM.fullmatch(name)) for name in folders) <= len(folders)


def _sides_in_names(root: Path, paths: list[list[str]], palm_level: int) -> list[str | None]:
    """Each image's hand, if a folder holds both, as in `alice/left_1` and `alice/right_1`."""
    matches = [_SIDE_IN_NAME.search(path[-1]) for path in paths]
    sides = [match[1][0].lower() if match else None for match in matches]
    by_folder = defaultdict(set)
    for path, side in zip(paths, sides, strict=True):
        by_folder[path[palm_level]].add(side)
    if not any({"l", "r"} <= found for found in by_folder.values()):
        return [None] * len(paths)
    if unsaid := ["/".join(path) for path, side in zip(paths, sides, strict=True) if not side]:
        raise InputError(
            f"{root}: some names say left or right, but not {listed(unsaid)}. "
            f"Give each hand a folder of its own, or {MANIFEST_ADVICE}."
        )
    return sides
