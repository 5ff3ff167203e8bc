import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from palmtorch import Database, Gallery, InputError, Model, NoPalmError, compare, create_method
from palmtorch.data.images import read_grey
from palmtorch.data.synthetic.hands import empty_scene, synthetic_hand
from palmtorch.gallery import index
from palmtorch.gallery.errors import GalleryError, UnknownIdError
from palmtorch.gallery.header import Palm
from palmtorch.roi import acquire


def test_verify_accepts_only_the_person(gallery, palms):
    answers = [bool(gallery.verify("ben", palms[number, 1, 0])) for number in range(5)]
    assert answers == [False, True, False, False, False]


def test_identify_names_the_person_or_nobody(gallery, palms):
    found = [gallery.identify(palms[number, 1, 0]) for number in range(4)]
    assert [each.id for each in found] == ["ada", "ben", "cy", None]
    assert [bool(each) for each in found] == [True, True, True, False]


def test_the_distance_is_that_of_the_nearest_sample(gallery, palms):
    probe = palms[0, 1, 0]
    nearest = min(compare(sample, probe).distance for sample in palms[0, 0])
    assert gallery.verify("ada", probe).distance == pytest.approx(nearest)
    assert gallery.identify(probe).distance == pytest.approx(nearest)


def test_all_templates_searched_share_the_rate(gallery, palms):
    def alone(fmr):
        return compare(palms[0, 0, 0], palms[0, 1, 0], fmr=fmr).threshold

    probe = palms[0, 1, 0]
    assert gallery.verify("ada", probe, fmr=1e-2).threshold == alone(1e-2 / 4)
    assert gallery.identify(probe, fmr=1e-2).threshold == alone(1e-2 / 12)
    gallery.enroll("ada", palms[9, 0, :3], add_palm=True)
    decision = gallery.verify("ada", probe)
    assert (decision.fmr, decision.threshold) == (1e-6, alone(1e-6 / 7))


@pytest.mark.parametrize("fmr", [0, 0.2, -1, float("nan")])
def test_a_senseless_rate_is_refused(gallery, palms, fmr):
    with pytest.raises(InputError, match="false match rate"):
        gallery.identify(palms[0, 1, 0], fmr=fmr)


def test_doubt_between_two_people_is_nobody(gallery, palms):
    found = gallery.identify(np.vstack([palms[0, 0, 0, :64], palms[1, 0, 0, 64:]]))
    assert found.distance < found.threshold
    assert (found.id, found.accepted, found.ambiguous) == (None, False, True)


def test_an_empty_gallery_knows_nobody(tmp_path, palms):
    with Gallery(tmp_path / "new.db") as gallery:
        gallery.warm_up()
        assert gallery.identify(palms[0, 0, 0]).id is None
        assert not gallery.verify("ada", palms[0, 0, 0], hide_unknown=True)


def test_an_unknown_id_is_an_error_or_a_plain_rejection(gallery, palms):
    with pytest.raises(UnknownIdError, match="'dan'"):
        gallery.verify("dan", palms[0, 1, 0])
    for number in range(3):
        assert not gallery.verify("dan", palms[number, 0, 0], hide_unknown=True)
    assert gallery.verify("cy", palms[2, 1, 0], hide_unknown=True)


def test_whole_hands_in_any_pose(tmp_path):
    poses = [(0, 1.0), (40, 0.8), (-100, 1.1)]
    hands = [synthetic_hand(0, n, angle=a, scale=s).image for n, (a, s) in enumerate(poses)]
    with Gallery(tmp_path / "hands.db") as gallery:
        gallery.enroll("ada", hands)
        probe = synthetic_hand(0, 9, angle=170).image
        decision = gallery.verify("ada", probe)
        assert (decision.accepted, decision.inputs) == (True, ("hand",))
        assert gallery.verify("ada", acquire(probe, "hand", gallery.recipe)) == decision
        assert not gallery.verify("ada", synthetic_hand(1).image)
        with pytest.raises(NoPalmError):
            gallery.identify(empty_scene())


