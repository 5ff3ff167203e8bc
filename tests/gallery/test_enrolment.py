import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from palmtorch import Database, InputError, NoPalmError
from palmtorch.gallery import enrolment
from palmtorch.gallery.errors import EnrolmentError, Objection, UnknownIdError
from palmtorch.gallery.ids import clean_id


def refusal(gallery, *arguments, **options):
    before = gallery.path.read_bytes()
    with pytest.raises(EnrolmentError) as caught:
        gallery.enroll(*arguments, **options)
    assert gallery.path.read_bytes() == before
    return caught.value


def test_the_odd_sample_is_named(gallery, palms):
    error = refusal(gallery, "dan", [palms[4, 0, 0], *palms[3, 0, :3]])
    assert error.reason == Objection.SAMPLES_DIFFER
    assert "rest: sample 1." in str(error)


def test_two_pairs_of_samples_are_not_one_palm(gallery, palms):
    error = refusal(gallery, "dan", [*palms[3, 0, :2], *palms[4, 0, :2]])
    assert error.reason == Objection.SAMPLES_DIFFER


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("dan", {}),
        ("ada", {"overwrite": True}),
        ("ada", {"add_palm": True}),
        ("ben", {"add_palm": True}),
    ],
)
def test_a_palm_is_enrolled_only_once(gallery, palms, id, options):
    error = refusal(gallery, id, palms[1, 1], **options)
    assert (error.reason, error.holder) == (Objection.ALREADY_ENROLLED, "ben")


def test_an_id_is_overwritten_only_when_asked(gallery, palms):
    assert refusal(gallery, "ada", palms[3, 0]).reason == Objection.ID_TAKEN
    gallery.enroll("ada", palms[0, 1], overwrite=True)
    gallery.enroll("ada", palms[3, 0], overwrite=True)
    assert gallery.verify("ada", palms[3, 1, 0])
    assert not gallery.verify("ada", palms[0, 1, 0])


def test_a_person_has_two_hands_at_most(gallery, palms):
    assert gallery.enroll("ada", palms[3, 0, :2], add_palm=True).samples == (4, 2)
    assert [gallery.identify(palms[number, 1, 0]).id for number in (0, 3)] == ["ada", "ada"]
    assert refusal(gallery, "ada", palms[4, 0], add_palm=True).reason == Objection.ID_TAKEN
    with pytest.raises(UnknownIdError):
        gallery.enroll("dan", palms[4, 0], add_palm=True)
    gallery.remove("ada")
    assert gallery.identify(palms[3, 1, 0]).id is None


def test_one_image_needs_no_list(gallery, palms, tmp_path):
    Image.fromarray(palms[3, 0, 0]).save(tmp_path / "3.png")
    Image.fromarray(palms[4, 0, 0]).save(tmp_path / "4.png")
    colour = np.stack([palms[8, 0, 0]] * 3, axis=2)
    singles = [tmp_path / "3.png", str(tmp_path / "4.png"), palms[5, 0, 0], colour]
    singles += [torch.tensor(palms[6, 0, :1]), Image.fromarray(palms[7, 0, 0])]
    for number, image in enumerate(singles):
        assert gallery.enroll(str(number), image).samples == (1,)


def test_unusable_samples_are_refused(gallery, palms):
    with pytest.raises(NoPalmError, match="sample 2"):
        gallery.enroll("dan", [palms[3, 0, 0], np.zeros((128, 128), np.uint8)])
    for count in (0, 21):
        with pytest.raises(InputError, match="1 to 20 samples"):
            gallery.enroll("dan", [palms[3, 0, 0]] * count)
    assert "dan" not in gallery


def test_a_full_gallery_says_so(gallery, palms, monkeypatch):
    monkeypatch.setattr(enrolment, "MAX_PEOPLE", 3)
    gallery.enroll("ada", palms[3, 0], overwrite=True)
    with pytest.raises(InputError, match="at most 3 people"):
        gallery.enroll("dan", palms[4, 0])


def test_removal_is_all_or_nothing(gallery):
    with pytest.raises(UnknownIdError, match="'dan'"):
        gallery.remove("ada", "dan")
    assert len(gallery) == 3
    gallery.remove("ada", "cy")
    assert list(gallery) == ["ben"]


def test_ids_are_text(gallery, palms):
    ids = ["007", "7", "Jose\u0301", "'); DROP TABLE records; --"]
    for number, id in enumerate(ids, 3):
        gallery.enroll(id, palms[number, 0])
    assert [gallery.identify(palms[number, 1, 0]).id for number in (3, 4, 6)] == ids[:2] + ids[3:]
    assert gallery.verify(" Jos\u00e9\n", palms[5, 1, 0])
    assert 7 not in gallery


@pytest.mark.parametrize("id", [7, None, "", " ", "a\nb", "a\0", "\u202eada", "\udc80", "x" * 129])
def test_unusable_ids(id):
    with pytest.raises(InputError, match="ID"):
        clean_id(id)


@given(st.text([*"ae7 \u00a0\u2000\n\u0301\u0327\u200d\u202e\u1100\u1161"], max_size=8))
def test_a_clean_id_stays_as_it_is(text):
    try:
        id = clean_id(text)
    except InputError:
        return
    assert clean_id(id) == id


def test_import_names_everything_that_it_leaves_out(gallery, palms, tmp_path, monkeypatch):
    monkeypatch.setattr(enrolment, "_PALMS_PER_BATCH", 4)
    (broken := tmp_path / "broken.png").write_bytes(b"no image")
    blank = np.zeros((128, 128), np.uint8)
    folders = {
        "1": [broken, blank, *palms[3, 0]],
        "2 same batch": palms[3, 1, :3],
        "3 mixed": [palms[4, 0, 0], palms[5, 0, 0]],
        "4": palms[4, 0, :3],
        "5 later batch": palms[4, 1, :3],
        "6 enrolled": palms[0, 1, :3],
        "7 blank": [blank],
        "8\tunusable name": palms[6, 0, :1],
        "ada": palms[7, 0, :3],
    }
    images = [image for samples in folders.values() for image in samples]
    names = [name for name, samples in folders.items() for _ in samples]

    report = gallery.import_database(Database.from_images(images, names), samples=3)

    assert report.enrolled == ["1", "4"]
    assert report.refused.keys() == folders.keys() - {"1", "4"}
    for name, holder in {"2 same batch": "1", "5 later batch": "4", "6 enrolled": "ada"}.items():
        assert f"already enrolled as '{holder}'" in report.refused[name]
    assert report.skipped.pop(broken.name).startswith("not a PNG")
    assert sorted(report.skipped.values()) == ["beyond the first 3", "too dark", "too dark"]
    assert [person.samples for person in gallery.people()[:2]] == [(3,), (3,)]
    assert gallery.identify(palms[4, 1, 0]).id == "4"


def test_an_import_can_be_repeated_over_itself(gallery, crowd):
    assert len(gallery.import_database(crowd(range(3, 43))).enrolled) == 40
    assert not gallery.import_database(crowd(range(3, 43)), overwrite=True).refused
    assert gallery.status.samples == 43 * 4
