"""The sections of a report that say what was measured, on what, and how to repeat it."""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version

import cv2
import torch

from palmtorch.evaluation.results import Failure, Result
from palmtorch.evaluation.stopwatch import STAGES
from palmtorch.metrics.scorefiles.scored import ScoreFile
from palmtorch.notes import counted
from palmtorch.report.document import Cell, Rate, Section, Table
from palmtorch.version import __version__

_LIBRARIES = ("torch", "numpy", "numba", "pillow", "pywavelets", "scikit-learn", "matplotlib")
_LONG_TABLE = 12


def environment(device: str) -> dict[str, str]:
    """The versions and the hardware that figures can depend on."""
    vectors = torch.backends.cpu.get_cpu_capability()
    processor = f"{platform.machine()} ({vectors}), {counted(torch.get_num_threads(), 'thread')}"
    return {
        "palmtorch": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
        "opencv": cv2.__version__,
        "system": platform.system(),
        "processor": processor,
        **({"gpu": torch.cuda.get_device_name()} if device == "cuda" else {}),
        "written": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    }


def data_section(named: Mapping[str, Result | ScoreFile]) -> Section:
    """A fact that all the methods share stands once. Any other is given with its methods."""
    owners: dict[tuple[str, str], list[str]] = {}
    for name, result in named.items():
        for fact in _facts(result):
            owners.setdefault(fact, []).append(name)
    facts = [
        (label, text if len(names) == len(named) else f"{text} ({', '.join(names)})")
        for (label, text), names in owners.items()
    ]
    notes = list(dict.fromkeys(note for result in named.values() for note in result.notes))
    labels = Counter(label for label, _ in owners)
    databases = {
        it.provenance.folder or it.provenance.database
        for it in named.values()
        if isinstance(it, Result)
    }
    if max(len(databases), labels["Protocol"], labels["Pairs"]) > 1:
        notes.insert(0, "The methods were not run on the same pairs, so compare them with care.")
    return Section("Data", facts=facts, notes=notes)


def _facts(result: Result | ScoreFile) -> list[tuple[str, str]]:
    pairs = "Pairs", f"{result.genuine_pairs:,} genuine and {result.impostor_pairs:,} impostor"
    if isinstance(result, ScoreFile):
        files = " and ".join(file.name for file in result.files)
        return [("Scores", f"{files}: {result.form}; each score is a {result.kind}"), pairs]
    labels = "Database", "Layout", "Input", "Protocol"
    return [*zip(labels, result.provenance[:4], strict=True), pairs]


def failures_section(failures: Sequence[Failure], *others: Table) -> Section:
    if not failures:
        return Section("Failures to acquire", "None: every image gave a usable ROI.")
    reasons = Counter(str(failure.reason) for failure in failures).most_common()
    images = [[image, str(reason)] for image, reason in failures]
    tables = [
        *others,
        Table("By reason", ["Reason", "Images"], reasons),
        Table("By image", ["Image", "Reason"], images, "", "failures", len(images) > _LONG_TABLE),
    ]
    text = f"{counted(len(failures), 'image')} gave no usable ROI. Such an image is in no pair."
    return Section("Failures to acquire", text, tables=tables)


def rejections_table(named: Mapping[str, Result], fmrs: Sequence[str]) -> Table:
    return Table(
        "Rejections, with the failures counted in",
        ["Method", "FTA", *(f"FRR at FMR {fmr}" for fmr in fmrs)],
        [
            [name, Rate(it.fta), *(Rate(it.frr_at_fmr[fmr]) for fmr in fmrs)]
            for name, it in named.items()
        ],
        "FTA is the share of probes not acquired. FRR = FTA + FNMR × (1 − FTA), per comparison.",
        "rejections",
    )


def repeat_section(versions: Mapping[str, str], command: str | None, *tables: Table) -> Section:
    libraries = ", ".join(f"{name} {versions[name]}" for name in (*_LIBRARIES, "opencv"))
    hardware = (versions[part] for part in ("system", "processor", "gpu") if part in versions)
    facts = [
        ("Software", f"palmtorch {versions['palmtorch']} on Python {versions['python']}"),
        ("Libraries", libraries),
        ("Computer", ", ".join(hardware)),
        ("Written", versions["written"]),
    ]
    filled = [table for table in tables if table.rows]
    return Section("Repeating this run", facts=facts, tables=filled, command=command)


def settings_table(settings: Mapping[str, Mapping[str, object]]) -> Table:
    rows = [
        [name, ", ".join(f"{key}={value}" for key, value in given.items()) or "none"]
        for name, given in settings.items()
    ]
    return Table("Settings", ["Method", "Settings"], rows, name="settings")


def seconds_table(named: Mapping[str, Result]) -> Table:
    rows: list[list[Cell]] = [
        [name, it.device, *(round(it.seconds[stage], 2) for stage in STAGES)]
        for name, it in named.items()
    ]
    caption = "Wall-clock. Encoding includes fitting, and methods run together share one reading."
    return Table("Seconds by stage", ["Method", "Device", *STAGES], rows, caption, "seconds")
