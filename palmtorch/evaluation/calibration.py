"""Measuring a method's thresholds on the user's own palms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from palmtorch.data.database import Database
from palmtorch.data.layouts import Data, select
from palmtorch.data.protocols import Split, split_database
from palmtorch.errors import InputError
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.evaluation.experiment import Experiment
from palmtorch.evaluation.results import Result
from palmtorch.methods import DEFAULT_METHOD, Method
from palmtorch.model.calibration import Calibration
from palmtorch.model.choice import MethodLike, choose_method
from palmtorch.model.model import Model
from palmtorch.progress import progress_bars
from palmtorch.roi import InputKind

# Fewer palms are too few strangers to one another, however many images each has.
FEWEST_PALMS = 30


def calibration_split(database: Database, method: Method) -> Split:
    """Every pair of images; for a method to be fitted, of the half of the palms it does not see."""
    needed = FEWEST_PALMS * (2 if method.needs_fit else 1)
    if len(database.palms) < needed:
        half = ", half of them to learn from" if method.needs_fit else ""
        raise InputError(
            f"{database.name}: calibrating {method.name} needs at least {needed} palms{half}, "
            f"and there are {len(database.palms)}."
        )
    every_pair = split_database(database, "all-pairs")
    if not method.needs_fit:
        return every_pair
    is_seen = database.labels < len(database.palms) // 2
    seen, unseen = every_pair.gallery[is_seen], every_pair.gallery[~is_seen]
    return Split("all-pairs of unseen palms", seen, unseen, unseen, each_pair_once=True)


def measure_model(experiment: Experiment, method: Method) -> tuple[Model, Result]:
    """The method with the thresholds that it shows alone, and the result that they come from."""
    if method.learns and method.frozen and method.fitted_on is None:
        raise InputError(
            f"This {method.name} is fitted already, and does not record on which images. "
            "Thresholds measured on those would be too lax. Calibrate a new one, or give its name."
        )
    database = experiment.database
    result = experiment.evaluate(method, calibration_split(database, method))
    method, source = result.model.method, f"{database.summary()}; {result.protocol}"
    impostor, recipe = result.per_comparison.impostor, experiment.reader.recipe
    calibration = Calibration.measure(method.fingerprint, recipe, source, impostor)
    return Model(method, calibration), replace(result, calibration=calibration)


def calibrate(
    data: Data,
    method: MethodLike = DEFAULT_METHOD,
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
    experiment = Experiment(select(data, palms), ProcessGroup(chosen.device), input, recipe)
    with progress_bars(progress), experiment:
        return measure_model(experiment, chosen)[0]
