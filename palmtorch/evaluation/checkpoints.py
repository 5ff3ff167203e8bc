"""Keeping finished tiles on disk, so that an interrupted evaluation resumes."""

import hashlib
import shutil
import time
import uuid
from contextlib import suppress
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
from palmtorch.evaluation.distributed import ProcessGroup
from palmtorch.files import write_whole
from palmtorch.metrics.tally import Tally
from palmtorch.version import __version__

FIRST_SAVE_SECONDS = 10.0  # A shorter run is quicker to repeat than to keep.
_WORK_PER_SAVE = 50  # Times as long as the last save took.
_ABANDONED_SECONDS = 30 * 24 * 3600
_FOLDERS = "tiles-" + "[0-9a-f]" * 32

State = dict[str, Tensor]


class Checkpoints:
    """Each process keeps its tally in a file, in a folder named for all that decides the tiles."""

    def __init__(self, root: Path, comparisons: Comparisons) -> None:
        self._root, self._comparisons = root, comparisons
        self._name = f"{uuid.uuid4().hex}.tally"
        self._due = time.monotonic() + FIRST_SAVE_SECONDS
        self._has_kept = False
        self.problem: str | None = None

    @cached_property
    def _folder(self) -> Path:
        given, pairing = self._comparisons, self._comparisons.pairing
        recipe = __version__, given.model.fingerprint, given.probes.device.type
        pairs = pairing.labels, pairing.gallery, pairing.probes
        name = digest([*recipe, pairing.each_pair_once], *pairs, given.gallery, given.probes)
        return self._root / f"tiles-{name}"

    def resume(self, group: ProcessGroup) -> tuple[list[State], NDArray[np.bool_]]:
        """The kept tallies that this process answers for, and the (P,) rows that anyone's cover."""
        # Naming the folder takes a pass over the templates, so first see if there is any.
        found = self._read() if any(self._root.glob(_FOLDERS)) else {}
        offers = group.gather({name: state["done"].numpy() for name, state in found.items()})
        mine, done = [], np.zeros(len(self._comparisons.probes), dtype=bool)
        for rank, offered in enumerate(offers):
            for name, rows in offered.items():
                if not (rows & done).any():  # A shared folder shows everyone the same files.
                    done |= rows
                    mine += [found[name]] if rank == group.rank else []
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
        if (began := time.monotonic()) >= self._due:
            self._keep(tally)
            now = time.monotonic()
            self._due = now + max(FIRST_SAVE_SECONDS, _WORK_PER_SAVE * (now - began))

    def keep_last(self, tally: Tally) -> None:
        """Complete a kept tally, since a later method of the same run may yet be interrupted."""
        if self._has_kept:
            self._keep(tally)

    def _keep(self, tally: Tally) -> None:
        content = save(tally.state())
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(self._folder / self._name, hashlib.sha256(content).digest() + content)
            self._has_kept = True
        except (InputError, OSError) as error:  # No path, since notes go into reports.
            cause = getattr(error.__cause__ or error, "strerror", "")
            self.problem = f"Finished tiles could not be kept in the resume folder: {cause}"

    def discard(self) -> None:
        """Remove this run's tiles, and those that other runs abandoned long ago."""
        for folder in self._root.glob(_FOLDERS):
            with suppress(OSError):  # Another process may be doing the same.
                age = time.time() - folder.stat().st_mtime
                if folder == self._folder or age > _ABANDONED_SECONDS:
                    shutil.rmtree(folder)
