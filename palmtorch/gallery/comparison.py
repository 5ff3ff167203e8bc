"""Whether two images show the same palm."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import torch

from palmtorch.data.images import ImageLike
from palmtorch.defaults import DEFAULT_FMR
from palmtorch.methods import Method
from palmtorch.methods.model import Model, choose_model
from palmtorch.roi import InputKind, acquire, resolve_recipe


@dataclass(frozen=True)
class Decision:
    """A distance judged against a threshold. As a condition, it is `accepted`.

    Attributes:
        fmr: The false match rate that the threshold stands for.
        extrapolated: Whether that rate is lower than the calibration could measure.
        inputs: What each image was taken for: `roi` or `hand`.
    """

    accepted: bool
    distance: float
    threshold: float
    fmr: float
    extrapolated: bool
    method: str
    inputs: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def explanation(self) -> str:
        """The figures in a sentence."""
        basis = ", extrapolated" if self.extrapolated else ""
        return (
            f"distance {self.distance:.4f}, threshold {self.threshold:.4f} for a false match rate "
            f"of {self.fmr:g}{basis} ({self.method}; input: {', '.join(self.inputs)})"
        )


def compare(
    reference: ImageLike,
    probe: ImageLike,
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
    calibration, matcher = chosen.require_calibration(), chosen.method
    threshold = calibration.threshold(fmr)
    captures = [acquire(image, input, resolve_recipe(recipe)) for image in (reference, probe)]
    rois = torch.from_numpy(np.stack([capture.roi for capture in captures]))
    templates = matcher.encode(rois.to(matcher.device))
    distance = float(matcher.distances(templates[1:], matcher.prepare(templates[:1])))
    return Decision(
        accepted=distance <= threshold,
        distance=distance,
        threshold=threshold,
        fmr=fmr,
        extrapolated=fmr < calibration.lowest_measured_fmr,
        method=matcher.name,
        inputs=tuple(capture.kind for capture in captures),
    )
