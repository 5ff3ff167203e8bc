"""Each method the usual way: a loop over images on OpenCV and PyWavelets, then scikit-learn.

Only the filters' taps come from palmtorch. The libraries use their own threads as they see fit.
"""

from collections.abc import Callable

import cv2
import numpy as np
import pywt
import torch
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_curve
from sklearn.metrics.pairwise import euclidean_distances

from palmtorch.features.gabor import gabor_bank, manjunath_ma_bank, orientations
from scripts.measuring import best_seconds

Distances = Callable[[NDArray, NDArray, NDArray], NDArray]

# The prototype of `elastic`: 16 blocks of 6 × 64 signs, each at 49 shifts.
_BLOCKS, _BLOCK_BITS, _SHIFTS = 16, 384, 49


def gabor_features(rois: NDArray) -> NDArray:
    """(N, 128, 128) uint8 -> (N, 5120)."""
    bank = manjunath_ma_bank(31, 5, 4, 0.2, 0.5).numpy().astype(np.complex64)
    filters = [(taps.real.copy(), taps.imag.copy()) for taps in bank]
    features = np.empty((len(rois), len(filters), 256), np.float32)
    for roi, maps in zip(rois, features, strict=True):
        image = np.pad(roi.astype(np.float32) - np.float32(roi.mean()), 15, mode="wrap")
        for parts, found in zip(filters, maps, strict=True):
            real, imaginary = (cv2.filter2D(image, -1, taps)[15:-15:2, 15:-15:2] for taps in parts)
            small = cv2.resize(np.hypot(real, imaginary), (16, 16), interpolation=cv2.INTER_AREA)
            found[:] = np.sqrt(small).ravel()
    features -= features.mean(2, keepdims=True)
    features /= np.linalg.norm(features, axis=2, keepdims=True) * np.sqrt(len(filters))
    return features.reshape(len(rois), -1)


def gabor_kfd(gallery: NDArray, palms: NDArray, probes: NDArray) -> NDArray:
    """ROIs and the gallery's palm numbers -> (P, G) distances."""
    enrolled, probed = gabor_features(gallery), gabor_features(probes)
    squares = euclidean_distances(enrolled, squared=True)
    gamma = 1 / squares.mean()
    kernel = np.exp(-gamma * squares).astype(np.float64)
    probe_kernel = np.exp(-gamma * euclidean_distances(probed, enrolled, squared=True))

    inside = palms[:, None] == np.unique(palms)
    ridge = KernelRidge(alpha=0.01, kernel="precomputed")
    solved = ridge.fit(kernel, np.c_[inside, np.ones(len(palms))]).dual_coef_
    bias = solved[:, :-1].sum(0) / solved[:, -1].sum()
    alphas = solved[:, :-1] - solved[:, -1:] * bias
    outputs = kernel @ alphas + bias
    high, low = outputs.mean(0, where=inside), outputs.mean(0, where=~inside)
    templates, queries = (
        (2 * (values - low) / (high - low) - 1).astype(np.float32)
        for values in (outputs, probe_kernel @ alphas + bias)
    )
    return euclidean_distances(queries, templates) / templates.std(1)


def competitive_indexes(rois: NDArray) -> NDArray:
    """(N, 128, 128) uint8 -> (N, 1681)."""
    sigma = 5.791 / 2**0.5
    filters = gabor_bank(31, orientations(6), 0.0916, sigma, sigma).real.float().numpy()
    indexes = []
    for roi in rois:
        approximation = pywt.wavedec2(roi.astype(np.float32), "db7", level=2)[0]
        responses = [cv2.filter2D(approximation, -1, taps) for taps in filters]
        indexes.append(np.argmin(responses, axis=0).ravel())
    return np.array(indexes, np.float32)


def compindex_pca(gallery: NDArray, palms: NDArray, probes: NDArray) -> NDArray:
    """ROIs -> (P, G) distances."""
    pca = PCA(60, random_state=0)
    templates = pca.fit_transform(competitive_indexes(gallery))
    return euclidean_distances(pca.transform(competitive_indexes(probes)), templates)


BASELINES: dict[str, Distances] = {"gabor-kfd": gabor_kfd, "compindex-pca": compindex_pca}


def equal_error_rate(distances: NDArray, genuine: NDArray) -> float:
    fmr, accepted, _ = roc_curve(genuine.ravel(), -distances.ravel(), drop_intermediate=False)
    closest = np.abs(fmr - (1 - accepted)).argmin()
    return float(fmr[closest] + 1 - accepted[closest]) / 2


def elastic_product_seconds(probes: int, templates: int, device: torch.device) -> float:
    """The prototype's block distances as float32 matrix products: the best slice, scaled up."""
    rows = 40 if device.type == "cpu" else 400
    shifted = torch.randn(_BLOCKS, rows * _SHIFTS, _BLOCK_BITS, device=device).sign()
    gallery = torch.randn(_BLOCKS, _BLOCK_BITS, templates, device=device).sign()
    products = shifted.new_empty(rows * _SHIFTS, templates)

    def multiply() -> None:
        for block in range(_BLOCKS):
            torch.mm(shifted[block], gallery[block], out=products)
        products[0, 0].item()

    return best_seconds(multiply, 4) * probes / rows
