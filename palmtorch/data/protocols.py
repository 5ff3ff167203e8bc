"""Protocols: which images of a database are fitted on, enrolled and used as probes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from palmtorch.data.database import Database
from palmtorch.errors import InputError
from palmtorch.notes import counted, listed, note_on

Indexes: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

DEFAULT_FIRST_N = 4
KTU_ENROLLED_SHARE = 153 / 337


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted indexes into a database's samples, so each set is grouped by palm.

    With `each_pair_once`, gallery and probes are the same images, and only the pairs above the
    diagonal count.
    """

    protocol: str
    fit: Indexes
    gallery: Indexes
    probes: Indexes
    each_pair_once: bool = False
    notes: list[str] = field(default_factory=list)


class _Roles(NamedTuple):
    """(N,) masks over the samples."""

    fit: Mask
    gallery: Mask
    probes: Mask


def _cross_session(database: Database, first_n: int | None) -> _Roles:
    first = _sessions(database) == database.sessions[0]
    return _Roles(first, first, ~first)


def _mixed_session(database: Database, first_n: int | None) -> _Roles:
    place, count = _places(database.labels, _sessions(database))
    early = place < np.maximum(count // 2, 1)
    return _Roles(early, early, ~early)


def _first_n(database: Database, first_n: int | None) -> _Roles:
    place, count = _places(database.labels)
    early = place < (first_n or np.clip(count // 2, 1, DEFAULT_FIRST_N))
    return _Roles(early, early, ~early)


def _all_pairs(database: Database, first_n: int | None) -> _Roles:
    everything = np.ones(len(database), dtype=bool)
    return _Roles(~everything, everything, everything)


def _ktu(database: Database, first_n: int | None) -> _Roles:
    enrolled = database.labels < round(len(database.palms) * KTU_ENROLLED_SHARE)
    gallery = _first_n(database, first_n).gallery & enrolled
    return _Roles(gallery, gallery, ~gallery)


def _unseen(database: Database, first_n: int | None) -> _Roles:
    seen = database.labels < len(database.palms) // 2
    _, gallery, probes = _cross_session(database, first_n)
    return _Roles(seen, gallery & ~seen, probes & ~seen)


class _Protocol(NamedTuple):
    assign: Callable[[Database, int | None], _Roles]
    needs_sessions: bool = False
    takes_first_n: bool = False
    fewest_palms: int = 2


_PROTOCOLS = {
    "cross-session": _Protocol(_cross_session, needs_sessions=True),
    "first-n": _Protocol(_first_n, takes_first_n=True),
    "mixed-session": _Protocol(_mixed_session, needs_sessions=True),
    "all-pairs": _Protocol(_all_pairs),
    "ktu": _Protocol(_ktu, takes_first_n=True, fewest_palms=4),
    "unseen": _Protocol(_unseen, needs_sessions=True, fewest_palms=4),
}
PROTOCOLS = tuple(_PROTOCOLS)


def split_database(
    database: Database, protocol: str | None = None, first_n: int | None = None
) -> Split:
    """Apply a protocol: by default `cross-session` where there are sessions, else `first-n`.

    `first_n` is the number of images enrolled for each palm under `first-n` and `ktu`. Given
    without a protocol, it selects `first-n`.
    """
    if protocol is None:
        has_sessions = len(database.sessions) > 1
        protocol = "cross-session" if has_sessions and first_n is None else "first-n"
    _check_applies(database, protocol, first_n)
    fit, gallery, probes = map(np.flatnonzero, _PROTOCOLS[protocol].assign(database, first_n))

    each_pair_once = protocol == "all-pairs"
    enrolled, probed = database.labels[gallery], database.labels[probes]
    if len(database) == len(database.palms):
        raise InputError(f"{database.name}: every palm has one image, so no pair is genuine")
    if not np.isin(probed, enrolled).any():
        advice = "Enrol fewer images a palm" if first_n else "Use first-n or all-pairs"
        raise InputError(f"{database.name}: {protocol} leaves no enrolled palm a probe. {advice}.")
    notes = [] if each_pair_once else _notes(database, protocol, enrolled, probed)
    return Split(protocol, fit, gallery, probes, each_pair_once, notes)


def _check_applies(database: Database, protocol: str, first_n: int | None) -> None:
    if protocol not in _PROTOCOLS:
        raise InputError(f"Unknown protocol '{protocol}'. Choose from: {', '.join(PROTOCOLS)}.")
    rules = _PROTOCOLS[protocol]
    if first_n is not None and not rules.takes_first_n:
        raise InputError(f"{protocol} takes no number of images to enrol. Use first-n or ktu.")
    if first_n is not None and first_n < 1:
        raise InputError(f"Enrol at least 1 image a palm, not {first_n}.")
    if rules.needs_sessions and len(database.sessions) < 2:
        raise InputError(
            f"{database.name}: {protocol} needs two capture sessions, and this database has "
            f"{len(database.sessions) or 'none'}. Use first-n, all-pairs or ktu."
        )
    if len(database.palms) < rules.fewest_palms:
        raise InputError(
            f"{database.name}: {protocol} needs at least {rules.fewest_palms} palms, and there "
            f"is only {counted(len(database.palms), 'palm')}: {listed(database.palms)}."
        )


def _notes(database: Database, protocol: str, enrolled: Indexes, probed: Indexes) -> list[str]:
    def names(labels: Indexes) -> list[str]:
        return [database.palms[label] for label in labels]

    unprobed, strangers = np.setdiff1d(enrolled, probed), np.setdiff1d(probed, enrolled)
    why_unprobed, why_strangers, notes = "with too few images", "never enrolled", []
    if protocol in ("cross-session", "unseen"):
        first, *later = database.sessions
        why_unprobed = f"missing from session{'s' * (len(later) > 1)} {listed(later)}"
        why_strangers = f"missing from session {first}"
        if len(later) > 1:
            notes.append(f"Session {first} is enrolled; sessions {listed(later)} are the probes")
    if protocol == "mixed-session":
        sittings = np.unique([database.labels, _sessions(database)], axis=1)[0]
        absent = np.flatnonzero(np.bincount(sittings) < len(database.sessions))
        notes += note_on(names(absent), "palm", "missing from a session, so split on the rest")
    notes += note_on(names(unprobed), "palm", f"{why_unprobed}, so enrolled without probes")
    notes += note_on(names(strangers), "palm", f"{why_strangers}, so used only as impostors")
    return notes


def _sessions(database: Database) -> Indexes:
    return np.array([sample.session for sample in database.samples], dtype=np.int64)


def _places(*keys: Indexes) -> tuple[Indexes, Indexes]:
    """Each sample's place in its run of equal keys, and the length of that run."""
    starts = np.flatnonzero(np.r_[True, np.diff(keys).any(axis=0)])
    lengths = np.diff(starts, append=len(keys[0]))
    return np.arange(len(keys[0])) - starts.repeat(lengths), lengths.repeat(lengths)
