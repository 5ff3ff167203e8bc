import json
import shlex
from itertools import product

import cv2
import pytest

from palmtorch import Model, evaluate
from palmtorch.data.synthetic.hands import synthetic_hand
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.evaluation.experiment import Experiment
from palmtorch.evaluation.reading import RoiReader

PCA = "--method", "compindex-pca"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("my palms")
    for number, sample in enumerate(synthetic_database(6, 3).samples):
        folder = root / sample.palm / f"session{sample.session}"
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{number}.png"), sample.image)
    return root


def test_scores_gives_the_figures_of_the_evaluation_that_exported_them(cli, data, tmp_path):
    out, formats = tmp_path / "new" / "out", ("--scores", "bob", "--scores", "pyeer")
    arguments = "evaluate", data, *PCA, "--set", "components=3", "--out", out, *formats, "--json"
    outcome = cli(*arguments).json
    assert outcome["report"] == str(out / "report.html")
    command = json.loads((out / "results.json").read_text())["command"]
    assert shlex.split(command) == ["palmtorch", *(getattr(it, "name", it) for it in arguments)]
    assert "36 cut ROIs" in (out / "report.html").read_text("utf-8")

    bob, genuine, impostor = sorted((out / "scores").iterdir())
    both = "scores", bob, "--genuine", genuine, "--impostor", impostor
    table, lists = cli(*both, "--out", tmp_path / "again", "--json").json["results"]
    assert table["eer"] == lists["eer"] == outcome["results"][0]["eer"] > 0
    assert (table["kind"], lists["kind"]) == ("similarity", "distance")
    assert (table["rank1"], lists["rank1"]) == (outcome["results"][0]["rank1"], None)
    assert "Similarity" in (tmp_path / "again" / "report.html").read_text("utf-8")
    assert "taken for a distance" in cli(*both).stdout
    for file in (*tmp_path.rglob("report.html"), *tmp_path.rglob("results.json")):
        assert tmp_path.parent.name not in file.read_text("utf-8")

    assert "would delete" in cli(*both, "--out", out, "--overwrite").stderr
    assert bob.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "{file}"], "it is a file"),
        (["--out", "{file}/below"], "cannot be written"),
        (["--out", "{folder}"], "report.html, changed or not written by palmtorch"),
        (["--out", "{data}/out"], "outside the database"),
        (["--out", "{folder}/new", "--scores", "xls"], "pyeer or bob"),
        (["--pictures"], "need --out"),
        (["--save-model", "{file}"], "--overwrite"),
        (["--save-model", "{folder}/no/model"], "cannot be written"),
        (["--save-model", "{folder}/model", *PCA, "--method", "bocv"], "exactly one"),
        (["--model", "{file}"], "not a palmtorch model"),
        (["--model", "{file}", "--set", "a=1"], "its own settings"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, data, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setattr(RoiReader, "start", lambda *_: pytest.fail("images were read"))
    (file := tmp_path / "report.html").write_text("mine")
    given = [it.format(file=file, folder=tmp_path, data=data) for it in arguments]
    outcome = cli("evaluate", data, *given)
    assert outcome.status == 2
    assert message in outcome.stderr
    assert file.read_text() == "mine"


@pytest.mark.parametrize("command", [["evaluate", *PCA], ["reproduce"]])
def test_only_the_first_process_writes(cli, data, tmp_path, monkeypatch, command):
    monkeypatch.setattr(
        ProcessGroup,
        "join",
        lambda device, join=ProcessGroup.join: ProcessGroup(join(device).device, 1),
    )
    monkeypatch.setattr(Experiment, "evaluate", lambda *_: None)
    outcome = cli(*command, data, "--out", tmp_path / "out")
    assert (outcome.status, outcome.stdout, list(tmp_path.iterdir())) == (0, "", [])


def test_a_saved_model_scores_the_same_but_never_the_images_of_its_fit(cli, data, tmp_path):
    model = tmp_path / "pca.safetensors"
    first = cli("evaluate", data, *PCA, "--set", "components=3", "--save-model", model, "--json")
    [fitted], [loaded] = (
        it.json["results"] for it in (first, cli("evaluate", data, "--model", model, "--json"))
    )
    assert (loaded["eer"], loaded["settings"]) == (fitted["eer"], fitted["settings"])
    assert "fitted on 18 enrolled images" in loaded["notes"][-1]
    assert Model.load(model).calibration is None

    for protocol in ("mixed-session", "all-pairs", "unseen"):
        outcome = cli("evaluate", data, "--model", model, "--protocol", protocol)
        assert outcome.status == 2
        assert "flatters" in outcome.stderr

    evaluate(data, "compindex-pca").model.save(tmp_path / "plain")
    assert "does not record" in cli("evaluate", data, "--model", tmp_path / "plain").stdout


def test_another_recipe_cannot_pass_off_the_hands_of_a_fit_as_new(cli, tmp_path):
    hands, model = tmp_path / "hands", tmp_path / "model"
    for palm, capture in product(range(3), range(2)):
        (hands / str(palm)).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(hands / str(palm) / f"{capture}.png"), synthetic_hand(palm, capture).image)
    assert cli("evaluate", hands, *PCA, "--save-model", model).status == 0
    outcome = cli("evaluate", hands, "--model", model, "--recipe", "three-valley")
    assert outcome.status == 2
    assert "Add --recipe two-gap/" in outcome.stderr


def test_scores_needs_its_files_in_pairs(cli, tmp_path):
    assert "together with --impostor" in cli("scores", "--genuine", "a").stderr
    outcome = cli("scores", tmp_path / "absent.csv")
    assert outcome.status == 2
    assert "absent.csv: there is no such score file" in outcome.stderr
