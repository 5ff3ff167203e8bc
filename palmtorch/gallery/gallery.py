"""Enrolled palms in one encrypted file, and the decisions about them."""

import logging
import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import torch

from palmtorch.data.database import Database, natural_key
from palmtorch.data.images import ROI_SIZE
from palmtorch.data.layouts import Data, select
from palmtorch.defaults import DEFAULT_FMR
from palmtorch.devices import resolve_device
from palmtorch.errors import InputError
from palmtorch.gallery import keys
from palmtorch.gallery.backups import copy_gallery
from palmtorch.gallery.choice import ModelRequest
from palmtorch.gallery.enrolment import Candidate, Enrolment, Mode, Samples, capture_samples
from palmtorch.gallery.errors import UnknownIdError
from palmtorch.gallery.header import Header, Palm, Roster
from palmtorch.gallery.ids import clean_id
from palmtorch.gallery.importing import ImportReport, read_candidates
from palmtorch.gallery.index import StoredReferences
from palmtorch.gallery.listing import Person, Status
from palmtorch.gallery.samples import witnesses
from palmtorch.gallery.store import Store
from palmtorch.gallery.templates import Templates
from palmtorch.methods import Method
from palmtorch.model.calibration import check_fmr
from palmtorch.model.choice import ModelLike
from palmtorch.model.decision import Decision, Identification
from palmtorch.model.model import Model
from palmtorch.roi import Capture, InputKind, Probe, acquire, patterns, refusals

PathLikeText: TypeAlias = str | PathLike[str]

_RECENT_HANDS = 4

_log = logging.getLogger(__name__)


