"""The documented accuracy, on real palms."""

import cv2
import numpy as np
import pytest
import torch

from palmtorch import Database, Model, calibrate, create_method, evaluate

LOW_FREQUENCIES = {"size": 64, "low_frequency": 0.05, "high_frequency": 0.2}


@pytest.mark.parametrize(
    ("settings", "eer", "rank1"), [({}, 0.0022, 0.98), (LOW_FREQUENCIES, 0.00035, 0.9972)]
)
def test_gabor_kfd_at_its_papers_scale(tongji, settings, eer, rank1, device):
    result = evaluate(tongji, "gabor-kfd", palms=385, settings=settings, device=device)
    assert (result.genuine_pairs, result.impostor_pairs) == (38_500, 14_784_000)
    assert result.eer <= eer
    assert result.rank1 >= rank1


def test_compindex_pca_at_its_papers_scale(tongji, device):
    result = evaluate(tongji, "compindex-pca", palms=398, protocol="mixed-session", device=device)
    assert (result.genuine_pairs, result.impostor_pairs) == (39_800, 15_800_600)
    assert result.rank1 >= 0.995


def test_elastic_across_sessions(tongji, device):
    result = evaluate(tongji, device=device)
    assert result.failed_to_acquire == 0
    assert result.eer <= 0.00004
    assert result.rank1 == 1
    assert result.fnmr_at_fmr["1e-6"] <= 0.001


@pytest.mark.parametrize("method", ["compcode", "bocv"])
def test_the_best_classic_codes(tongji, method, device):
    assert evaluate(tongji, method, device=device).eer <= 0.0045


def test_a_threshold_holds_on_other_palms(tongji, device):
    threshold = calibrate(tongji, palms=200, device=device).calibration.threshold(1e-4)
    rates = evaluate(Database(tongji.samples[4000:], "the rest", ""), device=device).per_comparison
    assert 0.3e-4 <= rates.at(torch.tensor([threshold], device=device)).fmr <= 2e-4


def test_whole_hands_on_a_pegged_rig(real_data, device):
    result = evaluate(real_data / "polyu1-hands", device=device)
    assert (result.failed_to_acquire, result.eer, result.rank1) == (0, 0, 1)
    assert evaluate(real_data / "polyu1-hands", "gabor-kfd", device=device).rank1 >= 0.99


def one_of_each_palm(tongji, session):
    return np.stack([sample.image for sample in tongji.samples[10 * (session - 1) :: 20]])


def distances_between(method, gallery, probes):
    enrolled, probed = (method.encode(torch.tensor(rois)) for rois in (gallery, probes))
    return method.distances(probed, method.prepare(enrolled)).cpu()


Y, X = np.mgrid[:128, :128]
SPOILERS = {
    "left half white": lambda roi: np.where(X < 64, 255, roi),
    "top half white": lambda roi: np.where(Y < 64, 255, roi),
    "half black": lambda roi: np.where(X + Y < 128, 0, roi),
    "half grey": lambda roi: np.where(Y < 62, 110, roi),
    "half shaded": lambda roi: roi * np.where(X < 63, 0.5, 1),
    "bars of shadow": lambda roi: roi * np.where(X % 40 < 20, 0.7, 1),
    "banding": lambda roi: roi * (1 + 0.03 * np.sin(0.6 * Y)),
    "blurred": lambda roi: cv2.GaussianBlur(roi, (0, 0), 3),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_palms_spoiled_in_the_same_way_do_not_match(tongji, spoiler, device):
    method = create_method("elastic", device)
    sides = [list(map(SPOILERS[spoiler], one_of_each_palm(tongji, session))) for session in (1, 2)]
    distances = distances_between(method, *np.array(sides).round().clip(0, 255).astype(np.uint8))
    accepted = distances <= Model.shipped(method).calibration.threshold(1e-6)
    # Of 159,600 different pairs, clean ROIs would give 0.16.
    assert accepted.fill_diagonal_(False).sum() <= 2


def test_the_wide_search_finds_moved_and_turned_probes(tongji, device):
    random = np.random.default_rng(0)
    moved = []
    for roi in one_of_each_palm(tongji, 2):
        motion = cv2.getRotationMatrix2D((63.5, 63.5), random.uniform(-10, 10), 1)
        motion[:, 2] += random.uniform(-25, 25, 2)
        moved.append(cv2.warpAffine(roi, motion, (128, 128)))
    method = create_method("elastic", device, search="wide")
    distances = distances_between(method, one_of_each_palm(tongji, 1), np.stack(moved))
    assert (distances.argmin(1) == torch.arange(400)).double().mean() >= 0.99
