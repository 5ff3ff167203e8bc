"""What every solver learns: an affine map of the features, or of their RBF kernel values."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from palmtorch_kernels.distances import gram, rbf_from_products_


@dataclass
class Projection:
    """`x @ weights + bias`, where x is the features or, given `support`, their kernel values.

    Attributes:
        weights: (D, K), or (N, K) with a kernel.
        bias: (K,).
        support: (N, D), the training features.
        gamma: (), the γ of exp(−γ |a − b|²).
    """

    weights: Tensor
    bias: Tensor
    support: Tensor | None = None
    gamma: Tensor | None = None

    @cached_property
    def _support_norms(self) -> Tensor:
        assert self.support is not None
        return _squared_norms(self.support)

    def __call__(self, features: Tensor) -> Tensor:
        """(P, D) -> (P, K)."""
        if self.support is not None and self.gamma is not None:
            products, norms = features @ self.support.T, _squared_norms(features)
            features = rbf_from_products_(products, norms, self._support_norms, self.gamma)
        return torch.addmm(self.bias, features, self.weights)


class Fitted(NamedTuple):
    """A projection, and its (N, K) outputs for the training features, which a fit has at hand."""

    projection: Projection
    outputs: Tensor


def training_kernel(features: Tensor, width: float) -> tuple[Tensor, Tensor]:
    """The (N, N) RBF matrix and its γ, which is 1 / (width × the mean squared distance)."""
    products = gram(features)
    norms = products.diagonal().clone()
    gamma = 1 / (width * 2 * (norms.mean() - products.mean())).clamp_min(1e-12)
    return rbf_from_products_(products, norms, norms, gamma), gamma


def _squared_norms(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=1).square()
