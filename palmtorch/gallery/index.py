"""Templates laid out for searching, in shards, so that a change costs little."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from palmtorch.gallery.header import Palm, Roster, palms_of
from palmtorch.methods import Method

# In templates. Each shard costs every search a call, and a removal lays out its shard again.
_SMALLEST_SHARD, _LARGEST_SHARD = 256, 16_384


class Entry(NamedTuple):
    id: str
    palm: Palm
    templates: Tensor


class _Shard(NamedTuple):
    entries: list[Entry]
    size: int
    prepared: Any


class Index:
    """`owners` is the ID of each template, in the order of `distances`."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.owners: list[str] = []
        self._shards: list[_Shard] = []
        self._roster: Roster = {}

    def follow(self, roster: Roster, load: Callable[[str, Palm], Tensor]) -> None:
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
        loose += [Entry(id, palm, load(id, palm)) for palm, id in wanted.items()]
        self._arrange(intact, loose)
        self._roster = dict(roster)

    def add(self, entries: Iterable[Entry]) -> None:
        self._arrange(list(self._shards), list(entries))

    def distances(self, probes: Tensor) -> Tensor:
        """(P, ...) templates -> (P, len(owners)) on the CPU."""
        parts = [self.method.distances(probes, shard.prepared) for shard in self._shards]
        return torch.cat(parts, 1).cpu() if parts else torch.empty(len(probes), 0)

    def _arrange(self, shards: list[_Shard], loose: list[Entry]) -> None:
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
            templates = torch.cat([entry.templates for entry in entries]).to(self.method.device)
            shards.append(_Shard(entries, len(templates), self.method.prepare(templates)))
        self._shards = shards
        self.owners = [id for s in shards for id, palm, _ in s.entries for _ in range(palm.samples)]
