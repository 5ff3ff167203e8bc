"""Streaming every tile into a tally, with the work shared out and resumed."""

from safetensors.torch import load, save

from palmtorch.evaluation.checkpoints import Checkpoints
from palmtorch.evaluation.comparisons import Comparisons
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.metrics.tally import Tally
from palmtorch.progress import track


def tally_all(
    comparisons: Comparisons, group: ProcessGroup, watch: Stopwatch, checkpoints: Checkpoints | None
) -> tuple[Tally, list[str]]:
    """The tally of all pairs, the same in every process, and any notes for the user."""
    tally = Tally(comparisons.pairing)
    kept, done = checkpoints.resume(group) if checkpoints else ([], tally.done.copy())

    # The first process plans for all, since free memory may differ between them.
    plan = group.gather(comparisons.plan(done))[0]
    for rows in track(plan[group.rank :: group.size], "Matching"):
        with watch.stage("match"):
            distances = comparisons.tile(rows)
        with watch.stage("metrics"):
            tally.add(rows, distances)
            if checkpoints:
                checkpoints.keep_if_due(tally)

    with watch.stage("metrics"):
        if checkpoints:
            checkpoints.keep_last(tally)
        for state in kept:
            tally.merge(state)
        if group.size > 1:
            for rank, content in enumerate(group.gather(save(tally.state()))):
                if rank != group.rank:
                    tally.merge(load(content))

    notes = []
    if done.any():
        notes.append(f"Resumed: {done.sum():,} of {len(done):,} probes were done already")
    if checkpoints and checkpoints.problem:
        notes.append(checkpoints.problem)
    return tally, notes
