"""The model or method that a caller's arguments mean."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, TypeAlias

import torch

from palmtorch.errors import InputError
from palmtorch.methods import DEFAULT_METHOD, Method, create_methods
from palmtorch.model.model import Model
from palmtorch.roi import Probe, recorded_recipe

MethodLike: TypeAlias = str | Method | torch.nn.Module
ModelLike: TypeAlias = Model | str | PathLike[str]


def choose(
    method: MethodLike | None,
    settings: Mapping[str, Any] | None,
    model: ModelLike | None,
    device: str | torch.device,
) -> Model | Method:
    if model is None:
        return choose_method(method, settings, device)
    if isinstance(model, Method):
        raise InputError(f"This {model.name} is a method, not a model. Give it as the method.")
    if method is not None or settings:
        raise InputError("A model brings its own method and settings. Give one or the other.")
    return model if isinstance(model, Model) else Model.load(model, device)


def choose_method(
    method: MethodLike | None, settings: Mapping[str, Any] | None, device: str | torch.device
) -> Method:
    """By name, ready-made, or around a torch module."""
    if isinstance(method, Method):
        if settings:
            raise InputError(f"This {method.name} is made already, so it takes no more settings.")
        return method
    if isinstance(method, torch.nn.Module):
        from palmtorch.methods.embedding import Embedding

        return Embedding(method, device, **(settings or {}))
    if isinstance(method, Model):
        raise InputError("This is a model, not a method. Give it as `model=`.")
    if not isinstance(method, str | None):
        raise InputError(f"A method is one name, Method or module, not a {type(method).__name__}.")
    return create_methods([method or DEFAULT_METHOD], device, settings or {})[0]


def own_recipe(chosen: Model | Method) -> str | None:
    """The recipe that it was calibrated or fitted with, if that is known."""
    made = chosen if isinstance(chosen, Model) else chosen.fitted_on
    return made.recipe if made else None


def as_model(chosen: Model | Method, recipe: str | None, images: Iterable[Probe] = ()) -> Model:
    """Tied to the given recipe, or else to its own, to the images' or to the default."""
    recipe = recipe or own_recipe(chosen) or recorded_recipe(images)
    return (
        chosen.with_recipe(recipe) if isinstance(chosen, Model) else Model.shipped(chosen, recipe)
    )
