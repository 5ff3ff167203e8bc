"""Streaming the score of every pair into the files that pyeer and bob read."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydantic_core import to_json

from palmtorch.data.database import Sample
from palmtorch.errors import InputError
from palmtorch.evaluation.results import Result
from palmtorch.metrics.scorefiles import MAX_PAIRS
from palmtorch.tables import as_bytes, csv_cell

FORMATS = ("pyeer", "bob")

_SCORE_BYTES = 22
_BOB_HEADER = b"probe_key,probe_template_id,probe_subject_id,bio_ref_key,bio_ref_subject_id,score\n"


def check_export(
    formats: Collection[str], samples: Sequence[Sample], pairs: Sequence[int], folder: Path
) -> None:
    """Raise now if runs with so many `pairs` cannot be exported into the folder."""
    if unknown := set(formats) - set(FORMATS):
        raise InputError(f"Scores are exported for pyeer or bob, not for '{min(unknown)}'.")
    if formats and max(pairs) > MAX_PAIRS:
        raise InputError(
            f"{max(pairs):,} pairs are past the limit of {MAX_PAIRS:,} for a score file. "
            "Use fewer palms."
        )
    names = np.mean([2 * len(as_bytes(s.name + s.palm)) for s in samples])
    line = {"pyeer": _SCORE_BYTES, "bob": _SCORE_BYTES + 20 + names}
    needed, free = sum(pairs) * sum(line[name] for name in formats), shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{folder}: the scores need about {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB "
            "are free."
        )


def export_scores(result: Result, formats: Collection[str], folder: Path, stem: str) -> None:
    """Write `STEM-genuine.txt` and `STEM-impostor.txt` for pyeer, and `STEM-bob.csv` for bob."""
    pairing, samples = result.comparisons.pairing, result.comparisons.reader.samples
    references = np.array(
        [_cells(samples[i].name, samples[i].palm) for i in pairing.gallery], dtype=object
    )
    with ExitStack() as stack:

        def create(ending: str) -> BinaryIO:
            return stack.enter_context((folder / f"{stem}-{ending}").open("wb"))

        if "pyeer" in formats:
            genuine_file, impostor_file = create("genuine.txt"), create("impostor.txt")
        if "bob" in formats:
            bob_file = create("bob.csv")
            bob_file.write(_BOB_HEADER)
        gallery_palms = pairing.labels[pairing.gallery]
        for probe, columns, distances in _rows(result):
            if "pyeer" in formats:
                genuine = gallery_palms[columns] == pairing.labels[probe]
                genuine_file.write(_lines(distances[genuine]))
                impostor_file.write(_lines(distances[~genuine]))
            if "bob" in formats:  # For bob, a higher score is more alike.
                start = _cells(samples[probe].name, str(probe), samples[probe].palm)
                parts = [start] * (3 * len(distances))
                parts[1::3] = references[columns].tolist()
                parts[2::3] = _lines(-distances).splitlines(keepends=True)
                bob_file.write(b"".join(parts))


def _rows(result: Result) -> Iterator[tuple[int, np.ndarray | slice, np.ndarray]]:
    """Each probe's sample, the gallery's columns that count for it, and its distances to those."""
    pairing = result.comparisons.pairing
    for rows, tile in result.comparisons.tiles():
        for probe, distances in zip(pairing.probes[rows].tolist(), tile.cpu().numpy(), strict=True):
            columns = pairing.gallery > probe if pairing.each_pair_once else slice(None)
            yield probe, columns, distances[columns]


def _cells(*texts: str) -> bytes:
    return as_bytes("".join(f"{csv_cell(text)}," for text in texts))


def _lines(values: np.ndarray) -> bytes:
    """Digits that read back exactly, several times sooner than `repr` gives them."""
    return to_json(values.tolist())[1:-1].replace(b",", b"\n") + b"\n" * bool(len(values))
