import json
import subprocess
import sys

import pytest

from palmtorch import create_method, evaluate
from palmtorch.data.protocols import split_database
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.devices import resolve_device
from palmtorch.evaluation import checkpoints, comparisons
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.evaluation.experiment import Experiment

DATABASE = synthetic_database(10, images_per_session=2)

# Small tiles that are each kept, and a second process that is killed at its fourth.
UNDER_TORCHRUN = """
import itertools, os, signal, sys
from palmtorch.cli import main
from palmtorch.evaluation import checkpoints, comparisons

checkpoints.FIRST_SAVE_SECONDS = checkpoints._WORK_PER_SAVE = 0
tile, numbers = comparisons.Comparisons.tile, itertools.count()
comparisons.tile_rows = lambda *_: 4

def mortal(self, rows):
    if next(numbers) == 3 and os.environ["RANK"] == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)
    return tile(self, rows)

comparisons.Comparisons.tile = mortal
main(sys.argv[2:])
"""


def metrics(result):
    return {key: value for key, value in result.items() if key not in ("seconds", "notes")}


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """A folder in which 9 of 20 probes are done."""
    monkeypatch.setattr(checkpoints, "FIRST_SAVE_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "_WORK_PER_SAVE", 0)
    monkeypatch.setattr(comparisons, "tile_rows", lambda *_: 3)
    tile = comparisons.Comparisons.tile

    def until_the_fourth(self, rows):
        if rows.start == 9:
            raise KeyboardInterrupt
        return tile(self, rows)

    with monkeypatch.context() as patch:
        patch.setattr(comparisons.Comparisons, "tile", until_the_fourth)
        with pytest.raises(KeyboardInterrupt):
            evaluate(DATABASE, resume_folder=tmp_path)
    return tmp_path


def test_an_interrupted_run_resumes_and_cleans_up(interrupted):
    result = evaluate(DATABASE, resume_folder=interrupted)
    assert result.notes == ["Resumed: 9 of 20 probes were done already"]
    assert metrics(result.to_json()) == metrics(evaluate(DATABASE).to_json())
    assert not list(interrupted.iterdir())


@pytest.mark.parametrize(
    "change",
    [
        {"data": synthetic_database(10, images_per_session=2, seed=1)},
        {"settings": {"weak": 0.41}},
        {"protocol": "mixed-session"},
    ],
)
def test_tiles_of_other_data_or_settings_are_never_used(interrupted, change):
    assert evaluate(**{"data": DATABASE, **change}, resume_folder=interrupted).notes == []


def test_a_finished_method_is_kept_until_the_whole_run_ends(interrupted):
    def run(then):
        group = ProcessGroup(resolve_device())
        with Experiment(DATABASE, group, resume_folder=interrupted) as experiment:
            return experiment.evaluate(create_method(), split_database(DATABASE)).notes, then()

    with pytest.raises(ZeroDivisionError):
        run(then=lambda: 1 / 0)
    assert run(then=list)[0] == ["Resumed: 20 of 20 probes were done already"]


def test_a_damaged_checkpoint_is_computed_again(interrupted):
    [path] = interrupted.glob("*/*.tally")
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert evaluate(DATABASE, resume_folder=interrupted).notes == []


def test_a_folder_that_cannot_be_written_costs_only_the_resuming(interrupted):
    (interrupted / "file").touch()
    [note] = evaluate(DATABASE, resume_folder=interrupted / "file").notes
    assert note.startswith("Finished tiles could not be kept")


def test_two_processes_give_one_processs_metrics_after_one_is_killed(roi_folder, tmp_path, cli):
    script = tmp_path / "script.py"
    script.write_text(UNDER_TORCHRUN)
    methods = ["--method", "elastic", "--method", "compcode"]
    command = ["evaluate", roi_folder, *methods, "--device", "cpu", "--json"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    torchrun += ["--local-addr", "127.0.0.1", script]

    def run(victim):
        arguments = [*torchrun, victim, *command, "--resume-folder", tmp_path / "tiles"]
        return subprocess.run(arguments, capture_output=True, text=True, timeout=300)

    assert run(victim="1").returncode != 0
    resumed = run(victim="nobody")
    assert resumed.returncode == 0, resumed.stderr
    together, alone = json.loads(resumed.stdout)["results"], cli(*command).json["results"]
    assert together[0]["notes"][0].startswith("Resumed")
    assert list(map(metrics, together)) == list(map(metrics, alone))
