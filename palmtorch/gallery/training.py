"""Fitting a method on a gallery's palms, with thresholds that hold against strangers."""

from collections.abc import Sequence

import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.methods import Method
from palmtorch.metrics.scores import Scores
from palmtorch.model.calibration import Calibration
from palmtorch.model.model import Model
from palmtorch.notes import counted

# Together they give the 10,000 impostor pairs that a calibration needs.
FEWEST_PALMS, FEWEST_SAMPLES = 30, 120
MOST_SAMPLES = 10_000

_FOLDS = 5
_SAMPLES_FOR_SCALE = 1024


def shortfall(name: str, sizes: Sequence[int]) -> str | None:
    """What a method that learns still needs, given how many samples each palm has."""
    palms, samples = FEWEST_PALMS - len(sizes), FEWEST_SAMPLES - sum(sizes)
    lacking = {"more palm": palms, "more sample": samples}
    if not (needs := [counted(count, noun) for noun, count in lacking.items() if count > 0]):
        return None
    return (
        f"{name} learns from at least {FEWEST_PALMS} palms and {FEWEST_SAMPLES} samples, and needs "
        f"{' and '.join(needs)}. Enrol them, add a background set, or change to elastic."
    )


def train(method: Method, recipe: str, rois: Tensor, sizes: Sequence[int]) -> tuple[Model, Tensor]:
    """Fit on (N, 128, 128) ROIs, `sizes` of each palm in turn; return the model and N templates.

    A fit pushes its own palms apart, so they say nothing about strangers. Each fifth of the palms
    therefore plays the strangers to a fit on the rest, and those distances set the thresholds.
    """
    if len(rois) > MOST_SAMPLES:
        raise InputError(
            f"{method.name} is refitted at each change, and takes at most {MOST_SAMPLES:,} "
            f"samples, not {len(rois):,}. Use the method elastic."
        )
    method.check_fit(len(rois), len(sizes))
    counts = torch.tensor(sizes, device=method.device)
    palms = torch.repeat_interleave(counts)
    folds = (counts.argsort(stable=True).argsort() % _FOLDS)[palms]  # Dealt by size, to be even.
    features = method.features(rois.to(method.device))

    relative = []
    for fold in range(_FOLDS):
        seen = folds != fold
        templates = method.fit_features(features[seen], palms[seen])
        distances = method.distances(method.project(features[~seen]), method.prepare(templates))
        relative.append(distances.flatten() / _scale(method, templates, palms[seen]))
    templates = method.fit_features(features, palms)
    impostor = Scores.of(torch.cat(relative) * _scale(method, templates, palms))
    source = f"{counted(len(sizes), 'palm')}, each a stranger to a fit on the others"
    return Model(
        method, Calibration.measure(method.fingerprint, recipe, source, impostor)
    ), templates


def _scale(method: Method, templates: Tensor, palms: Tensor) -> Tensor:
    """The usual distance between fitted palms, which grows with their number."""
    step = -(-len(palms) // _SAMPLES_FOR_SCALE)
    templates, palms = templates[::step], palms[::step]
    return method.distances(templates, method.prepare(templates))[palms[:, None] != palms].median()
