"""Recording the ROIs that a method was fitted on, so that it is never scored on them as new."""

import hashlib
from copy import copy
from pathlib import Path

from palmtorch.data.protocols import Indexes, Split
from palmtorch.errors import InputError
from palmtorch.evaluation.reading import RoiReader
from palmtorch.methods.base import Training
from palmtorch.model.model import Model
from palmtorch.notes import counted, listed


def save_fitted(model: Model, reader: RoiReader, split: Split, path: Path) -> None:
    """Without thresholds: those measured on the palms of a fit would be too lax for others."""
    method = copy(model.method)
    if method.learns:
        recipe = reader.recipe if "hand" in reader.kinds.values() else None
        method.fitted_on = Training(frozenset(_digests(reader, split.fit).values()), recipe)
    Model(method, veto=model.veto).save(path)


def check_unseen(model: Model, reader: RoiReader, split: Split) -> str:
    """Refuse a fitted model that these images are sure to flatter. Otherwise, say what is known."""
    name = model.file.name if model.file else f"This {model.method.name}"
    if (training := model.method.fitted_on) is None:
        return (
            f"{name} does not record the images that it was fitted on. If it saw any of these "
            "palms, the rates flatter it"
        )
    probes, enrolled = (
        [reader.samples[n].name for n, it in _digests(reader, side).items() if it in training.rois]
        for side in (split.probes, split.gallery)
    )
    if flattering := probes or (enrolled if split.protocol == "unseen" else []):
        raise InputError(
            f"{name} was fitted on {counted(len(flattering), 'image')} that {split.protocol} "
            f"would score as new, which flatters it: {listed(flattering, 3)}. Use other images, "
            "or the protocol that it was fitted under."
        )
    if enrolled:
        return (
            f"{name} was fitted on {counted(len(enrolled), 'enrolled image')}, so the rates do "
            "not hold for palms that it has not seen"
        )
    return f"{name} was fitted on none of these images, though perhaps on the same palms"


def _digests(reader: RoiReader, samples: Indexes) -> dict[int, str]:
    found = reader.read(samples)
    digests = (hashlib.sha256(roi.tobytes()).hexdigest()[:16] for roi in found.pixels)
    return dict(zip(found.samples.tolist(), digests, strict=True))
