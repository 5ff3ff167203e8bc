"""The results of an evaluation, for people."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from palmtorch.cli.console import print_table, say
from palmtorch.percent import percent

if TYPE_CHECKING:
    from palmtorch.evaluation.experiment import Experiment
    from palmtorch.evaluation.results import Result

_FMRS = ("1e-4", "1e-6")


def print_setting(experiment: Experiment, results: Sequence[Result]) -> None:
    """What was found, what was scored, and everything that was left out."""
    database, first = experiment.database, results[0]
    say(f"Database  {database.name}")
    say(f"Layout    {database.summary()}")
    say(f"Input     {experiment.input}; {len(experiment.failures):,} not acquired")
    pairs = f"{first.genuine_pairs:,} genuine and {first.impostor_pairs:,} impostor pairs"
    say(f"Protocol  {first.protocol}: {pairs}")
    for note in dict.fromkeys(note for result in results for note in result.notes):
        say(f"Note      {note}")


def _print_metrics(results: Sequence[Result]) -> None:
    say()
    print_table(
        ["Method", "Scored", "EER", *(f"FNMR at {fmr}" for fmr in _FMRS)],
        (
            [name, unit, percent(rates.eer), *(percent(rates.fnmr_at_fmr[fmr]) for fmr in _FMRS)]
            for unit, side in (("per comparison", "per_comparison"), ("per palm", "per_palm"))
            for name, rates in ((it.method, getattr(it, side)) for it in results)
        ),
    )
    say()
    print_table(
        ["Method", "Rank-1", "FNIR at FPIR 1e-2", "Strangers"],
        (
            [it.method, percent(it.rank1), percent(it.fnir_at_fpir["1e-2"]), it.open_set_strangers]
            for it in results
        ),
    )


def print_results(experiment: Experiment, results: Sequence[Result]) -> None:
    print_setting(experiment, results)
    _print_metrics(results)
    say()
    print_table(
        [f"Seconds on {results[0].device}", *results[0].seconds],
        ([it.method, *(f"{time:.2f}" for time in it.seconds.values())] for it in results),
    )
    if fta := results[0].fta:
        say(f"\n{percent(fta)} of the probes were not acquired: FRR = FTA + FNMR × (1 − FTA).")
    if any(result.per_palm.fnmr_at_fmr[_FMRS[-1]] is None for result in results):
        say("\nA dash marks a rate that needs more impostor pairs than there are.")
