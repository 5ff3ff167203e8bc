"""Opening a database decodes nothing, so empty files stand in for images."""

from itertools import product

import pytest

from palmtorch.data import files
from palmtorch.data.layouts import open_database
from palmtorch.errors import InputError


def make(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def labelled(database):
    return [(sample.name, sample.palm, sample.session) for sample in database.samples]


def grid(path, palm, sessions=(None,), palms=(2, 9, 10), samples=(1, 2, 10)):
    """(name, palm, session) in the expected order, from templates of p, s, n, t and h."""
    rows = []
    for p, (number, s), n in product(palms, enumerate(sessions, start=1), samples):
        p, h = p if isinstance(p, tuple) else (p, "")
        fields = {"p": p, "s": s, "n": n, "h": h, "t": 10 * (p - 1) + n, "l": h.lower()}
        rows.append((path.format(**fields), palm.format(**fields), number if s else None))
    return rows


HANDS = list(product((1, 2, 10), ("Left", "Right")))
PER_PALM, PER_PERSON, FLAT = (
    "A folder per palm",
    "A folder per person, with two hands",
    "Palm then sample",
)
TWO_HANDS = "Person then sample, with two hands"
LAYOUTS = [
    ("PolyU-II", grid("PolyU_{p:03}_{s}_{n:02}.bmp", "{p:03}", "FS")),
    ("PolyU-II", grid("PolyU_{p}_{s}_{n}.bmp", "{p:03}", "FS")),
    ("PolyU-II", grid("{s}/{p}/PolyU_{p:03}_{s}_{n:02}.bmp", "{p:03}", "FS")),
    ("PolyU-II ROIs", grid("P_{s}_{p}_{n}.bmp", "{p:03}", "FS", samples=(1, 9, 10, 17))),
    (
        "PolyU, first version",
        [(f"PolyU_0{p}_{n}.bmp", f"0{p}", 1 + (n > 3)) for p in (0, 1) for n in range(1, 7)],
    ),
    ("PolyU multispectral", grid("Blue/{p:04}/{s}_{n:02}.jpg", "{p:04}", "12")),
    ("PolyU multispectral", grid("{p:04}/{s}_{n:02}_s.bmp", "{p:04}", "12")),
    ("Tongji (ten numbers a palm)", grid("session{s}/{t:05}.tiff", "{p:03}", "12")),
    ("IITD", grid("Segmented/{h}/{p:03}_{n}.bmp", "{p:03}_{l}", palms=HANDS)),
    ("IITD", grid("{h} Hand/{p:03}_{n}.JPG", "{p:03}_{l}", palms=HANDS)),
    (TWO_HANDS, grid("session{s}/{l}/{p:03}_{n}.png", "{p:03}_{l}", "12", HANDS)),
    (TWO_HANDS, grid("{l}/session{s}/{p:03}_{n}.png", "{p:03}_{l}", "12", HANDS)),
    ("CASIA", grid("{p:04}/{p:04}_m_{l[0]}_{n:02}.jpg", "{p:04}_{l}", palms=HANDS)),
    ("CASIA", grid("{p:04}_f_{l[0]}_{n:02}.jpg", "{p:04}_{l}", palms=HANDS)),
    (FLAT, grid("{p:04}_{n:04}.bmp", "{p:04}")),
    (FLAT, grid("{p}_{n}.PNG", "{p}")),
    (FLAT, grid("{s}/{p:04}_{n:04}.bmp", "{p:04}", ("train", "test"))),
    (PER_PALM, grid("手 {p}/снимок {n}.webp", "手 {p}")),
    # Layouts that mimic others.
    (PER_PALM, grid("s{p}/{n}.pgm", "s{p}")),
    (PER_PALM, grid("p{p}/{p:03}_{n}.png", "p{p}")),
    (PER_PALM, grid("p{p}/1_{n}.png", "p{p}")),
    (PER_PALM, grid("{p:04}/{p}_{n:02}.png", "{p:04}", palms=(1, 2, 3))),
    (PER_PALM, grid("p{p}/2024010{p}_1200{n:02}.jpg", "p{p}")),
    (PER_PALM, grid("session{s}/p{p}/{n:05}.png", "p{p}", "12")),
    (PER_PALM, grid("p{p}/session{s}/{n:05}.png", "p{p}", "12")),
    (PER_PALM, grid("Session {s}/{p}/{p}_{n}.png", "{p}", "12")),
    (PER_PALM, grid("{s}/p{p}/{n}.png", "p{p}", ("gallery", "probe"))),
    (PER_PALM, [(f"{p}/{s}_01.png", p, None) for p in "ab" for s in (1, 2)]),
    (PER_PALM, [(f"{p}/1.png", p, None) for p in "ABLRZ"]),
    (
        PER_PALM,
        [(f"p{p}/{s}_{n}.png", f"p{p}", None) for p in range(6) for s in "123" for n in "03"],
    ),
    (PER_PERSON, grid("p{p}/{h}Hand_{n}.png", "p{p}_{l}", palms=HANDS)),
    (PER_PERSON, grid("{h}/p{p}/{n}.png", "p{p}_{l}", palms=HANDS)),
    (PER_PERSON, grid("p{p}/{l}/{p:03}_{n}.png", "p{p}_{l}", palms=HANDS)),
    (PER_PERSON, grid("p{p}/{l}_{n}.png", "p{p}_{l}", palms=HANDS)),
    (PER_PERSON, grid("p{p}/{h[0]}/session{s}/{n}.png", "p{p}_{l}", "12", HANDS)),
]
each_layout = pytest.mark.parametrize(
    ("layout", "expected"), LAYOUTS, ids=[rows[0][0] for _, rows in LAYOUTS]
)


@each_layout
def test_layout_is_recognised(tmp_path, layout, expected):
    database = open_database(make(tmp_path, [name for name, *_ in expected]))
    assert (database.layout, labelled(database)) == (layout, expected)
    assert database.notes == database.ignored == []
    assert all(sample.image == tmp_path / sample.name for sample in database.samples)


@each_layout
def test_wrapping_folders_and_stray_files_change_nothing(tmp_path, layout, expected):
    expected = [(f"my data/données/{name}", *labels) for name, *labels in expected]
    folder, _, first = expected[0][0].rpartition("/")
    strays = [f"{folder}/Thumbs.db", f"{folder}/._{first}", ".DS_Store", "README.txt", "cover.png"]
    make(tmp_path, [name for name, *_ in expected] + strays + [f"__MACOSX/{first}"])
    database = open_database(tmp_path)
    assert (database.layout, labelled(database)) == (layout, expected)
    assert sorted(database.ignored) == sorted([*strays, "__MACOSX"])
    assert database.notes[0] == "1 image ignored for not fitting the layout: cover.png"
    assert database.notes[1].startswith("5 stray or hidden files ignored")


def test_a_missing_file_does_not_shift_tongji_labels(tmp_path):
    make(tmp_path, [f"session1/{n:05}.bmp" for n in (1, 10, 11, 31)])
    for folder in (tmp_path, tmp_path / "session1"):
        assert [s.palm for s in open_database(folder).samples] == ["001", "001", "002", "004"]


def test_a_copy_among_published_names_is_named(tmp_path):
    names = [name for name, *_ in LAYOUTS[0][1]]
    database = open_database(make(tmp_path, [*names, "PolyU_002_F_01 - Copy.bmp"]))
    assert (len(database), database.ignored) == (len(names), ["PolyU_002_F_01 - Copy.bmp"])


def test_ids_are_text(tmp_path):
    database = open_database(make(tmp_path, ["007/a.png", "7/a.png", "10/a.png"]))
    assert database.palms == ["007", "7", "10"]
    assert database.notes == ["2 similar names kept as separate palms: 007, 7"]


@pytest.mark.parametrize(
    "path",
    [
        "{v}/{p:04}/{s}_01.jpg",
        "{v}/session{s}/000{p}1.bmp",
        "{v}/PolyU_00{p}_F_0{s}.bmp",
        "{v}/{p:04}/{p:04}_m_l_0{s}.jpg",
        "{v}/{p:04}_{s:04}.bmp",
        "{v}/person {p}/{s}.png",
        "{v}/picture {p}{s}.png",
    ],
)
def test_versions_are_never_mixed(tmp_path, path):
    combinations = product(("Blue", "NIR"), (1, 2, 3), (1, 2))
    make(tmp_path, [path.format(v=v, p=p, s=s) for v, p, s in combinations])
    with pytest.raises(InputError, match=r"Blue.*NIR.*Point at one of them"):
        open_database(tmp_path)


@pytest.mark.parametrize("folder", ["IITD", "test"])
def test_iitd_hands_and_rois_can_each_be_opened(tmp_path, folder):
    tmp_path /= folder
    rois, hands = (rows for layout, rows in LAYOUTS if layout == "IITD")
    database = open_database(make(tmp_path, [name for name, *_ in rois + hands]))
    assert [row[:2] for row in labelled(database)] == [row[:2] for row in hands]
    assert database.notes[0].endswith("left out: Segmented (IITD, 18 images)")
    assert len(database.ignored) == len(open_database(tmp_path / "Segmented")) == 18


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "the folder is empty"),
        (["palms.zip"], "no images, only palms.zip"),
        (["IMG_0001.jpg", "IMG_0002.jpg"], "unknown layout, with images such as IMG_0001.jpg"),
        (["session1/001.png", "session2/001.png"], "unknown layout"),
        (["Left/a.png", "Right/a.png"], "unknown layout"),
        (["ann/may/1.png", "ann/june/1.png", "bo/may/1.png"], "cannot tell"),
        (["session1/a.png", "session2/a.png", "extra/a.png"], "cannot tell"),
        ([f"{day}/{n}.png" for day in ("may", "june") for n in range(201)], "cannot tell"),
        ([f"day{day}/00{p}_1.png" for day in range(9) for p in "123"], "9 databases"),
        (["a/1.png", "b/c/1.png"], "different depths"),
        (["a/left.png", "a/right.png", "a/other.png", "b/left.png"], "but not a/other.png"),
        (["01_1.png", "01_1.bmp", "02_1.png"], "two versions of one capture"),
        (["a/01_1.png", "a/02_1.png", "b/x.png", "b/y.png", "b/z.png"], "only some images"),
        (["P_F_1_1.bmp", "P_F_2_1.bmp", "PolyU_1_F_1.bmp", "PolyU_2_F_1.bmp"], "2 databases"),
    ],
)
def test_a_doubtful_folder_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message) as refusal:
        open_database(make(tmp_path, names))
    assert str(tmp_path) in str(refusal.value)


@pytest.mark.parametrize(("name", "message"), [("gone", "no such"), ("a.zip", "Unpack")])
def test_a_path_that_is_no_database(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        open_database(make(tmp_path, ["a.zip"]) / name)


def test_links_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, ["db/a/1.png", "elsewhere/1.png"])
    (tmp_path / "db/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "db/c").mkdir()
    database = open_database(tmp_path / "db")
    assert (database.palms, database.notes) == (["a", "b"], ["1 empty folder ignored: c/"])
    (tmp_path / "db/a/up").symlink_to(tmp_path / "db")
    with pytest.raises(InputError, match="leads back"):
        open_database(tmp_path / "db")


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILES", 2)
    with pytest.raises(InputError, match="limit of 2 files"):
        open_database(make(tmp_path, ["a/1.png", "a/2.png", "b/1.png"]))


def test_real_databases(real_data):
    tongji, polyu = (open_database(real_data / name) for name in ("tongji-roi", "polyu1-hands"))
    assert tongji.summary() == "Tongji (ten numbers a palm): 400 palms, 2 sessions, 8,000 images"
    assert polyu.summary() == "PolyU, first version: 70 palms, 2 sessions, 420 images"
