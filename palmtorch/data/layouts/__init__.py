"""Opening a database on disk, in whichever layout it has."""

import posixpath
import re
from collections import defaultdict
from os import PathLike
from pathlib import Path

from palmtorch.data.database import Database
from palmtorch.data.files import Contents, absolute, list_folder
from palmtorch.data.layouts import listings
from palmtorch.data.layouts.folders import MANIFEST_ADVICE, read_palm_folders
from palmtorch.data.layouts.named import Collection, find_collections
from palmtorch.errors import InputError
from palmtorch.notes import counted, listed, note_on

Data = Database | str | PathLike[str]


def select(data: Data, palms: int | None = None, images_per_session: int | None = None) -> Database:
    """Open a database, even out its sessions if asked, then keep its first palms."""
    database = data if isinstance(data, Database) else open_database(data)
    if images_per_session is not None:
        database = database.capped(images_per_session)
    return database if palms is None else database.first_palms(palms)


def open_database(path: str | PathLike[str]) -> Database:
    """The database in a folder, a CSV manifest or a list file. No image is decoded yet."""
    path = Path(path).expanduser()
    try:
        if path.is_dir():
            database = _open_folder(path)
        elif not path.exists():
            raise InputError(f"{path}: no such folder or file")
        elif path.suffix.lower() in listings.SUFFIXES:
            database = listings.read_listing(path)
        else:
            raise InputError(
                f"{path}: a database is a folder, a CSV manifest or a .txt list file. "
                "Unpack an archive first, and save a spreadsheet as CSV."
            )
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    database.notes += note_on(_lookalikes(database.palms), "similar name", "kept as separate palms")
    return database


def _open_folder(root: Path) -> Database:
    contents = list_folder(root)
    if files := _listing_in(contents):
        database = listings.read_listing(files[0])
        contents.other_files = [name for name in contents.other_files if root / name not in files]
        used = {absolute(Path(str(sample.image))) for sample in database.samples}
        unlisted = [name for name in contents.images if absolute(root / name) not in used]
        _ignore(database, unlisted, "image", f"ignored, not listed in {files[0].name}")
    elif contents.images:
        database = _recognise(root, contents.images)
    else:
        others = contents.other_files + contents.hidden + contents.empty_folders
        found = f"holds no images, only {listed(others)}" if others else "the folder is empty"
        raise InputError(f"{root}: {found}")
    _ignore(database, contents.other_files + contents.hidden, "stray or hidden file", "ignored")
    _ignore(database, contents.empty_folders, "empty folder", "ignored")
    return database


def _listing_in(contents: Contents) -> tuple[Path, ...]:
    """The manifest, or pair of list files, that lies above all the images. It outranks names."""
    shared = posixpath.commonprefix(contents.images)
    found: dict[tuple[Path, ...], str] = {}
    for name in contents.other_files:
        is_above = not contents.images or shared.startswith(name[: name.rfind("/") + 1])
        if is_above and name.lower().endswith(listings.SUFFIXES):
            file = contents.root / name
            if files := (file,) if listings.is_manifest(file) else listings.list_pair(file):
                found[files] = name
    if len(found) > 1:
        raise InputError(
            f"{contents.root}: several files list a database. "
            f"Point at one of them: {listed(list(found.values()), 10)}"
        )
    return next(iter(found), ())


def _recognise(root: Path, images: list[str]) -> Database:
    collections = find_collections(root, images)
    if collections:
        chosen = _choose(root, collections, len(images))
        layout, samples = chosen.layout, chosen.samples(root)
        others = [collection for collection in collections if collection is not chosen]
    else:
        (layout, samples), others = read_palm_folders(root, images), []

    database = Database(samples, str(root), layout)
    for other in others:
        database.notes.append(f"Another database was left out: {_describe(root, other)}")
        database.ignored += [entry.name for entry in other.entries]
    placed = {sample.name for sample in samples}.union(database.ignored)
    misfits = [name for name in images if name not in placed]
    _ignore(database, misfits, "image", "ignored for not fitting the layout")
    return database


def _choose(root: Path, collections: list[Collection], image_count: int) -> Collection:
    sizes = [len(collection.entries) for collection in collections]
    choices = listed([_describe(root, collection) for collection in collections], 8)
    if 2 * sum(sizes) <= image_count:
        raise InputError(
            f"{root}: only some images fit a known layout: {choices}. The other "
            f"{image_count - sum(sizes):,} fit none. Move those away, or {MANIFEST_ADVICE}."
        )
    if len(collections) == 1:
        return collections[0]
    # No other path leads to a database at the top, such as IITD's hands beside `Segmented`.
    on_top = [
        collection for collection in collections if absolute(root).is_relative_to(collection.home)
    ]
    if len(on_top) == 1 and 2 * len(on_top[0].entries) >= max(sizes):
        return on_top[0]
    advice = "Keep each in a folder of its own" if on_top else "Point at one of them"
    raise InputError(
        f"{root}: holds {len(collections):,} databases or versions of one: {choices}. "
        f"{advice}, or {MANIFEST_ADVICE}."
    )


def _describe(root: Path, collection: Collection) -> str:
    home, top = collection.home, absolute(root)
    folder = home.relative_to(top) if top in home.parents else "the top folder"
    return f"{folder} ({collection.layout}, {counted(len(collection.entries), 'image')})"


def _ignore(database: Database, names: list[str], noun: str, fate: str) -> None:
    database.notes += note_on(names, noun, fate)
    database.ignored += names


def _lookalikes(palms: list[str]) -> list[str]:
    """Names that differ only in case or leading zeros, which may be slips of the hand."""
    spellings = defaultdict(list)
    for palm in palms:
        spellings[re.sub(r"(?<!\d)0+(?=\d)", "", palm.casefold())].append(palm)
    return [palm for names in spellings.values() if len(names) > 1 for palm in names]
