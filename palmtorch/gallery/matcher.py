"""The methods of an open gallery, and the templates that they keep in its file."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.gallery import second_opinion, training
from palmtorch.gallery.errors import NotReadyError
from palmtorch.gallery.header import Header, Palm, Roster, palms_of
from palmtorch.gallery.index import Index
from palmtorch.gallery.store import ROIS, Store
from palmtorch.methods import METHODS, Method, create_method, method_class
from palmtorch.methods.model import Model
from palmtorch.progress import track

_PALMS_PER_BATCH = 256


def describe(model: Model, header: Header) -> Mapping[str, Tensor]:
    """Record the user's choice in the header, and return the state to store with it."""
    method = model.method
    if method.name in METHODS and type(method) is not method_class(method.name):
        raise InputError(f"A method of your own needs a name of its own, not {method.name}.")
    is_shipped = method.name in METHODS and model == Model.shipped(method)
    if not (is_shipped and method.learns):
        model.require_calibration()
    header.method, header.has_model = method.name, not is_shipped
    header.settings = method.settings.model_dump(mode="json", exclude_unset=is_shipped)
    header.calibration = None if is_shipped else model.calibration
    header.fingerprint, header.made_by = None, ("", "")
    return {} if is_shipped else method.state()


def refits(header: Header) -> bool:
    return not header.has_model and method_class(header.method).learns


def needs(header: Header) -> str | None:
    """Why the gallery cannot decide anything yet, or None if it can."""
    if not refits(header):
        return None
    return training.shortfall(header.method, [palm.samples for _, palm in header.palms()])


