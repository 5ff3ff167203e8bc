import pytest
import torch

from palmtorch import Database, Gallery, InputError, Model, calibrate, create_method
from palmtorch.data.synthetic.palms import synthetic_rois
from palmtorch.gallery import training
from palmtorch.gallery.errors import EnrolmentError, NotReadyError
from palmtorch.methods import METHODS
from palmtorch.methods.coding import CompCode
from palmtorch.methods.embedding import Embedding
from palmtorch.methods.gabor import GaborKFD
from palmtorch.model.calibration import shipped_calibrations

SMALL_KFD = {"method": "gabor-kfd", "settings": {"size": 64, "grid": 8}}


def stored_state(gallery):
    with gallery._store.reading() as header:
        return gallery._store.get_state(header)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_decides_alike_after_reopening(tmp_path, crowd, palms, method, device):
    probe = palms[7, 0, 0]
    with Gallery(tmp_path / "door.db", method=method, device=device) as gallery:
        gallery.import_database(crowd(range(30)))
        first = gallery.verify("7", probe)
    with Gallery(tmp_path / "door.db", device=device) as gallery:
        assert gallery.verify("7", probe) == first
        assert (first.accepted, first.method) == (True, method)
        assert gallery.identify(probe).id == "7"
        assert gallery.identify(palms[50, 0, 0]).id is None


def test_a_trained_method_says_what_it_needs_and_follows_each_change(tmp_path, crowd, palms):
    with Gallery(tmp_path / "door.db", **SMALL_KFD) as gallery:
        gallery.import_database(crowd(range(29)))
        gallery.warm_up()
        assert not gallery.ready
        with pytest.raises(NotReadyError, match="1 more palm and 4 more samples"):
            gallery.verify("0", palms[0, 0, 0])
        with pytest.raises(EnrolmentError, match="already enrolled as '3'"):
            gallery.enroll("again", palms[3, 1])

        gallery.enroll("29", palms[29, 0])
        gallery.enroll("30", palms[30, 0])
        assert gallery.identify(palms[30, 0, 1]).id == "30"
        gallery.remove("30")
        assert gallery.identify(palms[30, 0, 1]).id is None
        features = create_method("gabor-kfd", "cpu", **SMALL_KFD["settings"]).features
        remaining = features(torch.tensor(palms[:30, 0]).flatten(0, 1))
        torch.testing.assert_close(stored_state(gallery)["support"], remaining, atol=1e-4, rtol=0)

        gallery.remove("29")
        assert not gallery.ready
        assert stored_state(gallery) == {}


def test_the_least_even_minimum_can_be_calibrated(palms):
    sizes = [20] * 4 + [15] + [1] * 25
    rois = torch.tensor(palms[:15]).flatten(0, 2)
    assert training.shortfall("compindex-pca", sizes) is None
    model, templates = training.train(create_method("compindex-pca"), "two-gap/1", rois, sizes)
    assert model.calibration.impostor_pairs >= 10_000
    assert len(templates) == 120


@pytest.mark.parametrize("name", ["gabor-kfd", "compindex-pca"])
def test_a_trained_threshold_holds_against_strangers(palms, name):
    method = create_method(name, "cpu", **(SMALL_KFD["settings"] if "kfd" in name else {}))
    model, templates = training.train(
        method, "two-gap/1", torch.tensor(palms[:30, 0]).flatten(0, 1), [4] * 30
    )
    strangers = method.encode(torch.tensor(palms[30:]).flatten(0, 2))
    distances = method.distances(strangers, method.prepare(templates))
    assert 0.001 < (distances <= model.calibration.threshold(0.01)).float().mean() < 0.02


def test_a_background_makes_it_ready_but_is_never_recognised(tmp_path, crowd, palms):
    with Gallery(tmp_path / "door.db", background=crowd(range(31)), **SMALL_KFD) as gallery:
        gallery.enroll("ada", palms[40, 0])
        assert (gallery.ids(), gallery.status.background_palms) == (["ada"], 31)
        assert gallery.identify(palms[40, 0, 0]).id == "ada"
        assert gallery.identify(palms[5, 0, 0]).id is None

        gallery.enroll("ben", palms[5, 1])
        gallery.remove("ben")
        assert gallery.status.background_palms == 30
        assert len(stored_state(gallery)["support"]) == 31 * 4
        gallery.backup(tmp_path / "copy.db")


def test_a_background_is_refused_where_nothing_learns(tmp_path, crowd):
    with pytest.raises(InputError, match="no use for a background"):
        Gallery(tmp_path / "door.db", background=crowd(range(2)))
    assert not list(tmp_path.iterdir())


