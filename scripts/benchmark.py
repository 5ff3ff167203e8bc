"""The benchmark table: every method and interface, beside its baseline and the machine's limit."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import torch
import typer

from palmtorch.devices import resolve_device
from scripts import benchmark_commands, benchmark_evaluation
from scripts.limits import cells_a_second, flops_a_second
from scripts.measuring import HEADER, Row, in_a_new_process


def _gallery(_: Path | None, device: torch.device, shrink: int) -> Iterator[Row]:
    from palmtorch.gallery.training import FEWEST_PALMS
    from scripts.benchmark_gallery import FULL, Sizes, gallery_timings

    sizes = Sizes(*(max(size // shrink, FEWEST_PALMS + step) for step, size in enumerate(FULL)))
    yield from (Row(*timing) for timing in in_a_new_process(gallery_timings, sizes, str(device)))


def _kiosk(*_: object) -> Iterator[Row]:
    from scripts.benchmark_kiosk import timings

    yield from (Row(*timing) for timing in in_a_new_process(timings))


PARTS: dict[str, Callable[[Path | None, torch.device, int], Iterator[Row]]] = {
    "baselines": benchmark_evaluation.beside_baselines,
    "methods": benchmark_evaluation.other_methods_and_sizes,
    "commands": benchmark_commands.whole_commands,
    "gallery": _gallery,
    "kiosk": _kiosk,
    "scale": benchmark_evaluation.at_scale,
}


def main(
    data: Annotated[
        Path | None, typer.Option(help="Tongji's ROIs. Without them, palms are synthetic.")
    ] = None,
    device: str = "auto",
    part: Annotated[
        list[str] | None, typer.Option(help=f"Repeatable: {', '.join(PARTS)}. By default, all.")
    ] = None,
    shrink: Annotated[int, typer.Option(min=1, help="Divide every size by this.")] = 1,
) -> None:
    """Print the table in Markdown, a row as it is measured."""
    if unknown := set(part or []) - PARTS.keys():
        raise typer.BadParameter(f"There is no part {', '.join(unknown)}.")
    chosen = resolve_device(device)
    print(
        f"torch {torch.__version__} on {chosen}, {torch.get_num_threads()} threads. Peak rates: "
        f"{flops_a_second(chosen) / 1e9:,.0f} GFLOP/s in float32, and "
        f"{cells_a_second(chosen) / 1e9:,.0f} billion cells of four bits a second.\n"
    )
    _print_row(HEADER)
    _print_row(["---"] * len(HEADER))
    for name in part or PARTS:
        for row in PARTS[name](data, chosen, shrink):
            _print_row(row.cells())


def _print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
