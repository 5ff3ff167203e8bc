"""The one record that says what a gallery is, and who is in it."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from pydantic import BaseModel

from palmtorch.gallery.keys import new_key
from palmtorch.methods.calibration import Calibration


class Palm(NamedTuple):
    """An enrolled palm. Its records are sealed with `key` (in hex), which is kept nowhere else."""

    key: str
    samples: int
    enrolled: int

    @classmethod
    def new(cls, samples: int) -> Self:
        return cls(new_key().hex(), samples, int(time.time()))


Roster = dict[str, tuple[Palm, ...]]


def palms_of(roster: Mapping[str, tuple[Palm, ...]]) -> Iterator[tuple[str, Palm]]:
    return ((id, palm) for id, palms in roster.items() for palm in palms)


class Header(BaseModel):
    """Sealed as a whole, so that without the key no setting or person can be changed or put back.

    Attributes:
        settings: Only those that the user gave, so that the others follow each release.
        has_model: Whether the user's model fixes the state and the calibration.
        made_by: The fingerprints of the unfitted method and of the checker, when the templates
            were made. Other ones mean that they must be made again.
        fingerprint: That of the method as it matches; None while it waits for more palms.
        calibration: None for the one that is shipped.
        state_key: The key of what the method has learnt, if anything.
        background: Palms that only help a method to learn.
    """

    recipe: str
    method: str
    settings: dict[str, Any] = {}
    has_model: bool = False
    made_by: tuple[str, str] = ("", "")
    fingerprint: str | None = None
    calibration: Calibration | None = None
    state_key: str | None = None
    people: Roster = {}
    background: Roster = {}
    background_source: str | None = None

    def draft(self) -> Self:
        """A copy that can be changed."""
        rosters = {"people": dict(self.people), "background": dict(self.background)}
        return self.model_copy(update=rosters)

    def palms(self) -> list[tuple[str, Palm]]:
        """Those of the people, and then the background."""
        return [*palms_of(self.people), *palms_of(self.background)]
