"""Each method against a plain implementation of its definition."""

import itertools

import cv2
import numpy as np
import pytest
import torch

from palmtorch import InputError, create_method
from palmtorch.features.skin import find_skin
from palmtorch.methods import create_methods, projected
from palmtorch_kernels.resampling import shrink
from scripts import baselines


def response(roi, angle, frequency, across, along, phase=0.0):
    y, x = np.mgrid[-15:16, -15:16]
    u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    taps = np.exp(-(u**2) / (2 * across**2) - v**2 / (2 * along**2))
    taps *= np.cos(2 * np.pi * frequency * u - phase)
    return cv2.filter2D(roi.astype(float), -1, taps - taps.mean())[2::4, 2::4]


def six_responses(roi):
    return np.array([response(roi, step * np.pi / 6, 0.089, 4.7, 9.4) for step in range(6)])


def complex_response(roi, angle):
    real, imaginary = (response(roi, angle, 0.0916, 5.6179, 5.6179, p) for p in (0, np.pi / 2))
    return real + 1j * imaginary


def quadrant(values):
    return np.array([values.real > 0, values.imag > 0])


def fusion_code(roi):
    values = np.array([complex_response(roi, step * np.pi / 4) for step in range(4)])
    return quadrant(np.take_along_axis(values, np.abs(values).argmax(0)[None], 0)[0])


def angular(first, second):
    return np.minimum((first - second) % 6, (second - first) % 6) / 3


CODES = {
    "compcode": (lambda roi: six_responses(roi).argmin(0)[None], angular, 3),
    "bocv": (lambda roi: six_responses(roi) > 0, np.not_equal, 3),
    "palmcode": (lambda roi: quadrant(complex_response(roi, np.pi / 4)), np.not_equal, 2),
    "fusioncode": (fusion_code, np.not_equal, 2),
}


def naive_distance(name, probe, template, probe_skin, template_skin):
    encode, differ, reach = CODES[name]
    first, second = encode(probe), encode(template)
    shares = []
    for dy, dx in itertools.product(range(-reach, reach + 1), repeat=2):
        moved = np.s_[..., max(dy, 0) : 32 + min(dy, 0), max(dx, 0) : 32 + min(dx, 0)]
        fixed = np.s_[..., max(-dy, 0) : 32 + min(-dy, 0), max(-dx, 0) : 32 + min(-dx, 0)]
        on_skin = probe_skin[moved] & template_skin[fixed]
        shares.append(np.where(on_skin, differ(first[moved], second[fixed]), 0.5).mean())
    return min(shares)


@pytest.mark.parametrize("name", CODES)
def test_a_coding_method_equals_its_definition(name, synthetic, device):
    rois = synthetic[:2, :, 0].reshape(4, 128, 128).copy()
    rois[3, :40] = 255
    skin = find_skin(shrink(torch.tensor(rois), 2)).mask.bool().numpy()
    method = create_method(name, device)
    templates = method.encode(torch.tensor(rois))
    found = method.distances(templates, method.prepare(templates)).cpu()
    for i, j in itertools.product(range(4), repeat=2):
        expected = naive_distance(name, rois[i], rois[j], skin[i], skin[j])
        assert found[i, j] == pytest.approx(expected, abs=1e-6)


def test_gabor_kfd_equals_opencv_and_scikit_learn(synthetic, device):
    gallery, probes = synthetic[:6].transpose(1, 0, 2, 3, 4).reshape(2, 18, 128, 128)
    palms = np.arange(18) // 3
    method = create_method("gabor-kfd", device)
    templates = method.fit(torch.tensor(gallery), torch.tensor(palms))
    found = method.distances(method.encode(torch.tensor(probes)), method.prepare(templates))
    np.testing.assert_allclose(found.cpu(), baselines.gabor_kfd(gallery, palms, probes), rtol=1e-3)


def test_the_competitive_index_equals_pywavelets_and_opencv(synthetic, device):
    rois = synthetic[:, 0, 0]
    found = create_method("compindex-pca", device).features(torch.tensor(rois)).cpu().numpy()
    found, expected = (
        it.reshape(-1, 41, 41) for it in (found, baselines.competitive_indexes(rois))
    )
    assert (found != expected)[:, 1:-1, 1:-1].mean() < 1e-3
    # On the mirrored border θ and π − θ tie, and the lower index wins.
    assert (found[:, 0] != np.minimum(expected, 6 - expected)[:, 0]).mean() < 1e-2


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("gabor", {}, "Unknown method 'gabor'. Choose from: elastic"),
        ("gabor-kfd", {"scales": "five"}, "scales cannot be 'five'"),
        ("gabor-kfd", {"low_frequency": 0.5}, "low_frequency must be below"),
        ("gabor-kfd", {"grid": 5}, "multiple of stride"),
        ("compcode", {"filter_size": 30}, "should be odd"),
        ("compindex-pca", {"wavelet": "db99"}, "Name a wavelet"),
        ("elastic", {"weak": "nan"}, "weak cannot be 'nan'"),
    ],
)
def test_a_bad_setting_is_explained(name, settings, message):
    with pytest.raises(InputError, match=message):
        create_method(name, **settings)


def test_a_setting_reaches_the_methods_that_have_it_or_the_one_named():
    settings = {"gabor_pca.components": "7", "components": "9"}
    methods = create_methods(["elastic", "gabor-pca", "compindex-pca"], "cpu", settings)
    assert [getattr(method.settings, "components", None) for method in methods] == [None, 7, 9]
    with pytest.raises(InputError, match="not being run"):
        create_methods(["elastic"], "cpu", settings)


def test_a_method_that_learns_needs_a_fit_that_fits_in_memory(synthetic, monkeypatch):
    method, rois = create_method("gabor-kfd"), torch.tensor(synthetic[:, 0, 0])
    with pytest.raises(InputError, match="has not been fitted"):
        method.encode(rois)
    with pytest.raises(InputError, match="at least 2 palms"):
        method.fit(rois, torch.zeros(12))
    monkeypatch.setattr(projected, "free_bytes", lambda _: 16e9)
    with pytest.raises(InputError, match=r"38,500 images needs about \d+\.\d GB, and 16.0 GB"):
        method.check_fit(38_500, 3_850)
