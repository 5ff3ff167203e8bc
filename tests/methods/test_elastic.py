"""What `elastic` finds and what it does not, on synthetic palms."""

import numpy as np
import pytest
import torch

from palmtorch import Model, create_method
from palmtorch_kernels import blocks
from tests.spoiling import COVERS, TONES, moved, spoil


def distances(gallery, probes, device="cpu", **settings):
    method = create_method("elastic", device, **settings)
    enrolled, probed = (method.encode(torch.tensor(np.array(it))) for it in (gallery, probes))
    return method.distances(probed, method.prepare(method.as_references(enrolled))).cpu()


def accepted(gallery, probes, device="cpu", **settings):
    threshold = Model.shipped(create_method("elastic", **settings)).threshold(1e-6)
    return distances(gallery, probes, device, **settings) <= threshold


OWNERS = torch.eye(12).bool()
MOTIONS = [
    *({"shift": shift} for shift in (25, -25, 25j, -25j, 18 + 18j, 18 - 18j, 17j)),
    *({"turn": turn} for turn in (12, -12)),
    *({"scale": scale} for scale in (0.85, 1.15)),
]


@pytest.mark.parametrize("motion", MOTIONS, ids=str)
def test_a_moved_palm_is_found(motion, synthetic, device):
    rois = synthetic[:, 0, 0]
    assert torch.equal(accepted(rois, [moved(it, **motion) for it in rois], device), OWNERS)


def test_the_wide_search_finds_a_palm_that_is_moved_turned_and_scaled(synthetic, device):
    rois = synthetic[:, 0, 0]
    probes = [moved(it, 36 - 10j, 10, 1.15) for it in rois]
    assert torch.equal(accepted(rois, probes, device, search="wide"), OWNERS)


@pytest.mark.parametrize("tone", TONES)
def test_the_tone_curve_plays_no_part(tone, synthetic, device):
    rois = synthetic[:, 0, 0]
    assert torch.equal(accepted(rois, spoil(TONES[tone], rois), device), OWNERS)


@pytest.mark.parametrize("cover", ["left half white", "half grey", "round", "half shaded"])
def test_a_covered_palm_matches_itself_alone(cover, synthetic, device):
    rois = spoil(COVERS[cover], synthetic[:, 0, 0])
    assert torch.equal(accepted(rois, rois, device), OWNERS)


def test_one_patch_in_common_is_no_match(synthetic, device):
    gallery, probes = synthetic[:5, 0, 0].copy(), synthetic[5:10, 0, 0].copy()
    gallery[:, 10:62, 20:72] = probes[:, 18:70, 12:64] = synthetic[11, 0, 0, 30:82, 30:82]
    assert not accepted(gallery, probes, device).any()


def test_the_tuned_kernels_give_the_definitions_distances(synthetic, monkeypatch):
    rois = [*synthetic[:5, :, 0].reshape(-1, 128, 128), moved(synthetic[0, 0, 0], 24)]
    rois += [*spoil(COVERS["round"], rois[:1])]
    found = []
    for pairs in (-1, 10**9):
        monkeypatch.setattr(blocks, "_pairs_before_loading", pairs)
        found.append(distances(rois, rois))
    assert torch.equal(*found)
