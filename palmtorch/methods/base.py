"""The one shape that every method has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy, deepcopy
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import torch
from pydantic import BaseModel, ConfigDict, ValidationError
from torch import Tensor
from torch.utils._pytree import tree_map

from palmtorch.data.images import ROI_SIZE
from palmtorch.devices import resolve_device
from palmtorch.digests import digest
from palmtorch.errors import InputError
from palmtorch.progress import track
from palmtorch_kernels.batching import map_batches


class Training(NamedTuple):
    """A digest of each ROI that a method was fitted on, and the recipe if it cut them."""

    rois: frozenset[str]
    recipe: str | None


class Method(ABC):
    """Turns ROIs into templates, and pairs of templates into distances.

    A subclass gives `encode` and `distances`. If it learns, it also sets `learns` and gives `fit`,
    `state` and `load_state`. Tensors are on `device`.
    """

    name: str = "custom"
    learns: ClassVar[bool] = False
    revision: ClassVar[int] = 1
    """Raised whenever the same settings come to give other templates or distances."""
    needs_veto: ClassVar[bool] = False
    """Whether it can take two covered or blurred palms for one, which no calibration foresees."""
    frozen = False
    """Whether its fit is final, as in a model. Nothing fits it again."""
    fitted_on: Training | None = None

    class Settings(BaseModel):
        """What `--set` can change."""

        model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def __init__(self, device: str | torch.device = "auto", /, **settings: Any) -> None:
        self.device = resolve_device(device)
        try:
            self.settings = self.Settings(**settings)
        except ValidationError as error:
            raise InputError(self._explain(error)) from None

    @property
    def needs_fit(self) -> bool:
        return self.learns and not self.frozen

    def freeze(self) -> Self:
        """Itself if no fit or training can change it, and otherwise a frozen copy."""
        if self.frozen or not (self.learns or self.state()):
            return self
        other = self.copy()
        other.frozen = True
        return other

    def copy(self) -> Self:
        """One that shares nothing which a fit could change in place."""
        other = copy(self)
        vars(other).update(tree_map(_detached, vars(self)))
        return other

    def check_fit(self, images: int, palms: int) -> None:  # noqa: B027
        """Raise an `InputError` now if a fit of this size is bound to fail."""

    def fit(self, rois: Tensor, palms: Tensor) -> Tensor:
        """Learn from (N, 128, 128) uint8 ROIs and (N,) palm numbers; return their templates."""
        return self.encode(rois)

    @abstractmethod
    def encode(self, rois: Tensor) -> Tensor:
        """(N, 128, 128) uint8 -> (N, ...) templates."""

    def features(self, rois: Tensor) -> Tensor:
        """The part of `fit` and `encode` that no fit changes, for callers that fit many times."""
        return rois

    def fit_features(self, features: Tensor, palms: Tensor) -> Tensor:
        """The rest of `fit`."""
        return self.fit(features, palms)

    def project(self, features: Tensor) -> Tensor:
        """The rest of `encode`."""
        return self.encode(features)

    def as_references(self, templates: Tensor) -> Tensor:
        """The part of (G, ...) templates that `prepare` needs. A gallery keeps only that."""
        return templates

    def prepare(self, templates: Tensor) -> Any:
        """(G, ...) templates -> a gallery, laid out once for many calls of `distances`."""
        return templates

    @abstractmethod
    def distances(self, probes: Tensor, gallery: Any) -> Tensor:
        """(P, ...) templates and a prepared gallery -> (P, G) float32; lower is more alike."""

    def state(self) -> dict[str, Tensor]:
        """What was learnt."""
        return {}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        """Take over what `state` gave."""
        if state:
            raise InputError(f"{self.name} learns nothing, so it has no state to load.")

    @property
    def fingerprint(self) -> str:
        """Equal only for methods that give the same distances."""
        recipe = [self.name, self.revision, self.settings.model_dump(mode="json")]
        state = dict(sorted(self.state().items()))
        return digest([*recipe, *state], *state.values())

    def in_batches(
        self, function: Callable[[Tensor], Tensor], rois: Tensor, bytes_each: int
    ) -> Tensor:
        """Apply `function` to (N, 128, 128) uint8 ROIs on `device`, with a progress bar."""
        if rois.dtype != torch.uint8 or rois.shape[1:] != (ROI_SIZE, ROI_SIZE) or not len(rois):
            raise InputError(
                f"ROIs are (N, 128, 128) uint8, N > 0, not {tuple(rois.shape)} {rois.dtype}."
            )
        watch = partial(track, doing="Encoding")
        return map_batches(function, rois.to(self.device), bytes_each, watch)

    def _explain(self, error: ValidationError) -> str:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            return f"{self.name}: {cause}."
        key = problem["loc"][0]
        if problem["type"] == "extra_forbidden":
            known = ", ".join(self.Settings.model_fields) or "none"
            return f"{self.name} has no setting '{key}'. Its settings are: {known}."
        return f"{self.name}: {key} cannot be {problem['input']!r}. {cause}."


def _detached(value: Any) -> Any:
    """A deep copy, unless it has none, as an open file has none."""
    if isinstance(value, Tensor) and not isinstance(value, torch.nn.Parameter):
        return value.detach().clone()
    with suppress(TypeError, RuntimeError):
        return deepcopy(value)
    return value
