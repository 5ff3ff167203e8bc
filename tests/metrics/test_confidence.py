import numpy as np
import pytest
import torch

import palmtorch
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.metrics.confidence import Bootstrap, draw_palms, share_interval
from palmtorch.metrics.rates import ErrorRates


def scores_with_hard_palms(palms, images, seed, separation=3.0):
    """Every probe against every template, where each palm has a difficulty of its own."""
    random = np.random.default_rng(seed)
    labels = np.arange(palms).repeat(images)
    first, second = (side.ravel() for side in np.meshgrid(labels, labels, indexing="ij"))
    hardness, likeness = random.normal(0, 0.7, palms), random.normal(0, 0.3, palms)
    shift = np.where(
        first == second, hardness[first] - separation, likeness[first] + likeness[second]
    )
    return tuple(map(torch.as_tensor, (first, second, shift + random.normal(0, 0.7, len(first)))))


def intervals(first, second, distances, pieces=1):
    genuine = first == second
    bootstrap = Bootstrap(ErrorRates.of(distances[genuine], distances[~genuine]), draw_palms(first))
    for part in torch.arange(len(first)).chunk(pieces):
        bootstrap.add(first[part], second[part], distances[part])
        bootstrap.count_impostors(first[part], second[part])
    return bootstrap.intervals()


def naive_intervals(first, second, distances):
    """Every replicate's rates at every score, with no grid."""
    order = distances.argsort()
    first, second, draws = first[order], second[order], draw_palms(first)
    genuine, eers, fnmrs = first == second, [], []
    for drawn in draws.T.double():
        accepted = (drawn[first] * genuine).cumsum(0)
        matched = (drawn[first] * drawn[second] * ~genuine).cumsum(0)
        fmr, fnmr = matched / matched[-1], 1 - accepted / accepted[-1]
        eers.append(((fmr + fnmr) / 2)[(fmr - fnmr).abs().argmin()])
        fnmrs.append(fnmr[fmr <= 1e-4].min())
    return (np.quantile(rates, [0.025, 0.975]) for rates in (eers, fnmrs))


def test_the_intervals_are_those_of_resampling_every_pair():
    pairs = scores_with_hard_palms(40, 3, seed=1)
    eer, fnmr = naive_intervals(*pairs)
    found = intervals(*pairs, pieces=7)
    assert found["eer"][:2] == pytest.approx(eer, rel=0.05)
    assert found["1e-4"][:2] == pytest.approx(fnmr, rel=0.02)
    assert "1e-6" not in found


def test_the_order_of_the_pairs_plays_no_part():
    pairs = scores_with_hard_palms(20, 3, seed=2)
    order = torch.randperm(len(pairs[0]), generator=torch.Generator().manual_seed(0))
    assert intervals(*pairs) == intervals(*(part[order] for part in pairs), pieces=5)


def test_the_interval_usually_holds_the_true_rate():
    # Genuine and impostor scores are both normal, so the true EER has a closed form.
    spreads = np.hypot(0.7, 0.7) + np.hypot(0.7, 0.3 * 2**0.5)
    true_eer = float(torch.special.ndtr(torch.tensor(-3 / spreads)))
    found = [intervals(*scores_with_hard_palms(50, 3, seed))["eer"] for seed in range(30)]
    assert sum(low <= true_eer <= high for low, high, _ in found) >= 25
    assert max(high - low for low, high, _ in found) < 2 * true_eer


def test_copies_of_the_same_pairs_add_no_confidence():
    pairs = scores_with_hard_palms(20, 3, seed=3)
    copied = intervals(*(part.repeat(5) for part in pairs))
    assert copied["eer"] == pytest.approx(intervals(*pairs)["eer"], rel=0.05)


def test_no_errors_is_not_certainty():
    low, high, erring = intervals(*scores_with_hard_palms(30, 2, seed=4, separation=50))["eer"]
    assert (low, erring) == (0, 0)
    assert (1 - high) ** 30 == pytest.approx(0.05)


def test_a_few_errors_never_look_safer_than_none():
    palms = torch.arange(40).repeat_interleave(10)
    none, one = (share_interval(draw_palms(palms), palms, torch.arange(400) < n) for n in (0, 1))
    assert one.high >= none.high > 0.07


def test_a_share_counts_palms_not_attempts():
    palms = torch.arange(100).repeat_interleave(50)
    low, high, erring = share_interval(draw_palms(palms), palms, palms < 20)
    assert erring == 20
    assert high - low == pytest.approx(2 * 1.96 * (0.2 * 0.8 / 100) ** 0.5, rel=0.15)


@pytest.mark.parametrize("protocol", ["cross-session", "all-pairs", "ktu", "unseen"])
def test_streamed_tiles_give_the_findings_of_the_whole_matrix(protocol, monkeypatch):
    database = synthetic_database(12, 3)
    result = palmtorch.evaluate(database, torch.nn.AvgPool2d(16), protocol=protocol, device="cpu")
    pairing = result.comparisons.pairing
    matrix = torch.cat([tile for _, tile in result.comparisons.tiles()])
    probes, gallery = np.meshgrid(pairing.probes, pairing.gallery, indexing="ij")
    counted = gallery > probes if protocol == "all-pairs" else np.ones_like(probes, dtype=bool)
    first, second = (torch.as_tensor(database.labels[side[counted]]) for side in (probes, gallery))
    distances = matrix[counted]

    rows = [slice(n, min(n + 5, len(matrix))) for n in range(0, len(matrix), 5)]
    monkeypatch.setattr(result.comparisons, "tiles", lambda: ((it, matrix[it]) for it in rows))
    found = result.findings

    whole = Bootstrap(result.per_comparison, draw_palms(torch.cat([first, second])))
    whole.add(first, second, distances)
    whole.count_impostors(first, second)
    assert found.intervals["eer"] == pytest.approx(whole.intervals()["eer"])
    assert found.intervals["eer"].low < result.eer < found.intervals["eer"].high
    assert found.intervals["rank1"].low <= result.rank1 <= found.intervals["rank1"].high
    per_palm = found.per_palm_intervals["eer"]
    assert per_palm.low <= result.per_palm.eer <= per_palm.high
    assert found.worst["genuine"][0].distance == distances[first == second].max()
    assert found.worst["impostor"][0].distance == distances[first != second].min()
