"""Decisions, and the simplest one: whether two images show the same palm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self, TypeAlias

import numpy as np
import torch

from palmtorch.data.images import ImageLike
from palmtorch.defaults import DEFAULT_FMR
from palmtorch.errors import InputError
from palmtorch.gallery.second_opinion import needs_second_opinion, vetoes
from palmtorch.methods import Method, create_method
from palmtorch.methods.calibration import check_fmr
from palmtorch.methods.model import Model, choose_model
from palmtorch.roi import Capture, InputKind, acquire, resolve_recipe

Probe: TypeAlias = "ImageLike | Capture"

# This square takes in the bases of the fingers, where hands are alike, so its false matches come
# tens of times as often as a calibration says. Its decisions aim at a rate so much lower.
_STRICTNESS: dict[str | None, int] = {"three-valley/1": 1000}


@dataclass(frozen=True)
class Decision:
    """A distance judged against a threshold. As a condition, it is `accepted`.

    Attributes:
        fmr: The false match rate that the threshold stands for, over the whole decision.
        extrapolated: Whether that rate is lower than the calibration could measure.
        vetoed: Whether another method's match was refused because `elastic` saw none.
        inputs: What each image was taken for: `roi` or `hand`.
    """

    accepted: bool
    distance: float
    threshold: float
    fmr: float
    extrapolated: bool
    method: str
    inputs: tuple[str, ...]
    vetoed: bool

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def explanation(self) -> str:
        """The figures in a sentence."""
        basis = ", extrapolated" if self.extrapolated else ""
        veto = "; but elastic sees different palms" if self.vetoed else ""
        return (
            f"distance {self.distance:.4f}, threshold {self.threshold:.4f} for a false match rate "
            f"of {self.fmr:g}{basis} ({self.method}; input: {', '.join(self.inputs)}){veto}"
        )


@dataclass(frozen=True)
class Identification(Decision):
    """`id` is None for nobody, which is also the answer when it is `ambiguous` between people."""

    id: str | None
    ambiguous: bool

    @classmethod
    def of(cls, nearest: Decision, matching: set[str]) -> Self:
        id = next(iter(matching)) if nearest and len(matching) == 1 else None
        fields: dict[str, Any] = vars(nearest) | {"accepted": id is not None}
        return cls(**fields, id=id, ambiguous=len(matching) > 1)


def capture_of(image: Probe, input: InputKind, recipe: str) -> Capture:
    if not isinstance(image, Capture):
        return acquire(image, input, recipe)
    if image.recipe not in (None, recipe):
        raise InputError(f"This capture was cut by {image.recipe}, but the recipe is {recipe}.")
    return image


def rois_of(captures: Sequence[Capture]) -> torch.Tensor:
    """(N, 128, 128) uint8."""
    return torch.from_numpy(np.stack([capture.roi for capture in captures]))


def judge(
    model: Model,
    distance: float,
    fmr: float,
    comparisons: int,
    captures: Sequence[Capture],
    veto: bool = False,
) -> Decision:
    """Decide on the lowest of so many distances. Each could be false, so they share the rate."""
    calibration, each = model.require_calibration(), check_fmr(fmr) / comparisons
    each /= max(_STRICTNESS.get(capture.recipe, 1) for capture in captures)
    threshold = calibration.threshold(each)
    return Decision(
        accepted=distance <= threshold and not veto,
        vetoed=distance <= threshold and veto,
        distance=distance,
        threshold=threshold,
        fmr=fmr,
        extrapolated=each < calibration.lowest_measured_fmr,
        method=model.method.name,
        inputs=tuple(capture.kind for capture in captures),
    )


def compare(
    reference: Probe,
    probe: Probe,
    *,
    fmr: float = DEFAULT_FMR,
    method: str | Method | None = None,
    settings: Mapping[str, Any] | None = None,
    model: Model | str | PathLike[str] | None = None,
    input: InputKind = "auto",
    recipe: str | None = None,
    device: str | torch.device = "auto",
) -> Decision:
    """Whether two images, whole hands or ROIs, show the same palm.

    Args:
        fmr: How often two different palms may be accepted.
        method: `elastic` by default.
        model: What `calibrate` gave or saved, in place of `method` and `settings`.

    Raises:
        NoPalmError: If an image holds no palm that can be matched.
    """
    chosen = choose_model(method, settings, model, device)
    chosen.require_calibration().threshold(fmr)  # A wrong call is reported before a poor image.
    captures = [capture_of(image, input, resolve_recipe(recipe)) for image in (reference, probe)]
    matcher, rois = chosen.method, rois_of(captures).to(chosen.method.device)
    templates = matcher.encode(rois)
    distance = float(matcher.distances(templates[1:], matcher.prepare(templates[:1])))
    veto = False
    if needs_second_opinion(matcher):
        elastic = Model.shipped(create_method("elastic", matcher.device))
        veto = vetoes(elastic, elastic.method.encode(rois[:1]), rois[1:], fmr)
    return judge(chosen, distance, fmr, 1, captures, veto)
