"""A database under a protocol, on which any number of methods can be run."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from palmtorch.data.database import Database
from palmtorch.data.duplicates import identical_pairs
from palmtorch.data.layouts import open_database
from palmtorch.data.notes import note_on
from palmtorch.data.protocols import Split
from palmtorch.devices import resolve_device
from palmtorch.digests import digest
from palmtorch.errors import InputError, NoPalmError
from palmtorch.evaluation.checkpoints import Checkpoints
from palmtorch.evaluation.comparisons import Comparisons
from palmtorch.evaluation.matching import tally_all
from palmtorch.evaluation.pairing import Pairing
from palmtorch.evaluation.reading import Acquired, Reading, Source
from palmtorch.evaluation.results import Failure, Result
from palmtorch.evaluation.stopwatch import Stopwatch
from palmtorch.evaluation.team import Team
from palmtorch.methods import Method
from palmtorch.roi import InputKind, resolve_recipe

Data = Database | str | PathLike[str]


def select(data: Data, palms: int | None = None, images_per_session: int | None = None) -> Database:
    """Open a database, even out its sessions if asked, then keep its first palms."""
    database = data if isinstance(data, Database) else open_database(data)
    if images_per_session is not None:
        database = database.capped(images_per_session)
    return database if palms is None else database.first_palms(palms)


class Experiment:
    """Reads each image once, in the background, for all the methods that `run` is given.

    Use it in a `with` block, so that an error stops the reading and success clears the kept tiles.
    """

    def __init__(
        self,
        database: Database,
        split: Split,
        *,
        device: str | torch.device | Team = "auto",
        input: InputKind = "auto",
        recipe: str | None = None,
        resume_folder: str | PathLike[str] | None = None,
    ) -> None:
        """With a `Team` for its device, the experiment is shared between processes."""
        self.database, self.split = database, split
        self.team = device if isinstance(device, Team) else Team(resolve_device(device))
        self.device, self.recipe = self.team.device, resolve_recipe(recipe)
        self._source = Source(database, input, self.recipe)
        self._resume_folder = None if resume_folder is None else Path(resume_folder)
        self._pool = ThreadPoolExecutor(self.team.cores, "palmtorch-reader")
        self._checkpoints: list[Checkpoints] = []
        self._readings: dict[bytes, Reading] = {}
        self._reading_watch = Stopwatch(self.device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        for checkpoints in [] if error else self._checkpoints:
            checkpoints.discard()

    def acquired(self, samples: np.ndarray) -> Acquired:
        """The usable ROIs of the split's `fit`, `gallery` or `probes`."""
        acquired = self._reading(samples).finish(self._reading_watch)
        if not len(acquired.samples):
            index, reason = next(iter(acquired.failures.items()))
            name = self.database.samples[index].name
            raise NoPalmError(reason, f"None of {len(samples):,} images is usable. {name}")
        return acquired

    def _reading(self, samples: np.ndarray) -> Reading:
        if (key := samples.tobytes()) not in self._readings:
            self._readings[key] = Reading(self._source, samples, self.device, self._pool)
        return self._readings[key]

    def check(self, method: Method) -> None:
        """Raise now what `run` would raise later."""
        if method.learns and not len(self.split.fit):
            raise InputError(
                f"{method.name} learns from palms, and {self.split.protocol} sets none aside for "
                "that. Choose another protocol, or a method that learns nothing."
            )
        if method.learns:
            palms = np.unique(self.database.labels[self.split.fit])
            method.check_fit(len(self.split.fit), len(palms))

    def run(self, method: Method) -> Result:
        """Fit the method if it learns, and score every pair."""
        self.check(method)
        watch = Stopwatch(self.device)
        return self.score(method, *self._templates(method, watch), watch)

    def _templates(self, method: Method, watch: Stopwatch) -> tuple[Tensor, Tensor]:
        split = self.split
        sets = [split.fit] * method.learns + [split.gallery, split.probes]
        readings = [self._reading(samples) for samples in sets]
        if self.device.type == "cpu":  # Torch's threads stall when readers take their cores.
            for reading in readings:
                reading.wait(self._reading_watch)
        templates: dict[bytes, Tensor] = {}
        if method.learns:
            training = self.acquired(split.fit)
            with watch.stage("encode"):
                palms = torch.as_tensor(self.database.labels[training.samples], device=self.device)
                if (fitted := method.fit(training.rois, palms)) is not None:
                    templates[split.fit.tobytes()] = fitted.detach()
        for samples in (split.gallery, split.probes):
            if samples.tobytes() not in templates:
                rois = self.acquired(samples).rois
                with watch.stage("encode"):
                    templates[samples.tobytes()] = method.encode(rois).detach()
        return templates[split.gallery.tobytes()], templates[split.probes.tobytes()]

    def score(
        self, method: Method, gallery: Tensor, probes: Tensor, watch: Stopwatch | None = None
    ) -> Result:
        """The result for templates of the acquired gallery and probes, in that order."""
        watch = watch or Stopwatch(self.device)
        pairing, failures = self.pairing, self.failures
        self._check_team_agrees(method)
        with watch.stage("match"):
            templates = (self.team.from_first(side.to(self.device)) for side in (gallery, probes))
            comparisons = Comparisons(method, pairing, *templates)
        checkpoints = None
        if self._resume_folder:
            self._checkpoints.append(checkpoints := Checkpoints(self._resume_folder, comparisons))
        tally, notes = tally_all(comparisons, self.team, watch, checkpoints)
        with watch.stage("metrics"):
            result = Result.of(
                tally,
                method=method.name,
                protocol=self.split.protocol,
                device=self.device.type,
                input=self.input,
                settings=method.settings.model_dump(mode="json"),
                failures=failures,
                fta=1 - len(pairing.probes) / len(self.split.probes),
                seconds=watch.seconds,
                notes=self.notes + notes,
                comparisons=comparisons,
                source=self._source,
            )
        watch.seconds.update({key: self._reading_watch.seconds[key] for key in ("read", "roi")})
        return result

    @cached_property
    def pairing(self) -> Pairing:
        split = self.split
        sides = (self.acquired(samples).samples for samples in (split.gallery, split.probes))
        gallery, probes = sides
        pairing = Pairing(self.database.labels, gallery, probes, split.each_pair_once, self.device)
        if not pairing.genuine_pairs or len(pairing.palms) < 2:
            raise InputError(
                f"{self.database.name}: too few images are usable to enrol two palms and give one "
                f"a probe. {'. '.join(self._failure_notes())}".strip()
            )
        return pairing

    def _finished(self) -> list[Acquired]:
        return [reading.finish(self._reading_watch) for reading in self._readings.values()]

    @property
    def kinds(self) -> Counter[str]:
        """How many of the images read were taken for an `roi`, and how many for a `hand`."""
        return sum((acquired.kinds for acquired in self._finished()), Counter())

    @property
    def input(self) -> str:
        taken_for = {"roi": "cut ROIs", "hand": f"whole hands (recipe {self.recipe})"}
        return " and ".join(f"{count:,} {taken_for[kind]}" for kind, count in self.kinds.items())

    @property
    def failures(self) -> list[Failure]:
        reasons = {i: why for done in self._finished() for i, why in done.failures.items()}
        return [Failure(self.database.samples[i].name, reasons[i]) for i in sorted(reasons)]

    @property
    def notes(self) -> list[str]:
        return [*self.database.notes, *self.split.notes, *self._failure_notes(), *self._copy_notes]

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
            "input": {**self.kinds, "recipe": self.recipe},
        }

    def _failure_notes(self) -> list[str]:
        by_reason = defaultdict(list)
        for failure in self.failures:
            by_reason[failure.reason].append(failure.image)
        notes = (
            note_on(names, "image", f"not acquired ({why})") for why, names in by_reason.items()
        )
        return [note for found in notes for note in found]

    @cached_property
    def _copy_notes(self) -> list[str]:
        gallery, probes = self.acquired(self.split.gallery), self.acquired(self.split.probes)
        images = [np.zeros((1, 1), np.uint8)] * len(self.database)
        for side in (gallery, probes):
            for index, roi in zip(side.samples.tolist(), side.pixels, strict=True):
                images[index] = roi
        usable = replace(self.split, gallery=gallery.samples, probes=probes.samples)
        samples = self.database.samples
        pairs = [
            f"{samples[a].name} = {samples[b].name}" for a, b in identical_pairs(images, usable)
        ]
        return note_on(pairs, "pair", "of identical images, which flatters the result")

    def _check_team_agrees(self, method: Method) -> None:
        if self.team.size == 1:
            return
        recipe = method.name, method.settings.model_dump_json(), self.split.protocol
        arrays = [part for done in self._finished() for part in (done.samples, done.pixels)]
        if len(set(self.team.gather(digest(recipe, self.database.labels, *arrays)))) > 1:
            raise InputError("The processes of this run were given different images or settings.")
