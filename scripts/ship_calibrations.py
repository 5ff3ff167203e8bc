"""Measure the thresholds that palmtorch ships: for each recipe, those of the worst database."""

from pathlib import Path

import typer

from palmtorch import Database, create_method
from palmtorch.data.layouts import open_database
from palmtorch.devices import resolve_device
from palmtorch.evaluation.calibration import measure_model
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.evaluation.experiment import Experiment
from palmtorch.model import calibration

METHODS = {
    "elastic": ("elastic", {}),
    "elastic, wide search": ("elastic", {"search": "wide"}),
    **{name: (name, {}) for name in ("compcode", "palmcode", "fusioncode", "bocv")},
}
DATABASES = {"two-gap/1": ["tongji-roi"], "three-valley/1": ["casia-hands", "polyu1-hands"]}


def measure(database: Database, recipe: str) -> dict[str, calibration.Calibration]:
    with Experiment(database, ProcessGroup(resolve_device()), recipe=recipe) as experiment:
        return {
            title: measure_model(experiment, create_method(name, **settings))[
                0
            ].require_calibration()
            for title, (name, settings) in METHODS.items()
        }


def main(data: Path) -> None:
    shipped = {}
    for recipe, names in DATABASES.items():
        measured = [measure(open_database(data / name), recipe) for name in names]
        for title in METHODS:
            strictest = calibration.Calibration.strictest([each[title] for each in measured])
            factor = 10 if recipe == "three-valley/1" else 1  # It has far fewer pairs to go by.
            shipped[f"{title}, {recipe}"] = strictest.model_copy(update={"safety_factor": factor})
            print(title, recipe, [round(strictest.threshold(10.0**-n), 4) for n in (3, 4, 6, 9)])
    target = Path(calibration.__file__).with_name(calibration.SHIPPED_FILE)
    target.write_bytes(calibration.CALIBRATIONS.dump_json(shipped, indent=1) + b"\n")


if __name__ == "__main__":
    typer.run(main)