def test_a_hand_cut_by_another_recipe_is_refused(gallery):
    capture = acquire(synthetic_hand(0).image, recipe="three-valley")
    with pytest.raises(InputError, match=r"three-valley/1.*two-gap/1"):
        gallery.enroll("dan", capture)
    assert "dan" not in gallery


def test_a_backup_copied_over_an_open_gallery_counts_at_once(gallery, tmp_path):
    gallery.backup(old := tmp_path / "old.db")
    gallery.remove("ada")
    gallery.backup(middle := tmp_path / "middle.db")
    Gallery.restore(old, gallery.path, overwrite=True)
    gallery.remove("ben")
    gallery.backup(old, overwrite=True)  # As large as the other, and changed as often.
    os.utime(old, ns=(0, 0))
    with Gallery(old) as copy:
        assert "ada" in copy
        shutil.copyfile(middle, old)
        assert "ada" not in copy


def test_changes_through_another_connection_count_at_once(gallery, door, palms):
    gallery.warm_up()
    with Gallery(door) as other:
        other.remove("ada")
        other.enroll("dan", palms[3, 0])
        other.enroll("ben", palms[4, 0], overwrite=True)
    found = [gallery.identify(palms[number, 1, 0]).id for number in range(5)]
    assert found == [None, None, "cy", "dan", "ben"]


def test_a_deleted_gallery_decides_nothing(gallery, door, palms):
    gallery.warm_up()
    door.unlink()
    with pytest.raises(GalleryError, match="no such gallery"):
        gallery.identify(palms[0, 1, 0])


def test_threads_share_a_gallery(gallery, palms):
    def visit(number):
        gallery.enroll(str(number), palms[number, 0])
        found = gallery.identify(palms[number, 1, 0]).id
        gallery.remove(str(number))
        return found, bool(gallery.verify("ada", palms[0, 1, 0]))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(visit, range(3, 11))) == [(str(n), True) for n in range(3, 11)]
    assert gallery.ids() == ["ada", "ben", "cy"]


@given(st.lists(st.sets(st.integers(1, 30)), max_size=8))
def test_an_index_follows_any_changes_and_loads_only_new_palms(rosters):
    model = Model(create_method("gabor-pca", "cpu", distance="manhattan"))

    def load(id, palm, kind):
        loaded.append(int(id))
        return torch.full((palm.samples, 1), float(id))

    found, before, loaded = index.Index(model, SimpleNamespace(get=load)), set(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "_SMALLEST_SHARD", 2)
        patch.setattr(index, "_LARGEST_SHARD", 12)
        for numbers in rosters:
            found.follow({str(n): (Palm(str(n), n % 3 + 1, 0),) for n in numbers})
            owners = list(map(int, found.owners))
            assert sorted(owners) == [n for n in sorted(numbers) for _ in range(n % 3 + 1)]
            assert found.distances(torch.zeros(1, 1))[0].tolist() == owners
            assert sorted(loaded) == sorted(numbers - before)
            before, loaded[:] = numbers, []


def test_tongji_people_get_in_and_strangers_do_not(real_data, tmp_path):
    def images(session, palm, count):
        folder = real_data / "tongji-roi" / f"session{session}"
        return [read_grey(folder / f"{10 * palm + n + 1:05}.png") for n in range(count)]

    enrolled = [image for palm in range(200) for image in images(1, palm, 4)]
    with Gallery(tmp_path / "tongji.db") as gallery:
        report = gallery.import_database(Database.from_images(enrolled, np.arange(800) // 4))
        assert len(report.enrolled) == 200
        probes = [(str(p), acquire(image)) for p in range(400) for image in images(2, p, 10)]
        people, strangers = probes[:2000], probes[2000:]
        assert np.mean([bool(gallery.verify(id, probe)) for id, probe in people]) >= 0.995
        assert np.mean([gallery.identify(probe).id == id for id, probe in people]) >= 0.99
        assert {gallery.identify(probe).id for _, probe in strangers} == {None}
