"""The one record that says what a gallery is, and who is in it."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from pydantic import BaseModel

from palmtorch.gallery.keys import new_key
from palmtorch.gallery.training import shortfall
from palmtorch.methods import method_class
from palmtorch.model.files import ModelSpec
from palmtorch.model.upgrades import settings_with_thresholds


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
        model: The user's, or the fit on these palms. Without one, the method is as it is shipped.
        refits: Whether the method is fitted on these palms, and so anew at each change.
        templates: The fingerprints of the models that every palm has templates for.
        state_key: The key of what the method has learnt, if anything.
        background: Palms that only help a method to learn.
    """

    recipe: str
    method: str
    settings: dict[str, Any] = {}
    model: ModelSpec | None = None
    refits: bool = False
    templates: frozenset[str] = frozenset()
    state_key: str | None = None
    people: Roster = {}
    background: Roster = {}
    background_source: str | None = None

    @classmethod
    def from_format_1(cls, fields: dict[str, Any]) -> Self:
        """Its templates, and any fit on its palms, are made again from the ROIs at first use."""
        if fields["has_model"]:
            fields["fingerprint"] = fields["calibration"]["fingerprint"]
            spec = ModelSpec(**fields).upgraded()
            fields |= {"model": spec, "settings": spec.settings}
        elif method_class(fields["method"]).learns:
            fields["refits"] = True
        else:  # Any other setting was at its default of the time, or there was no threshold.
            fields["settings"] = settings_with_thresholds(fields["settings"])
        return cls(**fields)

    @property
    def has_model(self) -> bool:
        """Whether the user gave the model."""
        return self.model is not None and not self.refits

    @property
    def model_key(self) -> object:
        return self.method, self.settings, self.recipe, self.model

    @property
    def needs(self) -> str | None:
        """Why the gallery cannot decide anything yet, or None if it can."""
        if not self.refits or self.model:
            return None
        return shortfall(self.method, [palm.samples for _, palm in self.palms()])

    def draft(self) -> Self:
        """A copy that can be changed."""
        rosters = {"people": dict(self.people), "background": dict(self.background)}
        return self.model_copy(update=rosters)

    def palms(self) -> list[tuple[str, Palm]]:
        """Those of the people, and then the background."""
        return [*palms_of(self.people), *palms_of(self.background)]
