"""Where an evaluation spends its time: by stage, by operator, and as a trace for Perfetto."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from torch.profiler import profile

from palmtorch import evaluate
from palmtorch.cli.console import print_table, say
from scripts.workloads import decoded, paper_setting

_OPERATORS_SHOWN = 5


def main(
    method: str = "elastic",
    data: Path | None = None,
    palms: int | None = None,
    device: str = "auto",
    trace: Path = Path("trace.json"),
) -> None:
    """Profile one warm run from decoded images to metrics, on synthetic palms by default."""
    paper_palms, protocol = paper_setting(method)
    database = decoded(data, palms or paper_palms)
    evaluate(database, method, protocol=protocol, device=device)
    with profile() as profiler:
        result = evaluate(database, method, protocol=protocol, device=device)
    profiler.export_chrome_trace(str(trace))

    stages: dict[str, Counter[str]] = {stage: Counter() for stage in result.seconds}
    for event in profiler.events() or []:
        if event.name.startswith("stage: "):
            stages[event.name.removeprefix("stage: ")].update(
                _seconds_by_operator(event, result.device)
            )
    say(f"{method} on {database.name} ({database.summary()}), {result.device}")
    print_table(
        ["Stage", "Seconds", "Of which"],
        (
            [stage, f"{result.seconds[stage]:.3f}", ", ".join(_largest(operators))]
            for stage, operators in stages.items()
        ),
    )
    say(f"The trace is in {trace}; ui.perfetto.dev opens it.")


def _seconds_by_operator(stage: Any, device: str) -> Counter[str]:
    seconds: Any = Counter({"outside torch": stage.self_cpu_time_total / 1e6})
    for call in stage.cpu_children:
        microseconds = call.device_time_total if device == "cuda" else call.cpu_time_total
        seconds[call.name.removeprefix("aten::")] += microseconds / 1e6
    return seconds


def _largest(operators: Counter[str]) -> Iterator[str]:
    for name, seconds in operators.most_common(_OPERATORS_SHOWN):
        if seconds >= 0.005:
            yield f"{name} {seconds:.2f}"


if __name__ == "__main__":
    typer.run(main)
