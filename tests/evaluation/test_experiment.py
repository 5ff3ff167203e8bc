import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from palmtorch import Database, InputError, NoPalmError, evaluate
from palmtorch.data.protocols import PROTOCOLS
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.methods import METHODS
from palmtorch.metrics.pairing import Pairing
from palmtorch.metrics.tally import Tally
from tests import pretend_gpu

DATABASE = synthetic_database(6, images_per_session=2)


def values(scores):
    return scores.at_rank(torch.arange(len(scores), device=scores.values.device)).tolist()


@given(
    counts=st.lists(st.integers(1, 5), min_size=2, max_size=6),
    each_pair_once=st.booleans(),
    rows=st.integers(1, 7),
    seed=st.integers(0, 99),
)
def test_tiles_give_what_the_whole_matrix_does(counts, each_pair_once, rows, seed, device):
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(counts) + 2), [2, 2, *counts])
    matrix = random.integers(0, 9, (len(labels), len(labels))).astype(np.float32)
    enrolled = np.r_[True, False, True, False, random.random(len(labels) - 4) < 0.5]
    gallery, probes = (np.flatnonzero(side | each_pair_once) for side in (enrolled, ~enrolled))

    pairing = Pairing(labels, gallery, probes, each_pair_once, device)
    tallies = Tally(pairing), Tally(pairing)
    for number, start in enumerate(range(0, len(probes), rows)):
        tile = slice(start, min(start + rows, len(probes)))
        distances = torch.tensor(matrix[probes[tile]][:, pairing.gallery]).contiguous()
        tallies[number % 2].add(tile, distances.to(device))
    tallies[0].merge(tallies[1].state())
    per_comparison, searches = tallies[0].rates()

    pairs = [(p, g) for p in probes for g in gallery if p < g or not each_pair_once]
    genuine = sorted(matrix[p, g] for p, g in pairs if labels[p] == labels[g])
    impostor = sorted(matrix[p, g] for p, g in pairs if labels[p] != labels[g])
    assert values(per_comparison.genuine) == genuine
    assert values(per_comparison.impostor) == impostor
    assert (pairing.genuine_pairs, pairing.impostor_pairs) == (len(genuine), len(impostor))

    ranks, own_bests, other_bests, strangers = [], [], [], []
    for probe in probes:
        best = {}
        for image in gallery[gallery != probe]:
            best[labels[image]] = min(best.get(labels[image], 99), matrix[probe, image])
        own = best.pop(labels[probe], None)
        other_bests += best.values()
        if own is None:
            strangers.append(min(best.values()))
        else:
            own_bests.append(own)
            ranks.append(1 + sum(other <= own for other in best.values()))
    expected_cmc = [np.mean(np.array(ranks) <= rank + 1) for rank in range(len(pairing.palms))]
    assert searches.cmc.tolist() == pytest.approx(expected_cmc)
    assert values(searches.per_palm.genuine) == sorted(own_bests)
    assert values(searches.per_palm.impostor) == sorted(other_bests)
    if len(strangers) > 0.11 * len(probes):
        assert values(searches.open_set.impostor) == sorted(strangers)
    assert sum(value < 99 for value in values(searches.open_set.genuine)) == ranks.count(1)


PAIRS = {
    "cross-session": (24, 120),
    "first-n": (24, 120),
    "mixed-session": (24, 120),
    "all-pairs": (36, 240),
    "ktu": (12, 96),
    "unseen": (12, 24),
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_protocol_scores_its_pairs(protocol, device):
    method = "elastic" if protocol == "all-pairs" else "compindex-pca"
    result = evaluate(DATABASE, method, protocol=protocol, device=device)
    assert (result.genuine_pairs, result.impostor_pairs) == PAIRS[protocol]
    assert result.fnmr_at_fmr["1e-4"] is None


def test_a_method_that_learns_cannot_use_all_pairs():
    with pytest.raises(InputError, match="sets none aside"):
        evaluate(DATABASE, "gabor-kfd", protocol="all-pairs")


def with_images(changes):
    samples = DATABASE.samples
    images = [changes.get(index, sample.image) for index, sample in enumerate(samples)]
    return Database.from_images(images, DATABASE.labels, [sample.session for sample in samples])


def test_failures_to_acquire_are_counted_named_and_charged(device):
    flat = np.full((128, 128), 120, np.uint8)
    result = evaluate(with_images({0: flat, 7: np.zeros((480, 640), np.uint8)}), device=device)
    assert [failure.image for failure in result.failures] == ["image 0", "image 7"]
    assert result.genuine_pairs + result.impostor_pairs == 11 * 11
    assert result.fta == pytest.approx(1 / 12)
    assert result.frr_at_fmr["1e-2"] == pytest.approx(1 / 12 + result.fnmr_at_fmr["1e-2"] * 11 / 12)
    assert "1 image not acquired (too little detail): image 0" in result.notes


def test_a_database_with_no_usable_image_says_why():
    flat = np.full((128, 128), 120, np.uint8)
    with pytest.raises(NoPalmError, match=r"None of 12 images is usable.*too little detail"):
        evaluate(with_images(dict.fromkeys(range(24), flat)))


def test_an_image_on_both_sides_is_reported():
    [note] = evaluate(with_images({2: DATABASE.samples[0].image})).notes
    assert "identical images" in note
    assert "image 0 = image 2" in note


def test_a_bad_array_is_named():
    with pytest.raises(InputError, match="image 5: shape"):
        evaluate(with_images({5: np.zeros(9)}))


@pytest.mark.parametrize(
    ("method", "protocol"), [*((method, None) for method in METHODS), ("elastic", "all-pairs")]
)
def test_on_another_device_only_single_numbers_come_back(method, protocol, monkeypatch):
    settings = {"search": "wide"} if protocol else {}
    expected = evaluate(DATABASE, method, protocol=protocol, settings=settings, device="cpu")
    pretend_gpu.install(monkeypatch)
    with pretend_gpu.PretendGpu() as gpu:
        device = pretend_gpu.DEVICE
        result = evaluate(DATABASE, method, protocol=protocol, settings=settings, device=device)
    assert isinstance(result.per_comparison.impostor.values, pretend_gpu.OnGpu)
    assert (result.eer, result.rank1) == (expected.eer, expected.rank1)
    # Beside those, one flag for each image tells whether it is usable.
    assert sum(count for count in gpu.downloads if count > 2) == len(DATABASE)
    assert len(gpu.downloads) < 40
