"""Fisher discriminants, each palm against all the others (Ekinci and Aykut, equations 6 to 9).

With the regulariser αᵀKα, the paper's quadratic programme is ridge regression on the labels, so
one Cholesky factorisation of K + CI serves every palm. Its last constraint, that each side's mean
output is ±1, then only sets each output's scale and offset.
"""

import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.subspace.projection import Fitted, Projection, training_kernel
from palmtorch_kernels.distances import gram


def fit_fld(features: Tensor, palms: Tensor, regularisation: float) -> Fitted:
    """(N, D) features and (N,) palm numbers -> one linear output for each palm."""
    alphas, bias, outputs = _one_against_all(gram(features), palms, regularisation)
    return Fitted(Projection(features.T @ alphas, bias), outputs)


def fit_kfd(features: Tensor, palms: Tensor, regularisation: float, width: float) -> Fitted:
    """(N, D) features and (N,) palm numbers -> one RBF kernel output for each palm."""
    kernel, gamma = training_kernel(features, width)
    alphas, bias, outputs = _one_against_all(kernel, palms, regularisation)
    return Fitted(Projection(alphas, bias, features, gamma), outputs)


def _one_against_all(
    kernel: Tensor, palms: Tensor, regularisation: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Coefficients (N, palms), biases (palms,) and the training outputs (N, palms)."""
    inside = (palms[:, None] == palms.unique()).double()
    outside = 1 - inside
    system = kernel.to(torch.float64, copy=True)
    system.diagonal().add_(regularisation)
    factor, failure = torch.linalg.cholesky_ex(system)
    if failure:
        raise InputError(f"A regularisation of {regularisation:g} is too small for these images.")

    solved = torch.cholesky_solve(torch.cat([inside, torch.ones_like(inside[:, :1])], 1), factor)
    for_labels, for_ones = solved[:, :-1], solved[:, -1:]
    bias = for_labels.sum(0) / for_ones.sum()
    alphas = for_labels - for_ones * bias
    outputs = inside - regularisation * alphas

    high, low = ((outputs * side).sum(0) / side.sum(0) for side in (inside, outside))
    scale = 2 / (high - low).clamp_min(1e-9)
    results = alphas * scale, (bias - low) * scale - 1, (outputs - low) * scale - 1
    alphas, bias, outputs = (result.to(kernel.dtype) for result in results)
    return alphas, bias, outputs
