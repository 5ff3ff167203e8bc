"""A set of palm images, each with its palm and its capture session."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from os import PathLike, fspath, path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from palmtorch.data.images import ImageLike, read_grey
from palmtorch.errors import InputError
from palmtorch.notes import counted, listed, note_on, short_names

_NUMBER = re.compile(r"([0-9]+)")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `9` before `10`, and keeps `007` apart from `7`."""
    pieces: list[Any] = _NUMBER.split(name.casefold())
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name


@dataclass(frozen=True, eq=False)
class Sample:
    """One image. `name` is what messages and reports call it."""

    image: ImageLike
    name: str
    palm: str
    session: int | None = None


class Database(Dataset[tuple[Tensor, int]]):
    """Palm images as a torch dataset of `((1, H, W) uint8 image, palm number)`.

    Attributes:
        samples: Ordered by palm, then by session, and otherwise as they were given.
        palms: The palms' names in natural order; a palm's number is its place here.
        labels: (N,) int64, the palm number of each sample.
        sessions: The distinct session numbers in order; empty if there are none.
        notes: What was ignored or dropped, counted and named, for people to read.
        ignored: The name of everything that was ignored or dropped.
    """

    def __init__(
        self,
        samples: Iterable[Sample],
        name: str,
        layout: str,
        notes: Iterable[str] = (),
        ignored: Iterable[str] = (),
    ) -> None:
        samples = list(samples)
        if not samples:
            raise InputError(f"{name}: there are no images")
        undated = [sample.name for sample in samples if sample.session is None]
        if 0 < len(undated) < len(samples):
            raise InputError(f"{name}: some images have a session, but not {listed(undated)}")

        self.name = name
        self.layout = layout
        self.notes = list(notes)
        self.ignored = list(ignored)
        self.palms = sorted({sample.palm for sample in samples}, key=natural_key)
        self.sessions = sorted({s.session for s in samples if s.session is not None})
        numbers = {palm: number for number, palm in enumerate(self.palms)}
        self.samples = sorted(samples, key=lambda s: (numbers[s.palm], s.session or 0))
        self.labels = np.array([numbers[sample.palm] for sample in self.samples], dtype=np.int64)

    @classmethod
    def from_images(
        cls,
        images: Iterable[ImageLike],
        palms: Iterable[object],
        sessions: Iterable[Any] | None = None,
        name: str = "images",
    ) -> Database:
        """A database of the given images, with one palm name (and session number) for each."""
        images, palms = list(images), _as_list(palms)
        numbers = [None] * len(images) if sessions is None else _as_list(sessions)
        for noun, values in (("palm name", palms), ("session", numbers)):
            if len(values) != len(images):
                found = f"{counted(len(images), 'image')} but {counted(len(values), noun)}"
                raise InputError(f"{name}: {found}; give one for each image")
        if wrong := [number for number in numbers if not isinstance(number, int | None)]:
            raise InputError(f"{name}: a session is a whole number, not {wrong[0]!r}")
        names = [
            fspath(image) if isinstance(image, str | PathLike) else f"image {index}"
            for index, image in enumerate(images)
        ]
        samples = map(Sample, images, short_names(names), map(str, palms), numbers)
        return cls(samples, name, "given images")

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return torch.tensor(read_grey(self.samples[index].image))[None], int(self.labels[index])

    def __repr__(self) -> str:
        return f"<Database {self.name}: {self.summary()}>"

    @property
    def title(self) -> str:
        """The name without the folders above it, for what gets passed around."""
        return path.basename(path.abspath(self.name))  # noqa: PTH100, PTH119

    def summary(self) -> str:
        """One line: layout, palms, sessions and images."""
        sessions = counted(len(self.sessions), "session") if self.sessions else "no sessions"
        palms, images = counted(len(self.palms), "palm"), counted(len(self), "image")
        return f"{self.layout}: {palms}, {sessions}, {images}"

    def first_palms(self, count: int) -> Database:
        """Only the first `count` palms."""
        if not 1 <= count <= len(self.palms):
            raise InputError(
                f"{self.name}: cannot keep {counted(count, 'palm')}; "
                f"ask for 1 to {len(self.palms):,}"
            )
        kept = self.samples[: np.searchsorted(self.labels, count)]
        notes = note_on(self.palms[count:], "palm", f"left out after the first {count:,}")
        return self._narrowed(kept, notes)

    def capped(self, images_per_session: int) -> Database:
        """The first so many images of each palm in each session, without palms that have fewer."""
        if images_per_session < 1:
            raise InputError(f"Keep at least 1 image a session, not {images_per_session}")
        kept: list[Sample] = []
        short_palms, surplus = [], []
        for palm, samples in groupby(self.samples, lambda sample: sample.palm):
            sittings = [list(run) for _, run in groupby(samples, lambda sample: sample.session)]
            if len(sittings) < len(self.sessions) or min(map(len, sittings)) < images_per_session:
                short_palms.append(palm)
                continue
            for sitting in sittings:
                kept += sitting[:images_per_session]
                surplus += [sample.name for sample in sitting[images_per_session:]]

        quota = counted(images_per_session, "image") + (" a session" if self.sessions else "")
        if not kept:
            raise InputError(f"{self.name}: no palm has {quota}")
        notes = note_on(short_palms, "palm", f"dropped for having fewer than {quota}")
        notes += note_on(surplus, "image", f"left out beyond the first {quota}")
        return self._narrowed(kept, notes)

    def _narrowed(self, kept: Sequence[Sample], notes: list[str]) -> Database:
        keep = set(kept)
        dropped = [sample.name for sample in self.samples if sample not in keep]
        return Database(kept, self.name, self.layout, self.notes + notes, self.ignored + dropped)


def _as_list(values: Iterable[Any]) -> list[Any]:
    """Plain Python values, so that `tensor(7)` names palm `7`."""
    return [value.item() if hasattr(value, "item") else value for value in values]
