"""The results of an evaluation, for people."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from palmtorch.cli.console import print_table, say
from palmtorch.notes import percent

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


def print_results(experiment: Experiment, results: Sequence[Result]) -> None:
    from palmtorch.metrics.summary import named_results

    named = named_results(results).items()
    print_setting(experiment, results)
    say()
    scored = [(name, "per comparison", it.per_comparison) for name, it in named]
    scored += [(name, "per palm", it.per_palm) for name, it in named]
    print_table(
        ["Method", "Scored", "EER", *(f"FNMR at {fmr}" for fmr in _FMRS)],
        (
            [name, unit, percent(rates.eer), *(percent(rates.fnmr_at_fmr[fmr]) for fmr in _FMRS)]
            for name, unit, rates in scored
        ),
    )
    say()
    print_table(
        ["Method", "Rank-1", "FNIR at FPIR 1e-2", "Strangers"],
        (
            [name, percent(it.rank1), percent(it.fnir_at_fpir["1e-2"]), it.strangers]
            for name, it in ((name, result.searches) for name, result in named)
        ),
    )
    say()
    print_table(
        [f"Seconds on {results[0].device}", *results[0].seconds],
        ([name, *(f"{time:.2f}" for time in it.seconds.values())] for name, it in named),
    )
    if fta := results[0].fta:
        say(f"\n{percent(fta)} of the probes were not acquired: FRR = FTA + FNMR × (1 − FTA).")
    if any(result.per_palm.fnmr_at_fmr[_FMRS[-1]] is None for result in results):
        say("\nA dash marks a rate that needs more impostor pairs than there are.")
