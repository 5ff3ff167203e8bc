"""Templates laid out for searching, in shards, so that a change costs little."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from palmtorch.gallery.header import Palm, Roster, palms_of
from palmtorch.gallery.samples import get_samples, witnesses
from palmtorch.gallery.store import Store
from palmtorch.model.model import Model
from palmtorch.roi import Capture

# In templates. Each shard costs every search a call, and a removal lays out its shard again.
_SMALLEST_SHARD, _LARGEST_SHARD = 256, 16_384


class PalmTemplates(NamedTuple):
    id: str
    palm: Palm
    templates: Tensor


class _Shard:
    def __init__(self, model: Model, entries: list[PalmTemplates]) -> None:
        self._model, self.entries = model, entries
        self.size = sum(entry.palm.samples for entry in entries)

    @cached_property
    def prepared(self) -> Any:
        return self._model.prepare(torch.cat([entry.templates for entry in self.entries]))


class Index:
    """`owners` is the ID of each template, in the order of `distances`."""

    def __init__(self, model: Model, store: Store) -> None:
        self._model, self._store = model, store
        self.owners: list[str] = []
        self._palms: list[Palm] = []
        self._shards: list[_Shard] = []
        self._roster: Roster = {}

    def follow(self, roster: Roster) -> None:
        """Hold exactly this roster's palms, loading only the new ones."""
        if roster == self._roster:
            return
        wanted = {palm: id for id, palm in palms_of(roster)}
        intact, loose = [], []
        for shard in self._shards:
            kept = [entry for entry in shard.entries if wanted.pop(entry.palm, None)]
            if len(kept) == len(shard.entries):
                intact.append(shard)
            else:
                loose += kept
        load = partial(self._store.get, kind=self._model.fingerprint)
        loose += [PalmTemplates(id, palm, load(id, palm)) for palm, id in wanted.items()]
        self._arrange(intact, loose)
        self._roster = dict(roster)

    def add(self, entries: Iterable[PalmTemplates]) -> None:
        self._arrange(list(self._shards), list(entries))

    def distances(self, probes: Tensor) -> Tensor:
        """(P, ...) templates -> (P, len(owners)) on the CPU."""
        parts = [self._model.distances(probes, shard.prepared) for shard in self._shards]
        return torch.cat(parts, 1).cpu() if parts else torch.empty(len(probes), 0)

    def sample(self, column: int) -> tuple[str, Palm, int]:
        """Whose palm the column is of, and which of its samples."""
        palm, first = self._palms[column], column
        while first and self._palms[first - 1] is palm:
            first -= 1
        return self.owners[column], palm, column - first

    def _arrange(self, shards: list[_Shard], loose: list[PalmTemplates]) -> None:
        # Merging shards of like size keeps them few, and lays each template out only a few times.
        size = sum(entry.palm.samples for entry in loose)
        while size and shards and shards[-1].size <= max(2 * size, _SMALLEST_SHARD):
            if size + shards[-1].size > _LARGEST_SHARD:
                break
            last = shards.pop()
            loose, size = last.entries + loose, last.size + size
        count = -(-size // _LARGEST_SHARD)
        for number in range(count):
            entries = loose[number * len(loose) // count : (number + 1) * len(loose) // count]
            shards.append(_Shard(self._model, entries))
        self._shards = shards
        columns = [it for shard in shards for it in shard.entries for _ in range(it.palm.samples)]
        self.owners, self._palms = [it.id for it in columns], [it.palm for it in columns]


class StoredReferences:
    """An index as `Model.decide` takes it. Witnesses come from the roster, which may be larger."""

    def __init__(
        self, index: Index, store: Store, roster: Roster, recent: Sequence[Capture] = ()
    ) -> None:
        self._index, self._store, self._roster, self._recent = index, store, roster, recent
        self.owners, self.distances = index.owners, index.distances

    def capture(self, column: int) -> Capture:
        id, palm, number = self._index.sample(column)
        return get_samples(self._store, id, palm)[number]

    def witnesses(self, column: int) -> tuple[list[Capture], list[Capture]]:
        id, palm, number = self._index.sample(column)
        own = get_samples(self._store, id, palm)
        return witnesses(self._store, self._roster, id, palm), [
            *own[:number],
            *own[number + 1 :],
            *self._recent,
        ]
