"""Which palms may join a gallery: one hand's samples, of a hand that it does not hold yet."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from os import PathLike, fspath
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from palmtorch.errors import InputError, NoPalmError
from palmtorch.gallery.errors import EnrolmentError, Objection
from palmtorch.gallery.header import Header, Palm, Roster
from palmtorch.gallery.index import Index, PalmTemplates, StoredReferences
from palmtorch.gallery.samples import put_samples, witnesses
from palmtorch.gallery.store import Store
from palmtorch.gallery.templates import Templates
from palmtorch.model.deciding import BEYOND_PATTERNS, objection, survives_cleaning
from palmtorch.notes import listed
from palmtorch.progress import track
from palmtorch.roi import Capture, InputKind, Probe, acquire, patterns, stack_rois

MAX_SAMPLES = 20
MAX_PEOPLE = 100_000

MIXED_SAMPLE_RATE = 1e-4
"""How often a sample of another hand passes for one of the rest."""
FALSE_DUPLICATE_RATE = 1e-4
"""How often a new palm is taken for an enrolled one, however many there are."""

_PALMS_PER_BATCH = 32
_MOST_CHECKED = 8  # Of the nearest people, behind a glass so dirty that many match.

Mode = Literal["new", "overwrite", "add palm", "background"]
Samples: TypeAlias = "Probe | Iterable[Probe] | Mapping[str, Probe]"


class Candidate(NamedTuple):
    """One palm's samples, by what messages call them."""

    id: str
    samples: Mapping[str, Capture]


def check_samples(count: int) -> int:
    if not 1 <= count <= MAX_SAMPLES:
        raise InputError(f"A palm has 1 to {MAX_SAMPLES} samples, not {count:,}.")
    return count


def capture_samples(images: Samples, input: InputKind, recipe: str | None) -> dict[str, Capture]:
    """One image, many, or many by name -> their captures, by what messages call them."""
    if not isinstance(images, Mapping):
        images = {
            fspath(image) if isinstance(image, str | PathLike) else f"sample {number}": image
            for number, image in enumerate(_several(images), 1)
        }
    check_samples(len(images))
    captures = {}
    for name, image in images.items():
        try:
            captures[name] = acquire(image, input, recipe)
        except NoPalmError as error:
            raise NoPalmError(error.reason, name) from None
    return captures


def _several(images: Any) -> Iterable[Probe]:
    if isinstance(images, np.ndarray | Tensor):
        # (3, H, W) could be one colour image, but then its planes are three copies of one sample.
        is_stack = images.ndim == 4 or (images.ndim == 3 and images.shape[2] > 4)
        return images if is_stack else [images]
    return images if isinstance(images, Iterable) and not isinstance(images, str) else [images]


