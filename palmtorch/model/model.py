"""The one way from an image to a decision, which every caller takes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from palmtorch.digests import digest
from palmtorch.errors import InputError
from palmtorch.methods import DEFAULT_METHOD, Method, create_method, is_built_in
from palmtorch.model import deciding
from palmtorch.model.calibration import Calibration, shipped_calibrations
from palmtorch.model.decision import Identification, References
from palmtorch.roi import Capture, InputKind, Probe, acquire, resolve_recipe


@dataclass(frozen=True, eq=False)
class Model:
    """A recipe for the ROI, a method, any veto on its matches, and the thresholds for all that.

    Attributes:
        method: If it has a state, a frozen copy, which no later fit can change.
        recipe: By default, the one that the thresholds or the fit were made with, if any.
        veto: Whether the default model must confirm each match. By default, if it is needed.
        file: Where it was loaded from.
    """

    method: Method
    calibration: Calibration | None = None
    _: KW_ONLY
    recipe: str | None = None
    veto: bool | None = None
    file: Path | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        method, calibration = self.method.freeze(), self.calibration
        if calibration and calibration.fingerprint != method.fingerprint:
            raise InputError(f"This calibration was measured for another {method.name}.")
        made_for = next((it.recipe for it in (calibration, method.fitted_on) if it), None)
        recipe = resolve_recipe(self.recipe) if self.recipe else made_for
        if made_for not in (None, recipe):
            raise InputError(
                f"{self.file or 'This model'} was made for hands cut by {made_for}, not {recipe}. "
                f"Add --recipe {made_for}, or make a model with --recipe {recipe}."
            )
        veto = method.needs_veto and bool(calibration) if self.veto is None else self.veto
        calibration = calibration and calibration.for_recipe(recipe)
        vars(self).update(method=method, calibration=calibration, recipe=recipe, veto=veto)

    @classmethod
    def shipped(cls, method: Method, recipe: str | None = None) -> Self:
        """The method with the thresholds that come with palmtorch, if there are any."""
        recipe = resolve_recipe(recipe)
        known = shipped_calibrations() if is_built_in(method) else {}
        calibration = None if method.learns else known.get((method.fingerprint, recipe))
        return cls(method, calibration, recipe=recipe)

    @classmethod
    def default(cls, recipe: str | None, device: str | torch.device) -> Self:
        """It needs no fit and is not misled by covered palms, so it also checks other models."""
        return cls.shipped(create_method(DEFAULT_METHOD, device), recipe)

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        device: str | torch.device = "auto",
        into: Method | None = None,
    ) -> Model:
        """Read what `save` wrote. A method of your own is loaded `into` an instance of it."""
        from palmtorch.model.files import load_model

        return load_model(Path(path), device, into)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file."""
        from palmtorch.model.files import save_model

        save_model(self, Path(path))

    def with_recipe(self, recipe: str | None) -> Self:
        """Tied to this recipe; for None, to its own or the default."""
        recipe = resolve_recipe(recipe or self.recipe)
        return self if recipe == self.recipe else replace(self, recipe=recipe)

    @cached_property
    def fingerprint(self) -> str:
        """Equal only for models that decide alike."""
        thresholds = self.calibration and self.calibration.model_dump(mode="json")
        return digest([self.recipe, self.method.fingerprint, self.veto, thresholds])

    @cached_property
    def checker(self) -> Model:
        """The model that takes a second look at this one's matches."""
        return Model.default(self.recipe, self.method.device)

    def require_calibration(self) -> Calibration:
        if self.calibration:
            return self.calibration
        lack = "learns from palms" if self.method.learns else "has no threshold for these settings"
        raise InputError(
            f"{self.method.name} {lack}. Run `palmtorch calibrate` on your own palms, with this "
            "method and its settings, and give the file that it writes as the model."
        )

    def threshold(self, fmr: float) -> float:
        """The highest distance to accept, for one comparison to match falsely at this rate."""
        return self.require_calibration().threshold(fmr)

    def acquire(self, image: Probe, input: InputKind = "auto") -> Capture:
        return acquire(image, input, resolve_recipe(self.recipe))

    @torch.no_grad()
    def encode(self, rois: Tensor) -> Tensor:
        """(N, 128, 128) uint8 on any device -> (N, ...) templates on the method's."""
        return self.method.encode(rois.to(self.method.device)).detach()

    @torch.no_grad()
    def prepare(self, templates: Tensor) -> Any:
        """(G, ...) templates on any device -> a gallery for `distances`."""
        return self.method.prepare(templates.to(self.method.device))

    @torch.no_grad()
    def distances(self, probes: Tensor, gallery: Any) -> Tensor:
        """(P, ...) templates and a prepared gallery -> (P, G) float32."""
        return self.method.distances(probes, gallery).to(self.method.device, torch.float32)

    def veto_against(self, references: Tensor) -> Callable[[Tensor], Tensor]:
        """For (G, 128, 128) ROIs, a function from (P, 128, 128) ROIs to the (P, G) pairs vetoed."""
        checker = self.checker
        gallery, limit = (
            checker.prepare(checker.encode(references)),
            checker.threshold(deciding.VETO_FMR),
        )
        return lambda probes: checker.distances(checker.encode(probes), gallery) > limit

    def decide(self, probe: Capture, references: References, fmr: float) -> Identification:
        """Whose samples the probe matches. Any of them could match falsely, so they share `fmr`."""
        return deciding.decide(self, probe, references, fmr)
