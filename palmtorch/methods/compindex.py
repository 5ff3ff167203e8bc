"""Tamrakar and Khanna's wavelet approximation, competitive index and PCA."""

from functools import cached_property
from typing import Annotated

from pydantic import Field, field_validator
from torch import Tensor

from palmtorch.features.wavelet import WAVELETS, CompetitiveIndex
from palmtorch.methods.fields import Components, Directions, FilterSize, Frequency, Sigma
from palmtorch.methods.projected import ProjectedMethod
from palmtorch.subspace import Fitted, fit_pca
from palmtorch.subspace.principal import pca_bytes
from palmtorch_kernels.distances import Metric
from palmtorch_kernels.wavelets import Extension


class CompIndexPCA(ProjectedMethod):
    name = "compindex-pca"

    class Settings(ProjectedMethod.Settings):
        wavelet: str = "db7"
        levels: Annotated[int, Field(ge=1, le=4)] = 2
        extension: Extension = "symmetric"
        filter_size: FilterSize = 31
        directions: Directions = 6
        frequency: Frequency = 0.0916
        sigma: Sigma = 5.791
        components: Components = 60
        distance: Metric = "euclidean"

        @field_validator("wavelet")
        @classmethod
        def _known(cls, wavelet: str) -> str:
            if wavelet not in WAVELETS:
                raise ValueError("Name a wavelet of PyWavelets, such as db7, sym4 or bior4.4")
            return wavelet

    settings: Settings

    @cached_property
    def extractor(self) -> CompetitiveIndex:
        given = self.settings.model_dump(exclude={"components", "distance"})
        return CompetitiveIndex(**given, device=self.device)

    def _solve(self, features: Tensor, palms: Tensor) -> Fitted:
        return fit_pca(features, self.settings.components)

    def _solver_bytes(self, images: int, palms: int) -> int:
        return pca_bytes(images, self.extractor.length)
