import os
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch

from palmtorch import Gallery, create_method
from palmtorch.gallery import keys
from palmtorch.gallery.errors import GalleryError
from palmtorch.gallery.store import ROIS, _name


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def everything_beside(path):
    return b"".join(file.read_bytes() for file in path.parent.iterdir())


def name_of(gallery, id):
    return _name(gallery._header().people[id][0].key)


def test_nothing_is_stored_in_the_clear(gallery, door, palms):
    gallery.enroll("Ada Lovelace", palms[3, 0])
    template = create_method("elastic", "cpu").encode(torch.tensor(palms[3, 0])).numpy()
    content = everything_beside(door)
    for secret in (
        b"Lovelace",
        b"elastic",
        palms[3, 0, 0, 64].tobytes(),
        template[0, 300:332].tobytes(),
    ):
        assert secret not in content


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_files_are_private_and_an_exposed_key_is_refused(gallery, door):
    assert {file.stat().st_mode & 0o777 for file in door.parent.iterdir()} == {0o600}
    gallery.key_path.chmod(0o640)
    with pytest.raises(GalleryError, match="chmod 600"):
        Gallery(door)


def test_racing_creators_agree_on_one_key(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        kept = set(pool.map(lambda _: keys.keep_key(tmp_path / "key", keys.new_key()), range(32)))
    assert kept == {keys.read_key(tmp_path / "key")}
    assert [file.name for file in tmp_path.iterdir()] == ["key"]


def test_derived_keys_depend_on_the_key_and_the_purpose(gallery, door, tmp_path):
    with Gallery(door) as same, Gallery(tmp_path / "other.db") as other:
        assert gallery.derive_key("log") == same.derive_key("log")
        derived = {gallery.derive_key("log"), gallery.derive_key("PIN"), other.derive_key("log")}
    assert len(derived) == 3
    assert gallery.derive_key("key check") not in door.read_bytes()


@pytest.mark.parametrize("method", ["elastic", "compindex-pca"])
def test_removal_leaves_no_trace_and_no_key_to_one(tmp_path, crowd, palms, method):
    path = tmp_path / "door.db"
    with Gallery(path, method=method) as gallery:
        gallery.import_database(crowd(range(33)), samples=4 if "pca" in method else 1)
        salts = []
        for id in random.Random(0).sample(gallery.ids(), 2):
            before = {row for (row,) in sql(path, "SELECT sealed FROM records")}
            [(header,)] = sql(path, "SELECT sealed FROM header")
            salts.append(header[-keys.KEY_BYTES :])
            assert salts[-1][:16] in path.read_bytes() or salts[-1][16:] in path.read_bytes()
            name = name_of(gallery, id)

            gallery.remove(id)

            assert not sql(path, "SELECT kind FROM records WHERE name = ?", name)
            erased = before - {row for (row,) in sql(path, "SELECT sealed FROM records")}
            content = everything_beside(path)
            for row in erased:
                places = range(0, len(row) - 16, max(400, len(row) // 12))
                assert not any(row[place : place + 16] in content for place in places)
            # An old header, which alone held the records' keys, cannot be opened without its salt.
            assert not any(salt[:16] in content or salt[16:] in content for salt in salts)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["door.db", "door.db.key"]


def test_records_cannot_be_moved_to_another_id(gallery, door, palms):
    ada, ben = name_of(gallery, "ada"), name_of(gallery, "ben")
    sql(door, "DELETE FROM records WHERE name = ?", ada)
    sql(door, "UPDATE records SET name = ? WHERE name = ?", ada, ben)
    with pytest.raises(GalleryError, match=r"damaged.*'ada'"):
        gallery.verify("ada", palms[1, 1, 0])
    assert gallery.verify("cy", palms[2, 1, 0])
    gallery.remove("ada", "ben")
    assert gallery.identify(palms[2, 1, 0]).id == "cy"


def test_a_removed_person_cannot_be_put_back(gallery, door, palms):
    rows = sql(door, "SELECT * FROM records WHERE name = ?", name_of(gallery, "ada"))
    gallery.remove("ada")
    for row in rows:
        sql(door, "INSERT INTO records VALUES (?, ?, ?)", *row)
    assert gallery.identify(palms[0, 1, 0]).id is None


def test_rebuild_repairs_lost_templates(gallery, door, palms):
    sql(door, "DELETE FROM records WHERE kind != ?", ROIS)
    with pytest.raises(GalleryError, match="damaged"):
        gallery.verify("ada", palms[0, 1, 0])
    gallery.rebuild()
    assert gallery.verify("ada", palms[0, 1, 0])


def test_a_header_made_with_another_key_is_refused(door, tmp_path):
    Gallery(tmp_path / "other.db", method="palmcode").close()
    [(header,)] = sql(tmp_path / "other.db", "SELECT sealed FROM header")
    sql(door, "UPDATE header SET sealed = ?", header)
    with pytest.raises(GalleryError, match="changed without its key"):
        Gallery(door)