class Matcher:
    """Every call is made inside a transaction of the store, with that transaction's header."""

    def __init__(self, store: Store, device: torch.device, own: Model | None) -> None:
        """`own` is the user's model, which is all that can make a method of their own."""
        self._store, self._device, self._own = store, device, own
        self._model: tuple[tuple[Any, ...], Model] | None = None
        self._indexes: dict[str, tuple[str, Index]] = {}
        self._current: Header | None = None

    @cached_property
    def checker(self) -> Model:
        """What enrolment's own checks use, whatever the gallery's method is."""
        return Model.shipped(create_method("elastic", self._device))

    def is_current(self, header: Header) -> bool:
        """Whether this release would make the templates that are stored."""
        if header is not self._current and header.made_by == self._makers(header):
            self._current = header
        return header is self._current

    def model(self, header: Header) -> Model:
        if header.fingerprint is None:
            raise NotReadyError(f"{self._store.path}: {needs(header)}")
        identity = header.fingerprint, header.calibration
        if self._model is None or self._model[0] != identity:
            self._model = identity, self._load(header)
        return self._model[1]

    def people(self, header: Header) -> Index:
        """Everybody, for the gallery's method."""
        return self._index("people", self.model(header), str(header.fingerprint), header.people)

    def checked(self, header: Header) -> tuple[Index, Index]:
        """The people and the background, for the checker."""
        kind = header.made_by[1]
        role = "people" if kind == header.fingerprint else "checked people"
        people = self._index(role, self.checker, kind, header.people)
        return people, self._index("background", self.checker, kind, header.background)

    def vetoes(self, header: Header, id: str, roi: Tensor, fmr: float) -> bool:
        """Whether the checker would overrule a match of a (1, 128, 128) ROI with this person."""
        palms = header.people.get(id)
        if not palms or not second_opinion.needs_second_opinion(self.model(header).method):
            return False
        templates = torch.cat([self._store.get(id, palm, header.made_by[1]) for palm in palms])
        return second_opinion.vetoes(self.checker, templates, roi, fmr)

    def rebuild(self, header: Header, own: Model | None = None) -> None:
        """Make every template again from its ROIs."""
        self._own = own or self._own
        header.made_by = self._makers(header)
        if not refits(header):
            header.fingerprint = self._load(header).require_calibration().fingerprint
        self._store.erase_templates()
        self._encode(self.checker.method, header.palms())
        self.update(header, palms_of(header.people))

    def update(self, header: Header, added: Iterable[tuple[str, Palm]] = ()) -> None:
        """Bring the method up to date with a changed roster."""
        if refits(header):
            self._refit(header)
        elif (palms := list(added)) and header.fingerprint != header.made_by[1]:
            self._encode(self.model(header).method, palms)

    def forget(self, header: Header) -> None:
        """Like `update` after a removal, which goes ahead even if the new fit cannot."""
        try:
            self.update(header)
        except InputError:  # The old fit is erased, and the next decision tries again.
            header.made_by = "", header.made_by[1]

    def warm_up(self, header: Header, rois: Tensor) -> None:
        """Search once for a (1, 128, 128) ROI, and load the kernels that a larger gallery needs."""
        searches = [(self.checker.method, self.checked(header)[0])]
        if header.fingerprint:
            searches.append((self.model(header).method, self.people(header)))
        for method, index in searches:
            probe = method.encode(rois)
            index.distances(probe)
            for count in (1, _PALMS_PER_BATCH):
                method.distances(probe, method.prepare(torch.cat([probe] * count)))

    def _refit(self, header: Header) -> None:
        self._store.erase_templates(but=header.made_by[1])
        self._store.put_state(header, {})
        header.fingerprint = header.calibration = self._model = None
        self._indexes.pop("people", None)
        if needs(header):
            return
        palms = header.palms()
        sizes = [palm.samples for _, palm in palms]
        model, templates = training.train(self._unfitted(header), self._rois(palms), sizes)
        header.calibration = model.require_calibration()
        header.fingerprint = header.calibration.fingerprint
        self._store.put_state(header, model.method.state())
        people = list(palms_of(header.people))
        self._put(people, header.fingerprint, templates[: sum(sizes[: len(people)])])
        self._model = (header.fingerprint, header.calibration), model

    def _makers(self, header: Header) -> tuple[str, str]:
        if header.method in METHODS:
            return self._unfitted(header).fingerprint, self.checker.method.fingerprint
        return "own", self.checker.method.fingerprint

    def _unfitted(self, header: Header) -> Method:
        return create_method(header.method, self._device, **header.settings)

    def _load(self, header: Header) -> Model:
        if header.method in METHODS:
            method = self._unfitted(header)
            method.load_state(self._store.get_state(header))
        elif self._own:
            method = self._own.method
        else:
            raise InputError(f"{self._store.path}: open it with its model of {header.method}")
        try:
            return Model(method, header.calibration or Model.shipped(method).require_calibration())
        except InputError:
            raise InputError(
                f"{self._store.path}: its thresholds are not for this release's {header.method}. "
                "Calibrate again and rebuild it with that model, or rebuild it with elastic."
            ) from None

    def _index(self, role: str, model: Model, kind: str, roster: Roster) -> Index:
        if role not in self._indexes or self._indexes[role][0] != kind:
            self._indexes[role] = kind, Index(model.method)
        index = self._indexes[role][1]
        index.follow(roster, partial(self._store.get, kind=kind))
        return index

    def _encode(self, method: Method, palms: list[tuple[str, Palm]]) -> None:
        kind = method.fingerprint
        for start in track(range(0, len(palms), _PALMS_PER_BATCH), "Making templates"):
            batch = palms[start : start + _PALMS_PER_BATCH]
            self._put(batch, kind, method.encode(self._rois(batch)))

    def _rois(self, palms: list[tuple[str, Palm]]) -> Tensor:
        return torch.cat([self._store.get(id, palm, ROIS) for id, palm in palms])

    def _put(self, palms: list[tuple[str, Palm]], kind: str, templates: Tensor) -> None:
        parts = templates.cpu().split([palm.samples for _, palm in palms])
        for (id, palm), part in zip(palms, parts, strict=True):
            self._store.put(id, palm, kind, part)
