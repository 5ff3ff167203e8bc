"""Saving the method that an evaluation fitted, and evaluating it again without a new fit.

The file is an ordinary model, with a digest of each ROI that it was fitted on. It has no
thresholds: those measured on the palms of the fit would be too lax for any others.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import safe_open

from palmtorch.data.notes import counted, listed
from palmtorch.errors import InputError
from palmtorch.evaluation.experiment import Experiment
from palmtorch.evaluation.results import Result
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.methods import Method
from palmtorch.methods.model import Model

_METADATA_KEY, _RECIPE_KEY = "palmtorch.fitted_on.1", "palmtorch.cut_by.1"


def save_fitted(experiment: Experiment, method: Method, path: Path) -> None:
    """Save a method that the experiment has run."""
    record = {}
    if method.learns:
        record[_METADATA_KEY] = " ".join(_digests(experiment, experiment.split.fit))
        if experiment.acquired(experiment.split.fit).kinds["hand"]:
            record[_RECIPE_KEY] = experiment.recipe
    Model(method).save(path, record=record)


def run_fitted(experiment: Experiment, path: Path) -> Result:
    """Score a saved model as it is, unless it has seen images that would flatter it."""
    method, split = Model.load(path, experiment.device).method, experiment.split
    if not method.learns:
        return experiment.run(method)
    gallery, probes = (experiment.acquired(side).rois for side in (split.gallery, split.probes))
    note = _check_unseen(experiment, path)
    watch = Stopwatch(experiment.device)
    with watch.stage("encode"):
        enrolled = method.encode(gallery)
        probed = enrolled if split.each_pair_once else method.encode(probes)
    result = experiment.score(method, enrolled, probed, watch)
    return replace(result, notes=[*result.notes, note])


def _check_unseen(experiment: Experiment, path: Path) -> str:
    """Refuse what is sure to flatter the model. Otherwise, say what is known."""
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    if (recorded := metadata.get(_METADATA_KEY)) is None:
        return (
            f"{path.name} does not record the images that it was fitted on. If it saw any of "
            "these palms, the rates flatter it"
        )
    # Cut another way, the very hands of the fit would pass for new ones.
    recipe = metadata.get(_RECIPE_KEY, experiment.recipe)
    if recipe != experiment.recipe and experiment.kinds["hand"]:
        raise InputError(f"{path}: it was fitted on hands cut by {recipe}. Add --recipe {recipe}.")
    seen, split = set(recorded.split()), experiment.split

    def seen_among(samples: np.ndarray) -> list[str]:
        usable = experiment.acquired(samples).samples
        digests = zip(usable, _digests(experiment, samples), strict=True)
        return [experiment.database.samples[n].name for n, digest in digests if digest in seen]

    probes, enrolled = seen_among(split.probes), seen_among(split.gallery)
    if flattering := probes or (enrolled if split.protocol == "unseen" else []):
        raise InputError(
            f"{path}: it was fitted on {counted(len(flattering), 'image')} that {split.protocol} "
            f"would score as new, which flatters it: {listed(flattering, 3)}. Use other images, "
            "or the protocol that it was fitted under."
        )
    if enrolled:
        return (
            f"{path.name} was fitted on {counted(len(enrolled), 'enrolled image')}, so the rates "
            "do not hold for palms that it has not seen"
        )
    return f"{path.name} was fitted on none of these images, though perhaps on the same palms"


def _digests(experiment: Experiment, samples: np.ndarray) -> list[str]:
    rois = experiment.acquired(samples).pixels
    return [hashlib.sha256(roi.tobytes()).hexdigest()[:16] for roi in rois]
