"""The method that a caller asks for, which must be the one that the gallery has."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from palmtorch.errors import InputError
from palmtorch.gallery.header import Header
from palmtorch.methods import DEFAULT_METHOD, Method, create_method
from palmtorch.methods.model import Model, choose_model
from palmtorch.roi import resolve_recipe


class Choice:
    """`model` is the user's own, if they gave one. What they leave out is the gallery's."""

    def __init__(
        self,
        method: str | Method | None,
        settings: Mapping[str, Any] | None,
        model: Model | str | PathLike[str] | None,
        device: torch.device,
    ) -> None:
        self._method, self._settings, self._device = method, settings, device
        self.model = None if model is None else choose_model(method, settings, model, device)
        self.is_given = bool(method or settings or self.model)

    def for_new(self, otherwise: str = DEFAULT_METHOD) -> Model:
        method = self._method or otherwise
        return self.model or choose_model(method, self._settings, None, self._device)

    def check(self, path: Path, header: Header, recipe: str | None) -> None:
        if recipe not in (None, header.recipe, header.recipe.partition("/")[0]):
            raise InputError(
                f"{path}: its ROIs were cut by {header.recipe}, not {resolve_recipe(recipe)}. "
                "Another recipe needs a new gallery, since no hand images are kept."
            )
        if self.is_given and not self._agrees(header):
            given = "".join(f", {key}={value}" for key, value in header.settings.items())
            has = f"a model of {header.method}" if header.has_model else header.method + given
            raise InputError(
                f"{path}: it uses {has}, which is not what was asked for. Leave out the method, "
                "settings and model, or change them with `palmtorch gallery rebuild`."
            )

    def _agrees(self, header: Header) -> bool:
        if self.model:
            if header.has_model:
                return self.model.calibration == header.calibration
            if self.model != Model.shipped(self.model.method):
                return False
        asked = self.for_new(header.method).method
        if asked.name != header.method:
            return False
        mine = create_method(header.method, self._device, **header.settings).settings
        given = asked.settings.model_fields_set
        return all(getattr(mine, key) == getattr(asked.settings, key) for key in given)
