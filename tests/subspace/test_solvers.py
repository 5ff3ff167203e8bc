import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel

from palmtorch.subspace import fit_fld, fit_kfd, fit_kpca, fit_pca
from palmtorch.subspace.eigen import leading_eigenpairs


def features(count, length, seed=0):
    spread = np.arange(1, length + 1) ** -0.5
    return np.random.default_rng(seed).normal(1, spread, (count, length))


def assert_equal_but_for_sign(found, expected, tolerance=1e-6):
    found = found.cpu().numpy()
    np.testing.assert_allclose(found * np.sign((found * expected).sum(0)), expected, atol=tolerance)


@pytest.mark.parametrize(("count", "length"), [(60, 20), (20, 60), (900, 600)])
def test_pca_equals_scikit_learn(count, length, device):
    training, probes = features(count, length), features(7, length, seed=1)
    oracle = PCA(8, svd_solver="full").fit(training)
    projection, outputs = fit_pca(torch.tensor(training).to(device), 8)
    assert_equal_but_for_sign(outputs, oracle.transform(training), 1e-3)
    found = projection(torch.tensor(probes).to(device))
    assert_equal_but_for_sign(found, oracle.transform(probes), 1e-3)


def test_kpca_equals_scikit_learn(device):
    training, probes = features(50, 12), features(7, 12, seed=1)
    gamma = 1 / (2 * (pairwise_distances(training) ** 2).mean())
    oracle = KernelPCA(8, kernel="rbf", gamma=gamma).fit(training)
    projection, outputs = fit_kpca(torch.tensor(training).to(device), 8, width=2)
    assert_equal_but_for_sign(outputs, oracle.transform(training))
    assert_equal_but_for_sign(projection(torch.tensor(probes).to(device)), oracle.transform(probes))


@pytest.mark.parametrize("solve", [fit_pca, lambda *given: fit_kpca(*given, width=1)])
def test_repeated_samples_and_too_many_components_stay_finite(solve, device):
    training = torch.tensor(features(3, 30)).float().repeat(4, 1).to(device)
    projection, outputs = solve(training, 500)
    assert outputs.shape == (12, 11)
    torch.testing.assert_close(projection(training), outputs, atol=1e-3, rtol=0)


@pytest.mark.parametrize("rank", [3, 30, 700])
def test_leading_eigenvalues_equal_a_full_decomposition(rank, device):
    factor = torch.tensor(features(700, rank)).float().to(device)
    matrix = factor @ factor.T
    expected = torch.linalg.eigvalsh(matrix.double()).flip(0)[:10].float()
    values, _ = leading_eigenpairs(matrix, 10)
    torch.testing.assert_close(values, expected, rtol=1e-3, atol=1e-5 * float(expected[0]))


def quadratic_programme(kernel, inside, regularisation):
    """Equations 6 to 8 of the paper, solved directly with Lagrange multipliers."""
    design, labels = np.c_[kernel, np.ones(len(kernel))], np.where(inside, 1.0, -1.0)
    hessian = design.T @ design + regularisation * np.pad(kernel, (0, 1))
    sides = np.array([inside, ~inside], float)
    system = np.block([[hessian, (sides @ design).T], [sides @ design, np.zeros((2, 2))]])
    return np.linalg.solve(system, np.r_[design.T @ labels, sides @ labels])[:-2]


@pytest.mark.parametrize("kernel_name", ["linear", "rbf"])
def test_fisher_discriminants_solve_the_papers_programme(kernel_name, device):
    palms = np.array([7, 7, 7, 2, 2, 9, 9, 9, 9, 4, 4, 4])
    training, probes = features(12, 30), features(5, 30, seed=1)
    given = torch.tensor(training).to(device), torch.tensor(palms).to(device)
    everything = np.r_[training, probes]
    if kernel_name == "linear":
        kernel, fitted = everything @ training.T, fit_fld(*given, 0.1)
    else:
        gamma = 1 / (pairwise_distances(training) ** 2).mean()
        kernel, fitted = rbf_kernel(everything, training, gamma), fit_kfd(*given, 0.1, width=1)

    solutions = [quadratic_programme(kernel[:12], palms == palm, 0.1) for palm in np.unique(palms)]
    expected = np.c_[kernel, np.ones(17)] @ np.transpose(solutions)
    found = fitted.projection(torch.tensor(everything).to(device))
    np.testing.assert_allclose(found.cpu(), expected, atol=1e-7)
    np.testing.assert_allclose(fitted.outputs.cpu(), expected[:12], atol=1e-7)
