"""The model of an open gallery, and the templates that it keeps in the file by fingerprint."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial

import torch
from torch import Tensor

from palmtorch.errors import InputError
from palmtorch.gallery import training
from palmtorch.gallery.errors import NotReadyError
from palmtorch.gallery.header import Header, Palm, Roster
from palmtorch.gallery.index import Index
from palmtorch.gallery.store import ROIS, Store
from palmtorch.methods import create_method
from palmtorch.model.files import ModelSpec
from palmtorch.model.model import Model
from palmtorch.progress import track

_PALMS_PER_BATCH = 256


class Templates:
    """Every call is made inside a transaction of the store, with that transaction's header."""

    def __init__(self, store: Store, device: torch.device, own: Model | None) -> None:
        """`own` is the user's model, which is all that can make a method of their own."""
        self.own = own
        self._store, self._device = store, device
        self._model: tuple[object, Model] | None = None
        self._indexes: dict[tuple[str, str], Index] = {}
        self.checker = cache(partial(Model.default, device=device))

    def model(self, header: Header) -> Model:
        """What decides. Raises NotReadyError while it waits for palms to be fitted on."""
        if needs := header.needs:
            raise NotReadyError(f"{self._store.path}: {needs}")
        if self._model is None or self._model[0] != header.model_key:
            self._model = header.model_key, self._load(header)
        return self._model[1]

    def is_current(self, header: Header) -> bool:
        """Whether the stored fit and templates are those that this release would make."""
        return not self._awaits_fit(header) and header.templates == self._models(header).keys()

    def update(self, header: Header) -> None:
        """Make whatever fit and templates are missing or out of date, from the stored ROIs."""
        if self._awaits_fit(header):
            self._fit(header)
        models = self._models(header)
        self._keep_only(header, header.templates & models.keys())
        for fingerprint in models.keys() - header.templates:
            self._encode(models[fingerprint], header.palms())
        header.templates = frozenset(models)

    def add(self, header: Header, palms: Sequence[tuple[str, Palm]]) -> None:
        """Take in palms whose ROIs, and templates for the checker, have just been stored."""
        if header.refits:
            self.drop_fit(header)
        elif (model := self.model(header)).fingerprint != self.checker(header.recipe).fingerprint:
            self._encode(model, palms)
        self.update(header)

    def forget(self, header: Header) -> None:
        """Unlearn removed palms. If a new fit fails, the removal stands and a decision retries."""
        if header.refits:
            self.drop_fit(header)
            with suppress(InputError):
                self.update(header)

    def drop_fit(self, header: Header) -> None:
        header.model = self._model = None
        self._store.put_state(header, {})
        self._keep_only(header, header.templates & {self.checker(header.recipe).fingerprint})

    def index(self, model: Model, roster: Roster, keep_as: str | None = None) -> Index:
        """The roster's templates, laid out for searching."""
        index = Index(model, self._store)
        if keep_as:
            index = self._indexes.setdefault((keep_as, model.fingerprint), index)
        index.follow(roster)
        return index

    def warm_up(self, header: Header, rois: Tensor) -> None:
        """Search once for (N, 128, 128) ROIs, and load the kernels that a larger gallery needs."""
        for model in self._models(header).values():
            probes = model.encode(rois)
            self.index(model, header.people, "people").distances(probes)
            for count in (1, _PALMS_PER_BATCH):
                model.distances(probes, model.prepare(torch.cat([probes] * count)))

    def _models(self, header: Header) -> dict[str, Model]:
        """Those that keep templates: the one for enrolment's checks, and the one that decides."""
        models = [self.checker(header.recipe), *([] if header.needs else [self.model(header)])]
        wanted = {model.fingerprint: model for model in models}
        self._indexes = {key: index for key, index in self._indexes.items() if key[1] in wanted}
        return wanted

    def _awaits_fit(self, header: Header) -> bool:
        is_fitted = header.model is not None and not header.model.is_outdated
        return header.refits and not is_fitted and not header.needs

    def _load(self, header: Header) -> Model:
        if not (spec := header.model):
            method = create_method(header.method, self._device, **header.settings)
            return Model.shipped(method, header.recipe)
        if spec.needs_instance:
            if not self.own or self.own.method.fingerprint != spec.fingerprint:
                raise InputError(f"{self._store.path}: open it with its model of {spec.method}")
            return self.own.with_recipe(header.recipe)
        try:
            return spec.build(self._store.get_state(header), self._device).with_recipe(
                header.recipe
            )
        except InputError:
            raise InputError(
                f"{self._store.path}: its thresholds are not for this release's {spec.method}. "
                "Calibrate again and rebuild it with that model, or rebuild it with elastic."
            ) from None

    def _fit(self, header: Header) -> None:
        self.drop_fit(header)
        palms, method = (
            header.palms(),
            create_method(header.method, self._device, **header.settings),
        )
        sizes = [palm.samples for _, palm in palms]
        model, templates = training.train(method, header.recipe, self._rois(palms), sizes)
        self._store.put_state(header, model.method.state())
        self._put(model, palms, templates)
        header.model, header.templates = ModelSpec.of(model), header.templates | {model.fingerprint}
        self._model = header.model_key, model

    def _keep_only(self, header: Header, fingerprints: frozenset[str]) -> None:
        if fingerprints != header.templates or not fingerprints:
            self._store.erase_templates(but=fingerprints)
        header.templates = fingerprints

    def _encode(self, model: Model, palms: Sequence[tuple[str, Palm]]) -> None:
        for start in track(range(0, len(palms), _PALMS_PER_BATCH), "Making templates"):
            batch = palms[start : start + _PALMS_PER_BATCH]
            self._put(model, batch, model.encode(self._rois(batch)))

    def _rois(self, palms: Sequence[tuple[str, Palm]]) -> Tensor:
        return torch.cat([self._store.get(id, palm, ROIS) for id, palm in palms])

    def _put(self, model: Model, palms: Sequence[tuple[str, Palm]], templates: Tensor) -> None:
        parts = (
            model.method.as_references(templates).cpu().split([palm.samples for _, palm in palms])
        )
        for (id, palm), part in zip(palms, parts, strict=True):
            self._store.put(id, palm, model.fingerprint, part)
