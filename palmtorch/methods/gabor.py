"""Ekinci and Aykut's Gabor magnitudes with KFD, and the three solvers that they compare it with."""

from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator
from torch import Tensor

from palmtorch.features.gabor import manjunath_ma_bank
from palmtorch.features.magnitudes import GaborMagnitudes
from palmtorch.methods.fields import Components, Directions, FilterSize, Frequency, Positive
from palmtorch.methods.projected import ProjectedMethod
from palmtorch.subspace import Fitted, fit_fld, fit_kfd, fit_kpca, fit_pca
from palmtorch.subspace.principal import pca_bytes
from palmtorch_kernels.distances import Metric


class GaborMethod(ProjectedMethod):
    class Settings(ProjectedMethod.Settings):
        low_frequency: Frequency = 0.2
        high_frequency: Frequency = 0.5
        scales: Annotated[int, Field(ge=2, le=8)] = 5
        directions: Directions = 4
        filter_size: FilterSize = 31
        size: int = 128
        stride: Annotated[int, Field(ge=1, le=8)] = 2
        grid: Annotated[int, Field(ge=2, le=64)] = 16
        power: Annotated[float, Field(gt=0, le=2)] = 0.5
        distance: Metric = "weighted"

        @model_validator(mode="after")
        def _fit_together(self) -> Self:
            if self.low_frequency > 0.99 * self.high_frequency:
                raise ValueError("low_frequency must be below high_frequency")
            if self.size not in (32, 64, 128) or self.size < self.filter_size:
                raise ValueError("size must be 32, 64 or 128, and at least filter_size")
            if self.size % (self.stride * self.grid):
                raise ValueError("size must be a multiple of stride × grid")
            return self

    settings: Settings

    @cached_property
    def extractor(self) -> GaborMagnitudes:
        given = self.settings
        filters = manjunath_ma_bank(
            given.filter_size,
            given.scales,
            given.directions,
            given.low_frequency,
            given.high_frequency,
        )
        return GaborMagnitudes(
            filters.to(self.device), given.size, given.stride, given.grid, given.power
        )

    def _solver_bytes(self, images: int, palms: int) -> int:
        # The kernel matrix, and either its float64 system and factor or an eigensolver's copies.
        return 28 * images**2 + 64 * images * palms


class GaborKFD(GaborMethod):
    name = "gabor-kfd"

    class Settings(GaborMethod.Settings):
        regularisation: Positive = 0.01
        kernel_width: Positive = 1.0

    settings: Settings

    def _solve(self, features: Tensor, palms: Tensor) -> Fitted:
        return fit_kfd(features, palms, self.settings.regularisation, self.settings.kernel_width)


class GaborFLD(GaborMethod):
    name = "gabor-fld"

    class Settings(GaborMethod.Settings):
        regularisation: Positive = 0.01

    settings: Settings

    def _solve(self, features: Tensor, palms: Tensor) -> Fitted:
        return fit_fld(features, palms, self.settings.regularisation)


class GaborKPCA(GaborMethod):
    name = "gabor-kpca"

    class Settings(GaborMethod.Settings):
        components: Components = 527
        kernel_width: Positive = 1.0

    settings: Settings

    def _solve(self, features: Tensor, palms: Tensor) -> Fitted:
        return fit_kpca(features, self.settings.components, self.settings.kernel_width)


class GaborPCA(GaborMethod):
    name = "gabor-pca"

    class Settings(GaborMethod.Settings):
        components: Components = 320

    settings: Settings

    def _solve(self, features: Tensor, palms: Tensor) -> Fitted:
        return fit_pca(features, self.settings.components)

    def _solver_bytes(self, images: int, palms: int) -> int:
        return pca_bytes(images, self.extractor.length)
