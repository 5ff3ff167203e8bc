"""Evaluations through Python, from decoded images to metrics. Each runs in a process of its own."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from palmtorch import Database, compare, evaluate
from palmtorch.data.protocols import split_database
from palmtorch.methods import METHODS, method_class
from palmtorch.metrics.rates import ErrorRates
from palmtorch.notes import percent
from scripts.limits import arithmetic_seconds
from scripts.measuring import Row, best_seconds, in_a_new_process, peak_bytes
from scripts.workloads import POLYU_PALMS, decoded, paper_setting

HEADLINE_METHODS = ("elastic", "gabor-kfd", "compindex-pca")


def beside_baselines(data: Path | None, device: torch.device, shrink: int) -> Iterator[Row]:
    for method in HEADLINE_METHODS:
        palms, protocol = paper_setting(method)
        job = data, method, palms // shrink, protocol, device
        row = in_a_new_process(_evaluation, *job)
        row.baseline, eer = in_a_new_process(_baseline, *job)
        row.remark += "" if eer is None else f"; baseline {percent(eer)}"
        yield row
    yield in_a_new_process(_metrics_alone, data, POLYU_PALMS // shrink, device)


def other_methods_and_sizes(data: Path | None, device: torch.device, shrink: int) -> Iterator[Row]:
    for method in METHODS:
        sizes = [POLYU_PALMS // 10] + [POLYU_PALMS] * (method not in HEADLINE_METHODS)
        for palms in sizes:
            job = data, method, max(palms // shrink, 2), "cross-session", device
            yield in_a_new_process(_evaluation, *job)
    yield from in_a_new_process(_single_pairs, data, device)


def at_scale(data: Path | None, device: torch.device, shrink: int) -> Iterator[Row]:
    for palms, repeats in ((POLYU_PALMS, 3), (10 * POLYU_PALMS, 1)):
        job = None, "elastic", palms // shrink, "cross-session", device, repeats
        yield in_a_new_process(_evaluation, *job)


def _evaluation(
    data: Path | None,
    method: str,
    palms: int,
    protocol: str,
    device: torch.device,
    repeats: int = 3,
) -> Row:
    database = decoded(data, palms)
    run = partial(evaluate, method=method, protocol=protocol, device=device, progress=False)
    run(database.first_palms(2))  # Loads the kernels.
    seconds = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = run(database)
        seconds = min(seconds, time.perf_counter() - start)
        pairs, eer = result.genuine_pairs + result.impostor_pairs, result.eer
        del result
    kind = "real" if data else "synthetic"
    row = Row(
        "Python", f"evaluate `{method}`, {len(database):,} {kind} ROIs", seconds, peak_bytes()
    )
    row.remark = f"{seconds / pairs * 1e9:,.0f} ns a pair; EER {percent(eer)}"
    if repeats > 1:
        row.limit = arithmetic_seconds(database, method, protocol, device)
    return row


def _sides(database: Database, protocol: str) -> list[np.ndarray]:
    """The gallery's ROIs and palms, then the probes'."""
    split = split_database(database, protocol)
    rois = np.stack([np.asarray(sample.image) for sample in database.samples])
    return [
        part[side] for side in (split.gallery, split.probes) for part in (rois, database.labels)
    ]


def _baseline(
    data: Path | None, method: str, palms: int, protocol: str, device: torch.device
) -> tuple[float, float | None]:
    from scripts import baselines

    gallery, enrolled, probes, probed = _sides(decoded(data, palms), protocol)
    if method == "elastic":
        return baselines.elastic_product_seconds(len(probes), len(gallery), device), None
    start = time.perf_counter()
    distances = baselines.BASELINES[method](gallery, enrolled, probes)
    eer = baselines.equal_error_rate(distances, probed[:, None] == enrolled)
    return time.perf_counter() - start, eer


def _metrics_alone(data: Path | None, palms: int, device: torch.device) -> Row:
    from scripts import baselines

    comparisons = evaluate(decoded(data, palms), device=device, progress=False).comparisons
    distances = torch.cat([tile for _, tile in comparisons.tiles()]).cpu().numpy()
    pairing = comparisons.pairing
    genuine = pairing.labels[pairing.probes, None] == pairing.labels[pairing.gallery]
    sides = [torch.tensor(distances[side], device=device) for side in (genuine, ~genuine)]

    def ours() -> float:
        rates = ErrorRates.of(*sides)
        rates.roc(points=1000), rates.fnmr_at_fmr
        return rates.eer

    start = time.perf_counter()
    theirs = baselines.equal_error_rate(distances, genuine)
    baseline = time.perf_counter() - start
    job = f"metrics alone, {distances.size:,} of `elastic`'s distances"
    remark = f"EER {percent(ours())}; `roc_curve` {percent(theirs)}"
    return Row("Python", job, best_seconds(ours), baseline=baseline, remark=remark)


def _single_pairs(data: Path | None, device: torch.device) -> list[Row]:
    pair = [sample.image for sample in decoded(data, 1).samples[:2]]
    jobs = {
        method: partial(compare, *pair, method=method, device=device)
        for method in METHODS
        if not method_class(method).learns
    }
    return [
        Row("Python", f"compare `{method}`, two ROIs", best_seconds(job, 30))
        for method, job in jobs.items()
    ]
