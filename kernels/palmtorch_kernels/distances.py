"""Distances between real vectors, a tile of probes at a time."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

Metric = Literal["weighted", "euclidean", "manhattan", "cosine"]

# |p|² + |g|² − 2 p·g leaves rounding noise where it should cancel. Taking this share off the
# norms sinks that noise below zero, so that a vector's distance from itself is exactly 0.
_CANCELLATION = 2e-6


class VectorGallery:
    """Vectors (G, D), laid out so that a tile of distances is one matrix product.

    The `weighted` distance is the Euclidean one, divided by the standard deviation of the
    gallery vector's own values.
    """

    def __init__(self, vectors: Tensor, metric: Metric) -> None:
        self._metric = metric
        if metric == "manhattan":
            self._vectors = vectors
            return
        self._centre = self._scaled(vectors).mean(0)
        points, norms = self._points_and_norms(vectors)
        self._vectors = torch.cat([-2 * points, torch.ones_like(norms), norms], 1)
        if metric == "weighted":
            self._vectors /= vectors.var(1, correction=0, keepdim=True).clamp_min(1e-12)

    def _scaled(self, vectors: Tensor) -> Tensor:
        # Half the squared distance between unit vectors is 1 − cos.
        return F.normalize(vectors) * 0.5**0.5 if self._metric == "cosine" else vectors

    def _points_and_norms(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        points = self._scaled(vectors) - self._centre  # Centred, so that less has to cancel.
        return points, points.square().sum(1, keepdim=True) * (1 - _CANCELLATION)

    def distances(self, probes: Tensor) -> Tensor:
        """(P, D) -> (P, G)."""
        if self._metric == "manhattan":
            return torch.cdist(probes, self._vectors, p=1)
        points, norms = self._points_and_norms(probes)
        squares = torch.cat([points, norms, torch.ones_like(norms)], 1) @ self._vectors.T
        return squares.relu_() if self._metric == "cosine" else squares.relu_().sqrt_()


def gram(vectors: Tensor) -> Tensor:
    """`vectors @ vectors.T`, computing little more than one triangle: (N, D) -> (N, N)."""
    count = len(vectors)
    products = vectors.new_empty(count, count)
    step = max(256, -(-count // 8))
    for start in range(0, count, step):
        stop = start + step
        band = vectors[start:stop] @ vectors[start:].T
        products[start:stop, start:] = band
        products[stop:, start:stop] = band[:, step:].T
    return products


def rbf_from_products_(products: Tensor, rows: Tensor, columns: Tensor, gamma: Tensor) -> Tensor:
    """exp(−γ |a − b|²) in place, from a·b (A, B) and the squared norms (A,) and (B,)."""
    return products.mul_(2).sub_(rows[:, None]).sub_(columns).clamp_max_(0).mul_(gamma).exp_()
