"""The largest eigenvalues of a covariance or kernel matrix."""

import torch
from torch import Tensor

_SPARE_VECTORS = 36
_FILTER_DEGREE = 3
_MOST_ROUNDS = 12
_TOLERANCE = 1e-3  # Each residual, relative to its own eigenvalue.


def leading_eigenpairs(matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """(N, N) positive semi-definite -> values (count,), largest first, and vectors (N, count)."""
    few_of_many = 12 * (count + _SPARE_VECTORS) < len(matrix)
    pairs = _subspace_iteration(matrix, count) if few_of_many else None
    values, vectors = pairs or torch.linalg.eigh(matrix)
    values, vectors = values[-count:].flip(0), vectors[:, -count:].flip(1)
    # An eigenvector's sign is arbitrary; fixing it makes devices agree.
    return values, vectors * vectors.gather(0, vectors.abs().argmax(0, keepdim=True)).sign()


def _subspace_iteration(matrix: Tensor, count: int) -> tuple[Tensor, Tensor] | None:
    """Chebyshev-filtered subspace iteration, lowest first; None if it does not converge."""
    seeded = torch.Generator().manual_seed(0)
    vectors = torch.randn(len(matrix), count + _SPARE_VECTORS, generator=seeded).to(matrix)
    vectors = matrix @ vectors
    for _ in range(_MOST_ROUNDS):
        basis = torch.linalg.qr(vectors).Q
        images = matrix @ basis
        values, rotation = torch.linalg.eigh(basis.T @ images)
        vectors, images = basis @ rotation, images @ rotation
        residuals = torch.linalg.vector_norm(images - vectors * values, dim=0)
        if (residuals <= _TOLERANCE * values)[-count:].all():
            return values, vectors
        # This polynomial stays within ±1 on the unwanted eigenvalues, and grows fast above them.
        half = (values[0] / 2).clamp_min(_TOLERANCE * values[-1])
        previous, vectors = vectors, images / half - vectors
        for _ in range(_FILTER_DEGREE - 1):
            previous, vectors = vectors, 2 * (matrix @ vectors / half - vectors) - previous
        if not vectors.isfinite().all():
            break
    return None
