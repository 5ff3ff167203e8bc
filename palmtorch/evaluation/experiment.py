"""A database whose images are read once, for any number of evaluations."""

from collections import Counter, defaultdict
from contextlib import AbstractContextManager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from palmtorch.data.database import Database
from palmtorch.data.duplicates import identical_pairs
from palmtorch.data.protocols import Split
from palmtorch.digests import digest
from palmtorch.errors import InputError
from palmtorch.evaluation.checkpoints import Checkpoints
from palmtorch.evaluation.comparisons import Comparisons
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.evaluation.matching import tally_all
from palmtorch.evaluation.reading import RoiReader
from palmtorch.evaluation.results import Failure, Provenance, Result
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.evaluation.training import check_unseen
from palmtorch.methods import Method
from palmtorch.metrics.pairing import Pairing
from palmtorch.model.choice import as_model
from palmtorch.model.model import Model
from palmtorch.notes import counted, note_on
from palmtorch.roi import InputKind, recorded_recipe, resolve_recipe


class Experiment(AbstractContextManager["Experiment"]):
    """Use it in a `with` block, so that an error stops the reading and success clears the tiles."""

    def __init__(
        self,
        database: Database,
        group: ProcessGroup,
        input: InputKind = "auto",
        recipe: str | None = None,
        resume_folder: str | PathLike[str] | None = None,
    ) -> None:
        self.database, self.group = database, group
        recipe = resolve_recipe(recipe or recorded_recipe([database.samples[0].image]))
        self.reader = RoiReader(database.samples, input, recipe, group)
        self._resume_folder = None if resume_folder is None else Path(resume_folder)
        self._checkpoints: list[Checkpoints] = []

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.reader.close()
        for checkpoints in [] if error else self._checkpoints:
            checkpoints.discard()

    def check(self, system: Model | Method, split: Split) -> None:
        """Raise now what `evaluate` would raise after reading the images."""
        if isinstance(system, Model):
            system.with_recipe(self.reader.recipe)
        elif system.needs_fit:
            if not len(split.fit):
                raise InputError(
                    f"{system.name} learns from palms, and {split.protocol} sets none aside for "
                    "that. Choose another protocol, or a method that learns nothing."
                )
            system.check_fit(len(split.fit), len(np.unique(self.database.labels[split.fit])))

    def evaluate(self, system: Model | Method, split: Split, veto: bool | None = None) -> Result:
        """Score every pair: with a model as it is, or with a method, fitted first if it needs it.

        A method is measured alone and a model with its veto, unless `veto` says otherwise.
        """
        self.check(system, split)
        reader, watch = self.reader, Stopwatch(self.group.device)
        unfitted = system if isinstance(system, Method) and system.needs_fit else None
        reader.start(*([split.fit] if unfitted else []), split.gallery, split.probes)
        fitted = self._fit(unfitted, split, watch) if unfitted else {}
        if veto is None:
            veto = isinstance(system, Model) and system.veto
        model = replace(as_model(system, reader.recipe), veto=veto)
        is_trained = model.method.learns and not unfitted
        notes = [check_unseen(model, reader, split)] if is_trained else []

        comparisons = self._comparisons(model, split, fitted, watch)
        checkpoints = None
        if self._resume_folder:
            self._checkpoints.append(checkpoints := Checkpoints(self._resume_folder, comparisons))
        tally, resuming = tally_all(comparisons, self.group, watch, checkpoints)
        with watch.stage("metrics"):
            per_comparison, searches = tally.rates()
            per_comparison.to_json()  # Sorts now, so that the time is counted here.
            notes = [*self.notes(split), *resuming, *notes]
        remarks = (
            [model.file.name if model.file else "as fitted"] if model.file or is_trained else []
        )
        remarks += ["with veto"] if model.veto else []
        return Result(
            name=model.method.name + (f" ({', '.join(remarks)})" if remarks else ""),
            method=model.method.name,
            per_comparison=per_comparison,
            searches=searches,
            notes=notes,
            protocol=split.protocol,
            device=self.group.device.type,
            settings=model.method.settings.model_dump(mode="json"),
            provenance=self._provenance(split, comparisons.pairing),
            calibration=model.calibration,
            failures=self.failures,
            fta=1 - len(comparisons.pairing.probes) / len(split.probes),
            seconds=watch.seconds | {key: reader.watch.seconds[key] for key in ("read", "roi")},
            _comparisons=comparisons,
        )

    def _fit(self, method: Method, split: Split, watch: Stopwatch) -> dict[bytes, Tensor]:
        """The templates that the fit gives, under the samples that they are of."""
        training = self.reader.read(split.fit)
        with watch.stage("encode"):
            palms = torch.as_tensor(self.database.labels[training.samples], device=method.device)
            templates = method.fit(training.rois, palms)
        return {} if templates is None else {split.fit.tobytes(): templates.detach()}

    def _comparisons(
        self, model: Model, split: Split, templates: dict[bytes, Tensor], watch: Stopwatch
    ) -> Comparisons:
        sides = split.gallery, split.probes
        for samples in sides:
            if samples.tobytes() not in templates:
                rois = self.reader.read(samples).rois
                with watch.stage("encode"):
                    templates[samples.tobytes()] = model.encode(rois)
        gallery, probes = (self.reader.read(samples) for samples in sides)
        labels, group = self.database.labels, self.group
        pairing = Pairing(
            labels, gallery.samples, probes.samples, split.each_pair_once, group.device
        )
        if not pairing.genuine_pairs or len(pairing.palms) < 2:
            raise InputError(
                f"{self.database.name}: too few images are usable to enrol two palms and give one "
                f"a probe. {'. '.join(self._failure_notes())}".strip()
            )
        if group.size > 1:
            asked = model.method.name, model.method.settings.model_dump_json(), model.veto
            arrays = labels, gallery.samples, gallery.pixels, probes.samples, probes.pixels
            if len(set(group.gather(digest([*asked, split.protocol], *arrays)))) > 1:
                raise InputError(
                    "The processes of this run were given different images or settings."
                )
        with watch.stage("match"):
            shared = [group.from_first(templates[it.tobytes()].to(group.device)) for it in sides]
            return Comparisons(model, pairing, self.reader, *shared)

    @property
    def input(self) -> str:
        taken_for = {"roi": "cut ROIs", "hand": f"whole hands (recipe {self.reader.recipe})"}
        kinds = Counter(self.reader.kinds.values())
        return " and ".join(f"{kinds[it]:,} {text}" for it, text in taken_for.items() if kinds[it])

    @property
    def failures(self) -> list[Failure]:
        reasons = sorted(self.reader.failures.items())
        return [Failure(self.database.samples[index].name, why) for index, why in reasons]

    def notes(self, split: Split) -> list[str]:
        return [
            *self.database.notes,
            *split.notes,
            *self._failure_notes(),
            *self._copy_notes(split),
        ]

    def to_json(self) -> dict[str, Any]:
        """What was found and read."""
        database = self.database
        return {
            "database": {
                "name": database.name,
                "layout": database.layout,
                "palms": len(database.palms),
                "sessions": len(database.sessions),
                "images": len(database),
                "ignored": database.ignored,
            },
            "input": {**Counter(self.reader.kinds.values()), "recipe": self.reader.recipe},
        }

    def _provenance(self, split: Split, pairing: Pairing) -> Provenance:
        database = self.database
        sizes = (
            f"{counted(len(pairing.probes), 'probe')} against "
            f"{counted(len(pairing.gallery), 'template')} of {counted(len(pairing.palms), 'palm')}"
        )
        folder = Path(database.name) if isinstance(database.samples[0].image, PathLike) else None
        protocol = f"{split.protocol}: {sizes}"
        return Provenance(database.title, database.summary(), self.input, protocol, folder)

    def _failure_notes(self) -> list[str]:
        by_reason = defaultdict(list)
        for failure in self.failures:
            by_reason[f"not acquired ({failure.reason})"].append(failure.image)
        return [note for fate, names in by_reason.items() for note in note_on(names, "image", fate)]

    def _copy_notes(self, split: Split) -> list[str]:
        gallery, probes = self.reader.read(split.gallery), self.reader.read(split.probes)
        images = [np.zeros((1, 1), np.uint8)] * len(self.database)
        for side in (gallery, probes):
            for index, roi in zip(side.samples.tolist(), side.pixels, strict=True):
                images[index] = roi
        copies = identical_pairs(
            images, replace(split, gallery=gallery.samples, probes=probes.samples)
        )
        pairs = [" = ".join(self.database.samples[index].name for index in it) for it in copies]
        return note_on(pairs, "pair", "of identical images, which flatters the result")
