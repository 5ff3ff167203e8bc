"""Named recipes of features, subspace and distance, all with the shape of `Method`."""

from importlib import import_module
from typing import Any

import torch

from palmtorch.errors import InputError
from palmtorch.methods.base import Method

__all__ = ["DEFAULT_METHOD", "METHODS", "Method", "create_method", "method_class"]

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


def create_method(
    name: str = DEFAULT_METHOD, device: str | torch.device = "auto", /, **settings: Any
) -> Method:
    """A new, unfitted method. Settings may be given as text, as `--set` gives them."""
    return method_class(name)(device, **settings)
