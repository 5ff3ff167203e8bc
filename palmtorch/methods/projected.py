"""Methods that project a feature vector into a learnt subspace."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from typing import Protocol, Self

import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.methods.base import Method
from palmtorch.subspace import Fitted, Projection
from palmtorch_kernels.batching import free_bytes
from palmtorch_kernels.distances import Metric, VectorGallery
from palmtorch_kernels.precision import full_precision

# Enough rows for a matrix product to run at full speed, without holding every probe's features.
_ROIS_PER_PROJECTION = 1024


class Extractor(Protocol):
    """(N, 128, 128) uint8 ROIs -> (N, length) float32 features."""

    length: int
    bytes_each: int

    def __call__(self, rois: Tensor, /) -> Tensor: ...


class ProjectedMethod(Method):
    """Features, then a solver, then a vector distance."""

    learns = needs_veto = True

    class Settings(Method.Settings):
        distance: Metric

    settings: Settings
    _projection: Projection | None = None

    def copy(self) -> Self:
        return copy(self)  # A fit replaces the projection and never changes it.

    @property
    @abstractmethod
    def extractor(self) -> Extractor: ...

    @abstractmethod
    def _solve(self, features: Tensor, palms: Tensor) -> Fitted: ...

    @abstractmethod
    def _solver_bytes(self, images: int, palms: int) -> int:
        """The solver's peak memory, beyond the features themselves."""

    def features(self, rois: Tensor) -> Tensor:
        """(N, 128, 128) uint8 -> (N, D) float32."""
        return self.in_batches(self.extractor, rois, self.extractor.bytes_each)

    @full_precision()
    def fit_features(self, features: Tensor, palms: Tensor) -> Tensor:
        """Learn from (N, D) features and their (N,) palm numbers; return their templates."""
        self._projection, templates = self._solve(features, palms.to(self.device))
        return templates

    @full_precision()
    def project(self, features: Tensor) -> Tensor:
        """(N, D) features -> (N, K) templates."""
        if self._projection is None:
            raise InputError(f"{self.name} learns from palms, and has not been fitted yet.")
        return self._projection(features)

    def check_fit(self, images: int, palms: int) -> None:
        if palms < 2:
            raise InputError(f"{self.name} learns from at least 2 palms, not {palms}.")
        needed = 4 * images * self.extractor.length + self._solver_bytes(images, palms)
        if needed > (free := free_bytes(self.device)):
            raise InputError(
                f"Fitting {self.name} on {images:,} images needs about {needed / 1e9:,.1f} GB, and "
                f"{free / 1e9:,.1f} GB are free. Use fewer palms or images, or the method elastic."
            )

    def fit(self, rois: Tensor, palms: Tensor) -> Tensor:
        self.check_fit(len(rois), len(palms.unique()))
        return self.fit_features(self.features(rois), palms)

    def encode(self, rois: Tensor) -> Tensor:
        parts = rois.split(_ROIS_PER_PROJECTION) if self.device.type == "cpu" else [rois]
        return torch.cat([self.project(self.features(part)) for part in parts])

    def prepare(self, templates: Tensor) -> VectorGallery:
        return VectorGallery(templates, self.settings.distance)

    @full_precision()
    def distances(self, probes: Tensor, gallery: VectorGallery) -> Tensor:
        return gallery.distances(probes)

    def state(self) -> dict[str, Tensor]:
        parts = {
            part.name: getattr(self._projection, part.name, None) for part in fields(Projection)
        }
        return {name: tensor for name, tensor in parts.items() if tensor is not None}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        parts = {name: tensor.to(self.device) for name, tensor in state.items()}
        self._projection = Projection(**parts) if parts else None
