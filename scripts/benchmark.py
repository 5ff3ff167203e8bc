"""The benchmark table: every method and interface, beside its baseline and the machine's limit."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import torch
import typer

from palmtorch.devices import resolve_device
from scripts import benchmark_commands, benchmark_evaluation
from scripts.benchmark_gallery import gallery_rows
from scripts.benchmark_kiosk import kiosk_rows
from scripts.limits import cells_a_second, flops_a_second
from scripts.measuring import HEADER, Row, in_a_new_process

PARTS: dict[str, Callable[[Path | None, torch.device, int], Iterable[Row]]] = {
    "baselines": benchmark_evaluation.beside_baselines,
    "methods": benchmark_evaluation.other_methods_and_sizes,
    "commands": benchmark_commands.whole_commands,
    "gallery": lambda _, device, shrink: in_a_new_process(gallery_rows, str(device), shrink),
    "kiosk": lambda *_: in_a_new_process(kiosk_rows),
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
