"""Named recipes of features, subspace and distance, all with the shape of `Method`."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

import torch

from palmtorch.errors import InputError
from palmtorch.methods.base import Method

DEFAULT_METHOD = "elastic"

# By name, so that a command imports only the method that it runs.
_CLASSES = {
    "elastic": "elastic.Elastic",
    "gabor-kfd": "gabor.GaborKFD",
    "gabor-fld": "gabor.GaborFLD",
    "gabor-kpca": "gabor.GaborKPCA",
    "gabor-pca": "gabor.GaborPCA",
    "compindex-pca": "compindex.CompIndexPCA",
    "compcode": "coding.CompCode",
    "palmcode": "coding.PalmCode",
    "fusioncode": "coding.FusionCode",
    "bocv": "coding.BOCV",
}
METHODS = tuple(_CLASSES)


def method_class(name: str) -> type[Method]:
    if name not in _CLASSES:
        raise InputError(f"Unknown method '{name}'. Choose from: {', '.join(METHODS)}.")
    module, _, title = _CLASSES[name].partition(".")
    return getattr(import_module(f"{__name__}.{module}"), title)


def is_built_in(method: Method) -> bool:
    return method.name in _CLASSES and type(method) is method_class(method.name)


def create_method(
    name: str = DEFAULT_METHOD, device: str | torch.device = "auto", /, **settings: Any
) -> Method:
    """A new, unfitted method. Settings may be given as text, as `--set` gives them."""
    return method_class(name)(device, **settings)


def create_methods(
    names: Iterable[str], device: str | torch.device, settings: Mapping[str, Any]
) -> list[Method]:
    """Several methods. A setting goes to all that have it, or to one as `method.setting`."""
    chosen: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in sorted(settings.items(), key=lambda item: "." in item[0]):
        owner, _, setting = key.rpartition(".")
        owner = owner.replace("_", "-")
        if owner and owner not in chosen:
            raise InputError(f"The setting '{key}' is for {owner}, which is not being run.")
        having = [name for name in chosen if setting in method_class(name).Settings.model_fields]
        # With no taker, the first method's own error lists the settings that there are.
        for name in [owner] if owner else having or chosen:
            chosen[name][setting] = value
    return [create_method(name, device, **given) for name, given in chosen.items()]