def test_a_failed_refit_undoes_an_enrolment_but_not_a_removal(tmp_path, crowd, palms, monkeypatch):
    with Gallery(tmp_path / "door.db", **SMALL_KFD) as gallery:
        gallery.import_database(crowd(range(31)))
        with monkeypatch.context() as patch:
            patch.setattr(training, "MOST_SAMPLES", 100)
            with pytest.raises(InputError, match="at most 100 samples"):
                gallery.enroll("ada", palms[40, 0])
            assert "ada" not in gallery
            assert gallery.identify(palms[3, 0, 0]).id == "3"
            gallery.remove("3")
            assert stored_state(gallery) == {}
        assert [gallery.identify(palms[number, 0, 0]).id for number in (3, 4)] == [None, "4"]


@pytest.mark.parametrize(
    "asked", [{"method": "bocv"}, {"settings": {"search": "wide"}}, {"recipe": "three-valley"}]
)
def test_a_conflicting_choice_is_an_error(door, asked):
    before = door.read_bytes()
    with pytest.raises(InputError, match=r"it uses elastic|cut by two-gap"):
        Gallery(door, **asked)
    assert door.read_bytes() == before
    Gallery(door, method="elastic", settings={"search": "normal"}, recipe="two-gap").close()


def test_settings_without_thresholds_are_refused(tmp_path, gallery):
    with pytest.raises(InputError, match="calibrate"):
        Gallery(tmp_path / "new.db", settings={"weak": 0.1})
    with pytest.raises(InputError, match="calibrate"):
        gallery.rebuild(settings={"weak": 0.1})
    assert gallery.status.settings == {}


def test_rebuild_changes_the_method_for_everybody(gallery, door, palms):
    gallery.warm_up()
    for choice in ({"settings": {"search": "wide"}}, {"method": "bocv"}):
        with Gallery(door) as other:
            other.rebuild(**choice)
        found = gallery.identify(palms[1, 1, 0])
        assert (found.id, found.method) == ("ben", choice.get("method", "elastic"))


def test_a_new_release_rebuilds_by_itself(gallery, door, palms, monkeypatch):
    gallery.rebuild("compcode")
    old = shipped_calibrations()[CompCode().fingerprint, "two-gap/1"]
    bits = CompCode._bits
    monkeypatch.setattr(CompCode, "revision", CompCode.revision + 1)
    monkeypatch.setattr(CompCode, "_bits", lambda self, responses: ~bits(self, responses))
    new = old.model_copy(update={"fingerprint": CompCode().fingerprint})
    monkeypatch.setitem(shipped_calibrations(), (new.fingerprint, new.recipe), new)
    with Gallery(door) as upgraded:
        assert upgraded.verify("ada", palms[0, 0, 0])


def test_a_given_model_is_kept_and_never_refitted(tmp_path, palms, monkeypatch):
    rois = synthetic_rois(60, 3, seed=5).reshape(-1, 128, 128)
    model = calibrate(Database.from_images(rois, torch.arange(360) // 6), **SMALL_KFD)
    model.save(tmp_path / "model")
    with Gallery(tmp_path / "door.db", model=tmp_path / "model") as gallery:
        gallery.enroll("ada", palms[50, 0])
    with Gallery(tmp_path / "door.db") as gallery:
        threshold = gallery.verify("ada", palms[50, 0, 0]).threshold
        assert threshold == model.calibration.threshold(1e-6 / 4)
    with pytest.raises(InputError, match="uses a model of gabor-kfd"):
        Gallery(tmp_path / "door.db", model=Model.shipped(create_method()))

    monkeypatch.setattr(GaborKFD, "revision", GaborKFD.revision + 1)
    with Gallery(tmp_path / "door.db") as gallery:
        with pytest.raises(InputError, match="Calibrate again"):
            gallery.verify("ada", palms[50, 0, 0])
        gallery.rebuild("elastic")
        assert gallery.verify("ada", palms[50, 1, 0])


def test_a_method_of_ones_own_is_given_at_each_opening(tmp_path, crowd, palms):
    model = calibrate(crowd(range(40)), Embedding(torch.nn.AvgPool2d(8)))
    with Gallery(tmp_path / "door.db", model=model) as gallery:
        gallery.enroll("ada", palms[50, 0])
    with Gallery(tmp_path / "door.db", model=model) as gallery:
        assert gallery.verify("ada", palms[50, 0, 0])
    with Gallery(tmp_path / "door.db") as gallery, pytest.raises(InputError, match="its model"):
        gallery.verify("ada", palms[50, 0, 0])
