"""Which distance threshold gives which false match rate, for one method with its settings."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from numbers import Real
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from palmtorch.errors import InputError

HIGHEST_FMR = 0.1
FEWEST_IMPOSTOR_PAIRS = 10_000

_STEPS_PER_DECADE = 10
_FEWEST_FALSE_MATCHES = 10  # Fewer say too little about a rate to call it measured.
_DECADES_OF_TREND = 2
_SLACK = 1e-9  # For rates that are on a step but for rounding.


class Calibration(BaseModel):
    """Thresholds measured on impostor pairs.

    Attributes:
        fingerprint: That of the method whose distances were measured.
        source: The data and the protocol, in words.
        thresholds: For the rates 0.1, 0.079, 0.063 and so on, ten steps to a decade, down to the
            first that allows no false match at all.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    fingerprint: str
    source: str
    impostor_pairs: Annotated[int, Field(ge=FEWEST_IMPOSTOR_PAIRS)]
    thresholds: Annotated[tuple[float, ...], Field(min_length=3 * _STEPS_PER_DECADE)]

    @classmethod
    def measure(
        cls,
        fingerprint: str,
        source: str,
        impostor_pairs: int,
        thresholds_at: Callable[[Sequence[float]], Sequence[float]],
    ) -> Self:
        """`thresholds_at` gives, for each rate, the highest threshold that does not exceed it."""
        if impostor_pairs < FEWEST_IMPOSTOR_PAIRS:
            raise InputError(
                f"A calibration needs at least {FEWEST_IMPOSTOR_PAIRS:,} impostor pairs, and "
                f"{source} gives {impostor_pairs:,}. Use more palms."
            )
        steps = range(math.floor(_step(1 / impostor_pairs)) + 2)
        rates = [HIGHEST_FMR * 10 ** (-step / _STEPS_PER_DECADE) for step in steps]
        return cls(
            fingerprint=fingerprint,
            source=source,
            impostor_pairs=impostor_pairs,
            thresholds=tuple(thresholds_at(rates)),
        )

    @property
    def lowest_measured_fmr(self) -> float:
        """Thresholds for lower rates are extrapolated."""
        return _FEWEST_FALSE_MATCHES / self.impostor_pairs

    def threshold(self, fmr: float) -> float:
        """The highest distance to accept, for one comparison to match falsely at this rate.

        Past the measured rates, each further decade takes the same share off the threshold as the
        last two measured ones did. That is stricter than a bell curve would need.
        """
        step = math.ceil(_step(check_fmr(fmr)) - _SLACK)
        measured = self.thresholds[min(step, len(self.thresholds) - 1)]
        last = math.floor(_step(self.lowest_measured_fmr) + _SLACK)
        if step <= last or measured <= 0:
            return measured
        span = _DECADES_OF_TREND * _STEPS_PER_DECADE
        shrinkage = self.thresholds[last] / self.thresholds[last - span]
        return min(measured, self.thresholds[last] * shrinkage ** ((step - last) / span))


def check_fmr(fmr: float) -> float:
    if not (isinstance(fmr, Real) and 0 < fmr <= HIGHEST_FMR):
        raise InputError(
            f"A false match rate is a fraction above 0 and at most {HIGHEST_FMR}, such as 1e-6, "
            f"not {fmr!r}."
        )
    return fmr


CALIBRATIONS = TypeAdapter(dict[str, Calibration])
SHIPPED_FILE = "calibrations.json"


@cache
def shipped_calibrations() -> dict[str, Calibration]:
    """By fingerprint: those of the methods that learn nothing, with their default settings."""
    named = CALIBRATIONS.validate_json(files(__package__).joinpath(SHIPPED_FILE).read_bytes())
    return {calibration.fingerprint: calibration for calibration in named.values()}


def _step(fmr: float) -> float:
    return _STEPS_PER_DECADE * (math.log10(HIGHEST_FMR) - math.log10(fmr))
