"""The results of an evaluation, for people."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from palmtorch.cli.console import print_table, say
from palmtorch.percent import percent

if TYPE_CHECKING:
    from palmtorch.evaluation.experiment import Experiment
    from palmtorch.evaluation.results import Metrics, Result

_FMRS = ("1e-4", "1e-6")


def print_setting(experiment: Experiment, results: Sequence[Result]) -> None:
    """What was found, what was scored, and everything that was left out."""
    database, first = experiment.database, results[0]
    say(f"Database  {database.name}")
    say(f"Layout    {database.summary()}")
    say(f"Input     {experiment.input}; {len(experiment.failures):,} not acquired")
    say(f"Protocol  {first.protocol}: {pair_counts(first)}")
    for note in dict.fromkeys(note for result in results for note in result.notes):
        say(f"Note      {note}")


def pair_counts(metrics: Metrics) -> str:
    return f"{metrics.genuine_pairs:,} genuine and {metrics.impostor_pairs:,} impostor pairs"


def print_metrics(named: Sequence[tuple[str, Metrics]]) -> None:
    say()
    print_table(
        ["Method", "Scored", "EER", *(f"FNMR at {fmr}" for fmr in _FMRS)],
        (
            [name, unit, percent(rates.eer), *(percent(rates.fnmr_at_fmr[fmr]) for fmr in _FMRS)]
            for unit, side in (("per comparison", "per_comparison"), ("per palm", "per_palm"))
            for name, rates in ((name, getattr(metrics, side)) for name, metrics in named)
        ),
    )
    say()
    print_table(
        ["Method", "Rank-1", "FNIR at FPIR 1e-2", "Strangers"],
        (
            [name, percent(it.rank1), percent(it.fnir_at_fpir["1e-2"]), it.open_set_strangers]
            for name, it in named
        ),
    )


def print_results(experiment: Experiment, results: Sequence[Result]) -> None:
    print_setting(experiment, results)
    print_metrics([(result.method, result) for result in results])
    say()
    print_table(
        [f"Seconds on {results[0].device}", *results[0].seconds],
        ([it.method, *(f"{time:.2f}" for time in it.seconds.values())] for it in results),
    )
    if fta := results[0].fta:
        say(f"\n{percent(fta)} of the probes were not acquired: FRR = FTA + FNMR × (1 − FTA).")
    if any(result.per_palm.fnmr_at_fmr[_FMRS[-1]] is None for result in results):
        say("\nA dash marks a rate that needs more impostor pairs than there are.")
