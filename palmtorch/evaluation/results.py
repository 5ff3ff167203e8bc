"""What an evaluation found."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from torch import Tensor

from palmtorch.errors import InputError, Refusal
from palmtorch.evaluation.comparisons import Comparisons
from palmtorch.metrics.findings import Findings, survey_tiles
from palmtorch.metrics.rates import REPORTED_FMRS, ErrorRates
from palmtorch.metrics.searches import SearchRates
from palmtorch.metrics.summary import Metrics
from palmtorch.model.calibration import Calibration
from palmtorch.model.model import Model


class Failure(NamedTuple):
    """An image that gave no usable ROI."""

    image: str
    reason: Refusal


class Provenance(NamedTuple):
    """The data of a result, in words. `folder` is where its images lie, if on a disk."""

    database: str
    layout: str
    input: str
    protocol: str
    folder: Path | None


@dataclass(frozen=True, repr=False, eq=False)
class Result(Metrics):
    """The metrics, and all that is needed to judge and repeat them.

    A pickled one keeps every figure, but no image, template or method.

    Attributes:
        calibration: The thresholds that the model decides with, if it has any.
        failures: The images that gave no usable ROI. They are in no pair.
        fta: The share of the probes that are such failures to acquire.
        seconds: Wall-clock time by stage. `encode` includes fitting, and `read` is the time spent
            waiting for images.
    """

    searches: SearchRates
    protocol: str
    device: str
    settings: dict[str, Any]
    provenance: Provenance
    calibration: Calibration | None
    failures: list[Failure]
    fta: float
    seconds: dict[str, float]
    _comparisons: Comparisons | None

    def __copy__(self) -> Self:
        return replace(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "findings": self.findings, "_comparisons": None}

    @property
    def comparisons(self) -> Comparisons:
        """Gives the distances again, a tile at a time."""
        if self._comparisons is None:
            raise InputError("A pickled result keeps no model, images or single scores.")
        return self._comparisons

    @property
    def model(self) -> Model:
        """Ready to decide: it has any veto that it needs, even if it was measured without."""
        measured = self.comparisons.model
        return measured if measured.veto else replace(measured, veto=None)

    @property
    def rank1(self) -> float:
        return self.searches.rank1

    @property
    def cmc(self) -> Tensor:
        return self.searches.cmc

    @property
    def per_palm(self) -> ErrorRates:
        return self.searches.per_palm

    @property
    def failed_to_acquire(self) -> int:
        return len(self.failures)

    @property
    def frr_at_fmr(self) -> dict[str, float | None]:
        """The false reject rate, in which a failure to acquire is a rejection too."""
        return {
            name: None if fnmr is None else self.fta + fnmr * (1 - self.fta)
            for name, fnmr in self.fnmr_at_fmr.items()
        }

    @property
    def thresholds(self) -> dict[str, dict[str, Any]]:
        """For the usual rates, the model's threshold and the rates that it gives on these pairs."""
        if not (calibration := self.calibration):
            return {}
        return {
            name: self.per_comparison.point(calibration.threshold(fmr))._asdict()
            | {"extrapolated": calibration.extrapolates(fmr)}
            for name, fmr in REPORTED_FMRS.items()
        }

    def _survey(self) -> Findings:
        given = self.comparisons
        images = [(sample.name, sample.palm) for sample in given.reader.samples]
        return survey_tiles(
            self.per_comparison, self.searches, given.pairing, given.tiles(), images
        )

    def to_json(self) -> dict[str, Any]:
        named = ("protocol", "device", "settings", "thresholds", "failed_to_acquire", "fta")
        return super().to_json() | {
            **{key: getattr(self, key) for key in (*named, "frr_at_fmr", "seconds")},
            "failures": [failure._asdict() for failure in self.failures],
        }
