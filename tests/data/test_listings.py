import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palmtorch.data.database import Database
from palmtorch.data.layouts import open_database
from palmtorch.errors import InputError

EXPECTED = [("img/a 1.png", "007", 1), ("img/é.png", "007", 2), ("img/b.png", "7", 1)]
CLEAN = "path,palm,session\nimg/a 1.png,007,1\nimg/b.png,7,1\nimg/é.png,007,2\n"
FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "title row": "Palms, spring study,,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "backslashes": CLEAN.replace("img/", ".\\img\\"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "CR and LF": CLEAN.replace("\n", "\r", 2),
    "no-break spaces": CLEAN.replace(",", "\u00a0,\u00a0"),
    "comment like a header": "# path,palm\n" + CLEAN,
    "comma in a heading": '"age, years",' + CLEAN.strip().replace("\n", "\n30,"),
    "line break in a heading": CLEAN.replace("session", 'session,"age\nin years"'),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "capitals": CLEAN.replace("path,palm,session", "Path,PALM,Session"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,,\n"),
    "decimals": CLEAN.replace(",1\n", ",1.0\n"),
    "session names": CLEAN.replace(",1\n", ",Session 1\n").replace(",2\n", ",test\n"),
    "other columns": "age,session,palm,path\n1,1,007,img/a 1.png\n,2,007,img/é.png\n,1,7,img/b.png",
}


def add_images(folder):
    (folder / "img").mkdir()
    for name, *_ in EXPECTED:
        (folder / name).touch()
    return folder


@pytest.fixture
def root(tmp_path):
    return add_images(tmp_path)


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def labelled(database, root):
    return [
        (sample.image.resolve().relative_to(root).as_posix(), sample.palm, sample.session)
        for sample in database.samples
    ]


@pytest.mark.parametrize("form", FORMS)
def test_manifests_as_spreadsheets_save_them(root, form):
    manifest = write(root / "Palms.CSV", FORMS[form])
    for path in (manifest, root):
        database = open_database(path)
        assert (labelled(database, root), database.ignored) == (EXPECTED, [])


@given(st.text('ab<>=+,;"\\ é手0', min_size=1).map(str.strip).filter(bool), st.sampled_from(",;\t"))
def test_palm_names_stay_text(tmp_path_factory, palm, delimiter):
    root = add_images(tmp_path_factory.mktemp("names"))
    with (root / "m.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("path", "palm"), ("img/b.png", palm)])
    database = open_database(root / "m.csv")
    assert (database.palms, database.sessions) == ([palm], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("file,label\nimg/b.png,1", "no header row names the columns 'path' and 'palm'"),
        ("path,palm\n", "no images"),
        ("path,palm,palm\n", "two columns named 'palm'"),
        ("Title\npath,palm\nimg/b.png,", "line 3: the palm is missing"),
        ("path,palm\nimg/b.png,Doe, Jo", "line 2: more cells than columns"),
        ("path,palm\nimg/b.png,7,,oops", "line 2: more cells than columns"),
        (CLEAN + "img/b.png,7,2024-05-01", "line 5: a session is a whole number"),
        (CLEAN + "img/b.png,7,", "some images have a session, but not img/b.png"),
        (CLEAN + "img/b.png,8,2", r"is palm 7 \(m.csv, line 3\) and also palm 8"),
        (CLEAN + "img/gone.png,7,2", r"1 image not found: img/gone.png \(m.csv, line 5\)"),
    ],
)
def test_a_faulty_manifest_is_refused_with_the_cause(root, text, message):
    with pytest.raises(InputError, match=rf"m\.csv.*{message}"):
        open_database(write(root / "m.csv", text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_fix(root, encoding):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        open_database(write(root / "m.csv", CLEAN, encoding))


def test_two_spellings_of_an_accent_are_one_palm(root):
    write(root / "m.csv", "path,palm\nimg/b.png,Jos\u00e9\nimg/é.png,Jose\u0301\n")
    assert open_database(root).palms == ["José"]


def test_repeated_rows_and_unlisted_images_are_named(root):
    write(root / "m.csv", "path,palm\nimg/b.png,1\nimg/é.png,2\nimg/b.png,1\n")
    assert open_database(root).notes == [
        "1 repeated row ignored: img/b.png (m.csv, line 4)",
        "1 image ignored, not listed in m.csv: img/a 1.png",
    ]


def test_a_folder_with_two_manifests_names_both(root):
    write(root / "a.csv", CLEAN)
    write(root / "b.csv", CLEAN)
    with pytest.raises(InputError, match=r"Point at one of them: a\.csv, b\.csv"):
        open_database(root)


@pytest.mark.parametrize("folder", [".", "data"])
@pytest.mark.parametrize("tag", ["", "_Tongji"])
def test_train_and_test_lists_are_two_sessions(root, folder, tag):
    train = write(root / folder / f"train{tag}.txt", "./img/a 1.png 007\r\nimg\\b.png\t7\r\n\r\n")
    test = write(root / folder / f"test{tag}.txt", f"{root}/img/é.png 007")
    for path in (train, test, root / folder):
        database = open_database(path)
        assert (labelled(database, root), database.ignored) == (EXPECTED, [])


def test_a_single_list_has_no_sessions(root):
    database = open_database(write(root / "all.txt", "img/b.png 0\nimg/é.png 1\n"))
    assert database.summary() == "List file: 2 palms, no sessions, 2 images"
    with pytest.raises(InputError, match="line 2: expected 'path label'"):
        open_database(write(root / "all.txt", "img/b.png 0\nimg/é.png\n"))


@pytest.mark.parametrize(("on_disk", "typed"), [("\u00f6", "o\u0308"), ("o\u0308", "\u00f6")])
def test_two_spellings_of_an_accent_are_one_file(tmp_path, on_disk, typed):
    (tmp_path / f"{on_disk}.png").touch()
    write(tmp_path / "m.csv", f"path,palm\n{typed}.png,1\n")
    database = open_database(tmp_path)
    assert (database.samples[0].image.is_file(), database.notes) == (True, [])


def test_absolute_paths_are_named_without_the_folders_above(root):
    listed = open_database(write(root / "m.csv", CLEAN.replace("img/", f"{root}/img/")))
    given = Database.from_images([sample.image for sample in listed.samples], "aab")
    for database in (listed, given):
        assert [sample.name for sample in database.samples] == ["a 1.png", "é.png", "b.png"]
