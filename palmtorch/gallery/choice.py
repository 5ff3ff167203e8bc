"""The model that a caller asks for, which must be the one that the gallery has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.gallery.header import Header
from palmtorch.methods import DEFAULT_METHOD, Method, create_method, is_built_in
from palmtorch.model.choice import ModelLike, as_model, choose
from palmtorch.model.files import ModelSpec
from palmtorch.model.model import Model
from palmtorch.roi import resolve_recipe


class ModelRequest:
    """`model` is the user's own, if they gave one. What they leave out is the gallery's."""

    def __init__(
        self,
        method: str | Method | None,
        settings: Mapping[str, Any] | None,
        model: ModelLike | None,
        device: torch.device,
    ) -> None:
        self._method, self._settings, self._device = method, settings, device
        chosen = None if model is None else choose(method, settings, model, device)
        self.model = chosen if isinstance(chosen, Model) else None
        self.is_given = bool(method or settings or self.model)

    def describe(
        self, recipe: str | None, method: str = DEFAULT_METHOD
    ) -> tuple[dict[str, Any], Mapping[str, Tensor]]:
        """The header's fields for it, and the state to store with them."""
        model = self._resolve(recipe, method)
        chosen = model.method
        is_fixed = self.model is not None or getattr(self._method, "frozen", False)
        refits = chosen.learns and is_built_in(chosen) and not is_fixed
        if not refits:
            model.require_calibration()
        fields = {
            "recipe": model.recipe,
            "method": chosen.name,
            "settings": chosen.settings.model_dump(mode="json", exclude_unset=not self.model),
            "model": self.model and ModelSpec.of(model),
            "refits": refits,
        }
        return fields, chosen.state() if self.model else {}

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

    def _resolve(self, recipe: str | None, method: str) -> Model:
        chosen = self.model or choose(self._method or method, self._settings, None, self._device)
        return as_model(chosen, recipe)

    def _agrees(self, header: Header) -> bool:
        asked = self._resolve(header.recipe, header.method)
        if self.model and (stored := header.model):
            calibration = stored.calibration and stored.calibration.for_recipe(header.recipe)
            return (
                asked.calibration == calibration
                and stored.veto in (None, asked.veto)
                and asked.method.fingerprint == stored.fingerprint
            )
        if asked.method.name != header.method:
            return False
        own = create_method(header.method, self._device, **header.settings)
        if self.model:
            return asked.fingerprint == Model.shipped(own, header.recipe).fingerprint
        mine, given = own.settings, asked.method.settings
        return all(getattr(mine, key) == getattr(given, key) for key in given.model_fields_set)
