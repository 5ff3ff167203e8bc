"""Reading a whole database for enrolment, with a reason for everything that is left out."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import groupby

import torch

from palmtorch.data.database import Database, Sample
from palmtorch.data.images import name_of, read_image
from palmtorch.errors import InputError, NoPalmError
from palmtorch.gallery.enrolment import MAX_SAMPLES, Candidate, check_samples
from palmtorch.gallery.ids import clean_id
from palmtorch.progress import track
from palmtorch.roi import Capture, InputKind, extract, refusals, stack_rois


@dataclass
class ImportReport:
    """What became of a database.

    Attributes:
        enrolled: The IDs that were added.
        refused: Why each other palm was not.
        skipped: Why each unused image was left out, by its name.
        notes: What the database itself ignored.
    """

    enrolled: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_candidates(
    database: Database, samples: int | None, input: InputKind, recipe: str
) -> tuple[list[Candidate], ImportReport]:
    """Each palm's first `samples` usable ROIs, under the palm's name."""
    most = MAX_SAMPLES if samples is None else check_samples(samples)
    palms = [list(run) for _, run in groupby(database.samples, lambda sample: sample.palm)]

    def cut(sample: Sample) -> Capture | str:
        try:
            capture = extract(read_image(sample.image), input, recipe)
            return replace(capture, hand=None)  # Its outline would take more memory than its ROI.
        except InputError as error:
            return str(error).removeprefix(f"{name_of(sample.image)}: ")
        except NoPalmError as error:
            return str(error.reason)

    def read(palm: list[Sample]) -> tuple[dict[Sample, Capture], dict[str, str]]:
        usable: dict[Sample, Capture] = {}
        skipped: dict[str, str] = {}
        while palm and (wanted := most - len(usable)):
            outcomes, palm = {sample: cut(sample) for sample in palm[:wanted]}, palm[wanted:]
            skipped |= {s.name: why for s, why in outcomes.items() if isinstance(why, str)}
            rois = {s: roi for s, roi in outcomes.items() if not isinstance(roi, str)}
            reasons = refusals(stack_rois(rois.values())) if rois else []
            for (sample, roi), reason in zip(rois.items(), reasons, strict=True):
                if reason:
                    skipped[sample.name] = str(reason)
                else:
                    usable[sample] = roi
        return usable, skipped | {sample.name: f"beyond the first {most}" for sample in palm}

    report = ImportReport(notes=list(database.notes))
    candidates: dict[str, Candidate] = {}
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        outcomes = track(pool.map(read, palms), "Reading", len(palms))
        for name, (usable, skipped) in zip(database.palms, outcomes, strict=True):
            report.skipped |= skipped
            try:
                if (id := clean_id(name)) in candidates:
                    raise InputError(f"Another palm's name also comes to the ID '{id}'.")
                if not usable:
                    raise InputError(f"No image of '{id}' is usable.")
            except InputError as error:
                report.refused[name] = str(error)
                continue
            candidates[id] = Candidate(id, {sample.name: it for sample, it in usable.items()})
    return list(candidates.values()), report
