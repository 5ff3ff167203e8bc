"""A model in storage: its description as JSON, and the safetensors file."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from palmtorch.digests import digest
from palmtorch.errors import InputError
from palmtorch.files import write_whole
from palmtorch.methods import METHODS, Method, create_method, is_built_in, method_class
from palmtorch.methods.base import Training
from palmtorch.model.calibration import Calibration
from palmtorch.model.model import Model
from palmtorch.model.upgrades import carry_over, settings_with_thresholds

FORMAT_VERSION = 2
_METADATA_KEY, _CHECKSUM_KEY = "palmtorch", "checksum"

_log = logging.getLogger(__name__)


class ModelSpec(BaseModel, frozen=True):
    """All of a model but its method's tensors. The defaults are what format 1 leaves out."""

    method: str
    settings: dict[str, Any]
    fingerprint: str
    calibration: Calibration | None
    recipe: str | None = None
    veto: bool | None = None
    training: Training | None = None
    is_own: bool = False
    revision: int = 1

    @classmethod
    def of(cls, model: Model) -> Self:
        method = model.method
        return cls(
            method=method.name,
            settings=method.settings.model_dump(mode="json"),
            fingerprint=method.fingerprint,
            calibration=model.calibration,
            recipe=model.recipe,
            veto=model.veto,
            training=method.fitted_on,
            revision=method.revision,
            is_own=not is_built_in(method),
        )

    @property
    def needs_instance(self) -> bool:
        """Whether only the user can make the method, since no code is stored."""
        return self.is_own or self.method not in METHODS

    @property
    def is_outdated(self) -> bool:
        return not self.needs_instance and self.revision != method_class(self.method).revision

    def build(
        self, state: Mapping[str, Tensor], device: str | torch.device, into: Method | None = None
    ) -> Model:
        if into is None and self.needs_instance:
            raise InputError(f"its method, {self.method}, is not one of palmtorch's")
        method = into or create_method(self.method, device, **self.settings)
        method = method.copy() if method.frozen else method  # It may be another model's.
        method.load_state(state)
        if method.fingerprint != self.fingerprint:
            raise InputError("it is damaged, or was saved with other settings or other code")
        method = method.freeze()
        method.fitted_on = self.training
        return Model(method, self.calibration, recipe=self.recipe, veto=self.veto)

    def upgraded(self) -> Self:
        """For this release's revision of a method that learns nothing."""
        if not self.is_outdated or method_class(self.method).learns:
            return self
        settings = settings_with_thresholds(self.settings) if self.calibration else self.settings
        method = create_method(self.method, "cpu", **settings)
        if self.calibration:
            _log.warning(
                "A model was calibrated for an earlier %s. Until you calibrate again, it uses the "
                "default settings, and thresholds stricter than the shipped ones",
                self.method,
            )
        calibration = self.calibration and carry_over(self.calibration, method)
        return self.of(Model(method, calibration, recipe=self.recipe, veto=self.veto))


def save_model(model: Model, path: Path) -> None:
    text = json.dumps({"format": FORMAT_VERSION, **ModelSpec.of(model).model_dump(mode="json")})
    state = {key: tensor.contiguous() for key, tensor in model.method.state().items()}
    write_whole(path, save(state, {_METADATA_KEY: text, _CHECKSUM_KEY: digest(text)}))


def load_model(path: Path, device: str | torch.device, into: Method | None) -> Model:
    if not path.is_file():
        raise InputError(f"{path}: there is no such model file")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            state = {key: file.get_tensor(key) for key in list(file.keys())}
        fields = json.loads(metadata[_METADATA_KEY])
        if fields["format"] > FORMAT_VERSION:
            raise InputError("it was saved by a newer palmtorch. Upgrade to open it")
        if digest(metadata[_METADATA_KEY]) != metadata[_CHECKSUM_KEY]:
            raise InputError("its settings or thresholds are damaged")
        if rois := metadata.get("palmtorch.fitted_on.1"):  # Format 1 kept these beside the rest.
            fields["training"] = rois.split(), metadata.get("palmtorch.cut_by.1")
        spec = ModelSpec.model_validate(fields).upgraded()
        return replace(spec.build(state, device, into), file=path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (SafetensorError, ValidationError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a palmtorch model, or a damaged one") from error
