"""Keeping finished tiles on disk, so that an interrupted evaluation resumes."""

import hashlib
import shutil
import time
import uuid
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from palmtorch.digests import digest
from palmtorch.errors import InputError
from palmtorch.evaluation.comparisons import Comparisons
from palmtorch.evaluation.tally import Tally
from palmtorch.evaluation.team import Team
from palmtorch.files import write_whole
from palmtorch.version import __version__

FIRST_SAVE_SECONDS = 10.0  # A shorter run is quicker to repeat than to keep.
_WORK_PER_SAVE = 50  # Times as long as the last save took.

State = dict[str, Tensor]


class Checkpoints:
    """Each process keeps its tally in a file, in a folder named for all that decides the tiles."""

    def __init__(self, root: Path, comparisons: Comparisons) -> None:
        self._root, self._comparisons = root, comparisons
        self._name = f"{uuid.uuid4().hex}.tally"
        self._due = time.monotonic() + FIRST_SAVE_SECONDS
        self.problem: str | None = None

    @cached_property
    def _folder(self) -> Path:
        given, pairing = self._comparisons, self._comparisons.pairing
        recipe = __version__, given.method.fingerprint, given.probes.device.type
        pairs = pairing.labels, pairing.gallery, pairing.probes
        name = digest([*recipe, pairing.each_pair_once], *pairs, given.gallery, given.probes)
        return self._root / f"tiles-{name}"

    def _is_in_use(self) -> bool:
        """Asked first, as naming the folder takes a pass over the templates."""
        return any(self._root.glob("tiles-*"))

    def resume(self, team: Team) -> tuple[list[State], NDArray[np.bool_]]:
        """The kept tallies that this process answers for, and the (P,) rows that anyone's cover."""
        found = self._read() if self._is_in_use() else {}
        offers = team.gather({name: state["done"].numpy() for name, state in found.items()})
        mine, done = [], np.zeros(len(self._comparisons.probes), dtype=bool)
        for rank, offered in enumerate(offers):
            for name, rows in offered.items():
                if not (rows & done).any():  # A shared folder shows everyone the same files.
                    done |= rows
                    mine += [found[name]] if rank == team.rank else []
        return mine, done

    def _read(self) -> dict[str, State]:
        found = {}
        for path in sorted(self._folder.glob("*.tally")):
            try:
                content = path.read_bytes()
                if hashlib.sha256(content[32:]).digest() == content[:32]:
                    found[path.name] = load(content[32:])
            except (OSError, SafetensorError):
                continue  # Its rows are computed again.
        return found

    def keep_if_due(self, tally: Tally) -> None:
        if (began := time.monotonic()) < self._due:
            return
        content = save(tally.state())
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(self._folder / self._name, hashlib.sha256(content).digest() + content)
        except (InputError, OSError) as error:
            self.problem = f"Finished tiles could not be kept: {error}"
        now = time.monotonic()
        self._due = now + max(FIRST_SAVE_SECONDS, _WORK_PER_SAVE * (now - began))

    def discard(self) -> None:
        if self._is_in_use():
            shutil.rmtree(self._folder, ignore_errors=True)