class Enrolment:
    """Adds palms with distinct IDs in one transaction. `refused` holds the others, by ID."""

    def __init__(self, store: Store, templates: Templates, header: Header, mode: Mode) -> None:
        self._store, self._templates, self._header, self._mode = store, templates, header, mode
        self._roster = header.background if mode == "background" else header.people
        self._checker = checker = templates.checker(header.recipe)
        self._people = templates.index(checker, header.people, "people")
        self._background = templates.index(checker, header.background, "background")
        self._newcomers = Index(checker, store)
        self._added: dict[str, Palm] = {}
        self.refused: dict[str, EnrolmentError] = {}

    def run(self, candidates: Sequence[Candidate]) -> None:
        if len(self._roster.keys() | {candidate.id for candidate in candidates}) > MAX_PEOPLE:
            raise InputError(f"A gallery holds at most {MAX_PEOPLE:,} people.")
        for start in track(range(0, len(candidates), _PALMS_PER_BATCH), "Enrolling"):
            self._admit(candidates[start : start + _PALMS_PER_BATCH])
        if self._added or self._mode == "background":
            self._templates.add(self._header, list(self._added.items()))

    def _admit(self, batch: Sequence[Candidate]) -> None:
        checker, header = self._checker, self._header
        templates = checker.encode(stack_rois(it for one in batch for it in one.samples.values()))
        indexes = self._people, self._background, self._newcomers
        found, among = [index.distances(templates) for index in indexes], self._among(templates)
        others = sum(len(index.owners) for index in indexes) + len(templates)
        latest, entries, admitted = Index(checker, self._store), [], torch.zeros(len(among)).bool()

        rows = slice(0, 0)
        for candidate in batch:
            rows = slice(rows.stop, rows.stop + len(candidate.samples))
            own, (people, background, newcomers) = templates[rows], (it[rows] for it in found)
            holders = partial(self._holders, candidate, FALSE_DUPLICATE_RATE / len(own) / others)
            extras = holders(self._background, background, header.background)
            held_by = [
                *holders(self._people, people, header.people),
                *holders(self._newcomers, newcomers, self._roster),
                *holders(latest, among[rows, admitted], self._roster),
                *(extras if self._mode == "background" else []),
            ]
            refusal = self._taken(candidate.id) or self._mixed(candidate, among[rows, rows])
            if refusal := refusal or _duplicate(candidate.id, held_by):
                self.refused[candidate.id] = refusal
                continue
            # A copy in the background would outlive the person's removal.
            for name in extras:
                self._store.erase(header.background.pop(name, ()))
            entries.append(self._add(candidate, own))
            latest.add(entries[-1:])
            admitted[rows] = True
        self._newcomers.add(entries)

    def _holders(
        self,
        candidate: Candidate,
        fmr: float,
        index: Index,
        distances: Tensor,
        roster: Roster,
    ) -> list[str]:
        """Whose palms in the index match, by the (samples, templates) distances, nearest first."""
        nearest, rows = distances.min(0)
        near = (nearest <= self._checker.threshold(fmr)).nonzero().flatten()
        best: dict[str, int] = {}
        for column in near[nearest[near].argsort()].tolist():
            id, palm, _ = index.sample(column)
            is_replaced = (
                self._mode == "overwrite" and id == candidate.id and roster is self._roster
            )
            if palm in roster.get(id, ()) and not is_replaced:
                best.setdefault(id, column)
        samples, references = (
            [*candidate.samples.values()],
            StoredReferences(index, self._store, roster),
        )
        return [
            id
            for id, column in islice(best.items(), _MOST_CHECKED)
            if not objection(
                self._checker,
                samples[rows[column]],
                references,
                column,
                float(nearest[column]),
                fmr,
            )
        ]

    def _taken(self, id: str) -> EnrolmentError | None:
        palms = len(self._roster.get(id, ()))
        allowed = 2 if self._mode == "add palm" else 1
        if self._mode == "overwrite" or palms < allowed:
            return None
        state = "has both hands enrolled" if palms > 1 else "is enrolled already"
        advice = "to overwrite it" if palms > 1 else "to overwrite it, or to add the other palm"
        return EnrolmentError(Objection.ID_TAKEN, f"'{id}' {state}. Ask {advice}.")

    def _mixed(self, candidate: Candidate, distances: Tensor) -> EnrolmentError | None:
        """Samples in two poses need not match directly: a chain of matches links them too."""
        samples = [*candidate.samples.values()]
        if not all(group := _largest_group(distances < BEYOND_PATTERNS)):
            # A dirty glass can hide a link, and can make one.
            others = witnesses(self._store, self._roster)
            cleaned = [patterns.without_known_pattern(it, others, samples) or it for it in samples]
            distances = (
                self._among(self._checker.encode(stack_rois(cleaned)))
                if cleaned != samples
                else distances
            )
            fmr = MIXED_SAMPLE_RATE / max(2 * (len(samples) - 1), 1)
            links = distances <= self._checker.threshold(fmr)
            for a, b in (links & (distances >= BEYOND_PATTERNS)).nonzero().tolist():
                if not group[a] or not group[b]:
                    rest = [it for it in samples if it not in (samples[a], samples[b])]
                    links[a, b] = survives_cleaning(
                        self._checker, fmr, samples[a], samples[b], others, rest
                    )
            group = _largest_group(links)
        odd = [name for name, inside in zip(candidate.samples, group, strict=True) if not inside]
        if not odd:
            return None
        return EnrolmentError(
            Objection.SAMPLES_DIFFER,
            f"The samples for '{candidate.id}' are not all of one palm. Unlike the rest: "
            f"{listed(odd)}. Enrol one hand at a time.",
        )

    def _among(self, templates: Tensor) -> Tensor:
        return self._checker.distances(templates, self._checker.prepare(templates)).cpu()

    def _add(self, candidate: Candidate, templates: Tensor) -> PalmTemplates:
        id, palm = candidate.id, Palm.new(len(templates))
        if self._mode == "overwrite":
            self._store.erase(self._roster.pop(id, ()))
        self._roster[id] = (*self._roster.get(id, ()), palm)
        put_samples(self._store, id, palm, [*candidate.samples.values()])
        templates = self._checker.method.as_references(templates).clone()
        self._store.put(id, palm, self._checker.fingerprint, templates)
        self._added[id] = palm
        return PalmTemplates(id, palm, templates)


def _largest_group(links: Tensor) -> list[bool]:
    """(N, N) links in either direction -> which of the N are in the largest connected group."""
    linked = (links | links.T | torch.eye(len(links)).bool()).float()
    for _ in range(len(links).bit_length()):
        linked = (linked @ linked).clamp_max(1)
    return linked[linked.sum(1).argmax()].bool().tolist()


def _duplicate(id: str, holders: list[str]) -> EnrolmentError | None:
    if not holders:
        return None
    message = f"The palm for '{id}' is already enrolled as '{holders[0]}'."
    return EnrolmentError(Objection.ALREADY_ENROLLED, message, holders[0])
