"""Principal components, linear and with an RBF kernel."""

import torch
from torch import Tensor

from palmtorch.subspace.eigen import leading_eigenpairs
from palmtorch.subspace.projection import Fitted, Projection, training_kernel
from palmtorch_kernels.distances import gram

_NEGLIGIBLE = 1e-6  # Of the largest eigenvalue: rounding noise, not a direction of the data.


def fit_pca(features: Tensor, components: int) -> Fitted:
    """(N, D) features -> at most `components` outputs, the most varied first."""
    count, length = features.shape
    mean = features.mean(0)
    centred = features - mean
    if length <= count:
        _, axes = leading_eigenpairs(gram(centred.T), min(components, length, count - 1))
    else:
        axes = centred.T @ _dual_axes(gram(centred), components)
    return Fitted(Projection(axes, -mean @ axes), centred @ axes)


def pca_bytes(count: int, length: int) -> int:
    """The peak memory of `fit_pca`: the centred features, and an eigensolver's copies."""
    return 4 * count * length + 28 * min(count, length) ** 2


def fit_kpca(features: Tensor, components: int, width: float) -> Fitted:
    """(N, D) features -> at most `components` outputs, the most varied first."""
    kernel, gamma = training_kernel(features, width)
    means = kernel.mean(0)
    centred = kernel.sub_(means).sub_(means[:, None]).add_(means.mean())
    axes = _dual_axes(centred, components)
    # Axes that sum to zero ignore a probe's own mean, so centring its kernel values is a bias.
    axes -= axes.mean(0)
    return Fitted(Projection(axes, -means @ axes, features, gamma), centred @ axes)


def _dual_axes(products: Tensor, components: int) -> Tensor:
    """Unit axes as combinations of the samples, from their centred products: (N, N) -> (N, K)."""
    values, vectors = leading_eigenpairs(products, min(components, len(products) - 1))
    return vectors * torch.where(values > _NEGLIGIBLE * values[0], values.rsqrt(), 0)
