"""What a gallery tells of itself."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from palmtorch.gallery.header import Header, Palm, palms_of


@dataclass(frozen=True)
class Person:
    """`samples` has a count for each enrolled palm."""

    id: str
    samples: tuple[int, ...]
    enrolled: datetime

    @classmethod
    def of(cls, id: str, palms: tuple[Palm, ...]) -> Self:
        samples = tuple(palm.samples for palm in palms)
        return cls(id, samples, datetime.fromtimestamp(palms[0].enrolled, UTC))


@dataclass(frozen=True)
class Status:
    """`needs` says what a method that learns is still waiting for, and is None once it is ready."""

    method: str
    settings: dict[str, Any]
    recipe: str
    people: int
    palms: int
    samples: int
    background_palms: int
    needs: str | None

    @classmethod
    def of(cls, header: Header) -> Self:
        sizes = [palm.samples for _, palm in palms_of(header.people)]
        counts = len(header.people), len(sizes), sum(sizes), len(header.background)
        return cls(header.method, dict(header.settings), header.recipe, *counts, header.needs)

    @property
    def ready(self) -> bool:
        return self.needs is None
