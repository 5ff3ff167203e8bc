"""What a model decides about a probe, and what it is given to decide on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

from torch import Tensor

from palmtorch.roi import Capture


class References(Protocol):
    """The samples that a probe is compared with. `owners` has the ID of each."""

    @property
    def owners(self) -> Sequence[str]: ...

    def distances(self, probes: Tensor) -> Tensor:
        """(P, ...) templates -> (P, len(owners)) on the CPU."""

    def capture(self, column: int) -> Capture: ...

    def witnesses(self, column: int) -> tuple[list[Capture], list[Capture]]:
        """Captures from the same camera: of other palms, and further ones that may be of this."""


@dataclass(frozen=True)
class Decision:
    """A distance judged against a threshold. As a condition, it is `accepted`.

    Attributes:
        fmr: The false match rate that the threshold stands for, over the whole decision.
        extrapolated: Whether that rate is lower than the calibration could measure.
        vetoed: Whether another method's match was refused because `elastic` saw none.
        shared_pattern: Whether a match was refused because it rested on a pattern that the
            images share, such as dirt on the camera's glass.
        inputs: What each image was taken for: `roi` or `hand`.
    """

    accepted: bool
    distance: float
    threshold: float
    fmr: float
    extrapolated: bool
    method: str
    inputs: tuple[str, ...]
    vetoed: bool
    shared_pattern: bool

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def objection(self) -> str:
        """Why a distance within the threshold was not accepted, as the end of a sentence."""
        if self.shared_pattern:
            return "; but only a pattern on both images agrees, such as dirt on the glass"
        return "; but elastic sees different palms" if self.vetoed else ""

    @property
    def explanation(self) -> str:
        """The figures in a sentence."""
        basis = ", extrapolated" if self.extrapolated else ""
        return (
            f"distance {self.distance:.4f}, threshold {self.threshold:.4f} for a false match rate "
            f"of {self.fmr:g}{basis} ({self.method}; input: {', '.join(self.inputs)})"
        ) + self.objection


@dataclass(frozen=True)
class Identification(Decision):
    """`id` is None for nobody, which is also the answer when it is `ambiguous` between people."""

    id: str | None
    ambiguous: bool

    @property
    def objection(self) -> str:
        return "; but several people match" if self.ambiguous else super().objection

    def as_decision(self) -> Decision:
        return Decision(*(getattr(self, field.name) for field in fields(Decision)))
