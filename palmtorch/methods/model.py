"""A method together with its calibration, and the file that keeps both."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import BaseModel, ValidationError

from palmtorch.digests import digest
from palmtorch.errors import InputError
from palmtorch.files import write_whole
from palmtorch.methods import DEFAULT_METHOD, METHODS, Method, create_method, create_methods
from palmtorch.methods.calibration import Calibration, shipped_calibrations

FORMAT_VERSION = 1
_METADATA_KEY, _CHECKSUM_KEY = "palmtorch", "checksum"


class _Versioned(BaseModel):
    format: int


class _Header(_Versioned):
    method: str
    settings: dict[str, Any]
    fingerprint: str
    calibration: Calibration | None


@dataclass(frozen=True)
class Model:
    """A method, fitted if it learns, and the thresholds that were measured for exactly that."""

    method: Method
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        if self.calibration and self.calibration.fingerprint != self.method.fingerprint:
            raise InputError(f"This calibration was measured for another {self.method.name}.")

    @classmethod
    def shipped(cls, method: Method) -> Self:
        """The method with the calibration that comes with palmtorch, if it has one."""
        return cls(method, shipped_calibrations().get(method.fingerprint))

    def require_calibration(self) -> Calibration:
        if self.calibration:
            return self.calibration
        lack = "learns from palms" if self.method.learns else "has no threshold for these settings"
        raise InputError(
            f"{self.method.name} {lack}. Run `palmtorch calibrate` on your own palms, with this "
            "method and its settings, and give the file that it writes as the model."
        )

    def save(self, path: str | PathLike[str], *, record: Mapping[str, str] | None = None) -> None:
        """Write one safetensors file, with any `record` among its metadata."""
        from safetensors.torch import save

        header = _Header(
            format=FORMAT_VERSION,
            method=self.method.name,
            settings=self.method.settings.model_dump(mode="json"),
            fingerprint=self.method.fingerprint,
            calibration=self.calibration,
        )
        text = header.model_dump_json()
        metadata = {**(record or {}), _METADATA_KEY: text, _CHECKSUM_KEY: digest(text)}
        state = {key: tensor.contiguous() for key, tensor in self.method.state().items()}
        write_whole(Path(path), save(state, metadata))

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        device: str | torch.device = "auto",
        into: Method | None = None,
    ) -> Self:
        """Read what `save` wrote. A method of your own is loaded `into` an instance of it."""
        from safetensors import SafetensorError, safe_open

        if not Path(path).is_file():
            raise InputError(f"{path}: there is no such model file")
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                state = {key: file.get_tensor(key) for key in list(file.keys())}
            fields = json.loads(metadata[_METADATA_KEY])
            if _Versioned.model_validate(fields).format > FORMAT_VERSION:
                raise InputError("it was saved by a newer palmtorch. Upgrade to open it")
            if digest(metadata[_METADATA_KEY]) != metadata[_CHECKSUM_KEY]:
                raise InputError("its settings or thresholds are damaged")
            header = _Header.model_validate(fields)
            if into is None and header.method not in METHODS:
                raise InputError(f"its method, {header.method}, is not one of palmtorch's")
            method = into or create_method(header.method, device, **header.settings)
            method.load_state(state)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (SafetensorError, ValidationError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: not a palmtorch model, or a damaged one") from error
        if method.fingerprint != header.fingerprint:
            raise InputError(f"{path}: it is damaged, or was saved with other settings")
        return cls(method, header.calibration)


def choose_model(
    method: str | Method | None,
    settings: Mapping[str, Any] | None,
    model: Model | str | PathLike[str] | None,
    device: str | torch.device,
) -> Model:
    """The model that a caller means: a given or saved one, or a method as it is shipped."""
    if model is None:
        return Model.shipped(choose_method(method, settings, device))
    if method is not None or settings:
        raise InputError("A model brings its own method and settings. Give one or the other.")
    return model if isinstance(model, Model) else Model.load(model, device)


def choose_method(
    method: str | Method | torch.nn.Module | None,
    settings: Mapping[str, Any] | None,
    device: str | torch.device,
) -> Method:
    """The method that a caller means: by name, ready-made, or around a torch module."""
    if isinstance(method, Method):
        if settings:
            raise InputError(f"This {method.name} is made already, so it takes no more settings.")
        return method
    if isinstance(method, torch.nn.Module):
        from palmtorch.methods.embedding import Embedding

        return Embedding(method, device, **(settings or {}))
    if not isinstance(method, str | None):
        raise InputError(f"A method is one name, Method or module, not a {type(method).__name__}.")
    return create_methods([method or DEFAULT_METHOD], device, settings or {})[0]
