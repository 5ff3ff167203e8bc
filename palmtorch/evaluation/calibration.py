"""Measuring a method's thresholds on the user's own palms."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from palmtorch.data.database import Database
from palmtorch.data.protocols import Split, split_database
from palmtorch.errors import InputError
from palmtorch.evaluation.experiment import Data, Experiment, select
from palmtorch.evaluation.rates import REPORTED_FMRS, thresholds_at
from palmtorch.evaluation.results import Result
from palmtorch.evaluation.scores import Scores
from palmtorch.methods import DEFAULT_METHOD, Method
from palmtorch.methods.calibration import Calibration
from palmtorch.methods.model import Model, choose_method
from palmtorch.progress import progress_bars
from palmtorch.roi import InputKind

# Fewer palms are too few strangers to one another, however many images each has.
FEWEST_PALMS = 30


def calibration_of(method: Method, impostor: Scores, source: str) -> Calibration:
    """The thresholds that the method's impostor distances give."""
    return Calibration.measure(
        method.fingerprint,
        source,
        len(impostor),
        lambda fmrs: thresholds_at(impostor, fmrs).tolist(),
    )


def calibration_split(database: Database, method: Method) -> Split:
    """Every pair of images; for a method that learns, of the half of the palms it did not see."""
    needed = FEWEST_PALMS * (2 if method.learns else 1)
    if len(database.palms) < needed:
        half = ", half of them to learn from" if method.learns else ""
        raise InputError(
            f"{database.name}: calibrating {method.name} needs at least {needed} palms{half}, "
            f"and there are {len(database.palms)}."
        )
    every_pair = split_database(database, "all-pairs")
    if not method.learns:
        return every_pair
    is_seen = database.labels < len(database.palms) // 2
    seen, unseen = every_pair.gallery[is_seen], every_pair.gallery[~is_seen]
    return Split("all-pairs of unseen palms", seen, unseen, unseen, each_pair_once=True)


def measure_model(experiment: Experiment, method: Method) -> tuple[Model, Result]:
    """Run the method, and keep it with the thresholds that this run shows."""
    result = experiment.run(method)
    database = experiment.database
    source = f"{database.summary()}; {result.protocol}"
    return Model(method, calibration_of(method, result.per_comparison.impostor, source)), result


class CalibratedPoint(NamedTuple):
    threshold: float
    fnmr: float
    extrapolated: bool


def operating_points(model: Model, result: Result) -> dict[str, CalibratedPoint]:
    """For the usual false match rates, the model's threshold and what it costs on these palms."""
    calibration, rates = model.require_calibration(), result.per_comparison
    points = {}
    for name, fmr in REPORTED_FMRS.items():
        threshold = calibration.threshold(fmr)
        fnmr = float(rates.at(rates.genuine.values.new_tensor([threshold])).fnmr)
        points[name] = CalibratedPoint(threshold, fnmr, fmr < calibration.lowest_measured_fmr)
    return points


def calibrate(
    data: Data,
    method: str | Method | torch.nn.Module = DEFAULT_METHOD,
    *,
    settings: Mapping[str, Any] | None = None,
    palms: int | None = None,
    input: InputKind = "auto",
    recipe: str | None = None,
    device: str | torch.device = "auto",
    progress: bool = True,
) -> Model:
    """A method with thresholds measured on a database, ready to `save` or to `compare` with.

    A method that learns is fitted on the first half of the palms and measured on the second.
    The arguments are those of `evaluate`.
    """
    chosen = choose_method(method, settings, device)
    database = select(data, palms)
    split = calibration_split(database, chosen)
    experiment = Experiment(database, split, device=chosen.device, input=input, recipe=recipe)
    with progress_bars(progress), experiment:
        return measure_model(experiment, chosen)[0]