class Gallery(AbstractContextManager["Gallery"]):
    """People's palms by ID. Threads may share one, and it sees other processes' changes at once.

    Args:
        key: The key file; by default `path` with `.key` added.
        method: With `settings`, `model` and `recipe`, it is fixed when the gallery is made, and
            must agree if it is given later. `elastic` by default.
        background: Other palms for a method that learns, so that it is ready from the first person.
        fmr: How often one whole decision may accept a wrong palm.
        create: Whether to make the gallery if there is none.
    """

    def __init__(
        self,
        path: PathLikeText,
        *,
        key: PathLikeText | None = None,
        method: str | Method | None = None,
        settings: Mapping[str, Any] | None = None,
        model: ModelLike | None = None,
        recipe: str | None = None,
        background: Data | None = None,
        fmr: float = DEFAULT_FMR,
        device: str | torch.device = "auto",
        create: bool = True,
    ) -> None:
        self.path, self.key_path = _paths(path, key)
        self.fmr, self.device = check_fmr(fmr), resolve_device(device)
        request = ModelRequest(method, settings, model, self.device)
        if create and not self.path.exists():
            fields, state = request.describe(recipe)
            header = Header(**fields)
            if background is not None:
                _require_learning(header)
            Store.create(self.path, self.key_path, header, state)
        self._recent: deque[Capture] = deque(maxlen=_RECENT_HANDS)
        self._store = Store(self.path, self.key_path)
        self._templates = Templates(self._store, self.device, request.model)
        try:
            with self._store.reading() as header:
                request.check(self.path, header, recipe)
            if background is not None:
                self._adopt_background(background, header)
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def __len__(self) -> int:
        return len(self._header().people)

    def __bool__(self) -> bool:
        return True

    def __contains__(self, id: str) -> bool:
        people = self._header().people
        with suppress(InputError):
            return clean_id(id) in people
        return False

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids())

    def ids(self) -> list[str]:
        return sorted(self._header().people, key=natural_key)

    def people(self) -> list[Person]:
        people = [Person.of(id, palms) for id, palms in self._header().people.items()]
        return sorted(people, key=lambda person: natural_key(person.id))

    @property
    def recipe(self) -> str:
        """How every hand is cut for this gallery."""
        return self._header().recipe

    @property
    def model(self) -> Model:
        """What decides. Raises NotReadyError while a method that learns has too few palms."""
        with self._reading() as header:
            return self._templates.model(header)

    @property
    def status(self) -> Status:
        return Status.of(self._header())

    @property
    def ready(self) -> bool:
        return self._header().needs is None

    def enroll(
        self,
        id: str,
        images: Samples,
        *,
        overwrite: bool = False,
        add_palm: bool = False,
        input: InputKind = "auto",
    ) -> Person:
        """Enrol one palm from one or more images. `add_palm` adds the person's other hand.

        Raises:
            NoPalmError: If an image holds no palm that can be matched.
            EnrolmentError: If the samples differ, or the palm or the ID is enrolled already.
        """
        id = clean_id(id)
        if overwrite and add_palm:
            raise InputError("Either overwrite a person or add their other hand, not both.")
        captures = capture_samples(images, input, self.recipe)
        for capture in captures.values():
            self._remember(capture)
        mode: Mode = "overwrite" if overwrite else "add palm" if add_palm else "new"
        with self._writing() as header:
            if add_palm:
                self._palms(header, id)
            enrolment = Enrolment(self._store, self._templates, header, mode)
            enrolment.run([Candidate(id, captures)])
            if enrolment.refused:
                raise enrolment.refused[id]
        return Person.of(id, header.people[id])

    def verify(
        self,
        id: str,
        image: Probe,
        *,
        fmr: float | None = None,
        input: InputKind = "auto",
        hide_unknown: bool = False,
    ) -> Decision:
        """Whether the image shows one of this person's palms.

        An ID that is not enrolled raises UnknownIdError. With `hide_unknown`, it is rejected
        instead, after the same work as for somebody who is.
        """
        id, capture = clean_id(id), acquire(image, input, self.recipe)
        with self._reading() as header:
            is_hidden = hide_unknown and id not in header.people
            stand_in = dict(islice(header.people.items(), 1))
            claimed = stand_in if is_hidden else {id: self._palms(header, id)}
            decision = self._decide(header, capture, fmr, claimed).as_decision()
        if is_hidden:
            return replace(
                decision, accepted=False, distance=math.inf, vetoed=False, shared_pattern=False
            )
        return decision

    def identify(
        self,
        image: Probe,
        *,
        fmr: float | None = None,
        input: InputKind = "auto",
    ) -> Identification:
        """Whose palm the image shows. It is nobody's unless exactly one person matches."""
        capture = acquire(image, input, self.recipe)
        with self._reading() as header:
            return self._decide(header, capture, fmr)

    def pattern_strength(self, image: Probe) -> float | None:
        """How much of a hand's fine detail enrolled or recent hands show at the same place.

        It is near 0 behind a clean glass, and None unless whole hands lay elsewhere in the frame.
        """
        capture = acquire(image, "auto", self.recipe)
        with self._store.reading() as header:
            enrolled = witnesses(self._store, header.people)
        strengths = (patterns.pattern_strength(capture, it) for it in (enrolled, [*self._recent]))
        return max((it for it in strengths if it is not None), default=None)

    def remove(self, id: str, *more: str) -> None:
        """Erase people's ROIs and templates, and whatever the method has learnt from them."""
        ids = set(map(clean_id, (id, *more)))
        with self._store.writing() as header:
            for name in ids:
                self._store.erase(self._palms(header, name))
                del header.people[name]
            self._templates.forget(header)
        self._recent.clear()

    def import_database(
        self,
        data: Data,
        *,
        samples: int | None = None,
        overwrite: bool = False,
        background: bool = False,
        input: InputKind = "auto",
    ) -> ImportReport:
        """Enrol each palm under its name, from its first `samples` images, in one transaction.

        With `background`, the palms only help a method to learn, and are never recognised.
        """
        if background:
            _require_learning(self._header())
        candidates, report = read_candidates(select(data), samples, input, self.recipe)
        mode: Mode = "background" if background else "overwrite" if overwrite else "new"
        with self._writing() as header:
            if background:
                header.background_source = _source(data)
                while overwrite and header.background:
                    self._store.erase(header.background.popitem()[1])
            enrolment = Enrolment(self._store, self._templates, header, mode)
            enrolment.run(candidates)
        report.refused |= {id: str(error) for id, error in enrolment.refused.items()}
        report.enrolled = [each.id for each in candidates if each.id not in enrolment.refused]
        return report

    def rebuild(
        self,
        method: str | Method | None = None,
        settings: Mapping[str, Any] | None = None,
        model: ModelLike | None = None,
    ) -> None:
        """Make every template again from the stored ROIs, with another method if one is given."""
        request = ModelRequest(method, settings, model, self.device)
        self._templates.own = request.model or self._templates.own
        with self._store.writing() as header:
            header.templates = frozenset()
            if header.refits:
                self._templates.drop_fit(header)
            if request.is_given:
                fields, state = request.describe(header.recipe, header.method)
                vars(header).update(fields)
                self._store.put_state(header, state)
            self._templates.update(header)

    def warm_up(self) -> None:
        """Load everything now, so that the first decision is as quick as the rest."""
        noise = torch.randint(256, (1, ROI_SIZE, ROI_SIZE), generator=torch.Generator()).byte()
        # Moved and covered copies take every path of a method's search.
        rois = torch.cat([noise, noise.roll(24, 1), noise.tril()])
        refusals(rois)
        with self._reading() as header:
            self._templates.warm_up(header, rois)

    def backup(
        self, path: PathLikeText, *, key: PathLikeText | None = None, overwrite: bool = False
    ) -> Path:
        """Write a checked copy, and its key to `key` or beside it. Return where the key is."""
        path, key = _paths(path, key)
        copy_gallery(self._store, path, key, overwrite)
        return key

    @staticmethod
    def restore(
        backup: PathLikeText,
        path: PathLikeText,
        *,
        backup_key: PathLikeText | None = None,
        key: PathLikeText | None = None,
        overwrite: bool = False,
    ) -> None:
        """Check a backup, and make it and its key the gallery at `path`."""
        # Accept a key that others can read: archives and memory sticks lose permissions.
        with closing(Store(*_paths(backup, backup_key), private_key=False)) as store:
            copy_gallery(store, *_paths(path, key), overwrite)
        if keys.is_exposed(store.key_path):
            _log.warning("%s: others have access to this copy of the key", store.key_path)

    def derive_key(self, purpose: str) -> bytes:
        """32 secret bytes for this gallery's key and this purpose, which reveal nothing of it."""
        return keys.derive(self._store.key, f"for {purpose}")

    def _header(self) -> Header:
        with self._store.reading() as header:
            return header

    @contextmanager
    def _writing(self) -> Iterator[Header]:
        with self._store.writing() as header:
            self._templates.update(header)
            yield header

    @contextmanager
    def _reading(self) -> Iterator[Header]:
        while True:
            with self._store.reading() as header:
                if self._templates.is_current(header):
                    yield header
                    return
            with self._writing():
                pass

    def _palms(self, header: Header, id: str) -> tuple[Palm, ...]:
        if id not in header.people:
            raise UnknownIdError(f"{self.path}: nobody is enrolled as '{id}'")
        return header.people[id]

    def _decide(
        self,
        header: Header,
        probe: Capture,
        fmr: float | None,
        among: Roster | None = None,
    ) -> Identification:
        model, index = self._templates.model(header), self._templates.index
        searched = index(model, header.people, "people") if among is None else index(model, among)
        references = StoredReferences(searched, self._store, header.people, [*self._recent])
        self._remember(probe)
        return model.decide(probe, references, self.fmr if fmr is None else fmr)

    def _remember(self, capture: Capture) -> None:
        """The latest hands show the glass as it is now. A hand that is held still counts once."""
        if capture.square and all(patterns.has_moved(capture, it) for it in [*self._recent]):
            self._recent.append(capture)

    def _adopt_background(self, data: Data, header: Header) -> None:
        if header.background_source is None:
            report = self.import_database(data, background=True)
            for name, reason in (report.skipped | report.refused).items():
                _log.warning("Left out of the background: %s: %s", name, reason)
        elif header.background_source != _source(data):
            raise InputError(
                f"{self.path}: its background is {header.background_source}. "
                "Use `palmtorch gallery import --background` to add to it or replace it."
            )


def _paths(path: PathLikeText, key: PathLikeText | None) -> tuple[Path, Path]:
    gallery = Path(path).expanduser().absolute()
    return gallery, keys.key_path(gallery, key)


def _source(data: Data) -> str:
    return data.name if isinstance(data, Database) else str(Path(data).expanduser().resolve())


def _require_learning(header: Header) -> None:
    if not header.refits:
        raise InputError(f"{header.method} is not fitted here, so it has no use for a background.")
