"""Which distance threshold gives which false match rate, for one method with its settings."""

import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from numbers import Real
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from palmtorch.errors import InputError
from palmtorch.metrics.rates import thresholds_at
from palmtorch.metrics.scores import Scores

HIGHEST_FMR = 0.1
FEWEST_IMPOSTOR_PAIRS = 10_000

_STEPS_PER_DECADE = 10
_FEWEST_FALSE_MATCHES = 10  # Fewer say too little about a rate to call it measured.
_DECADES_OF_TREND = 2
_SLACK = 1e-9  # For rates that are on a step but for rounding.
# Format 1 did not record a calibration's recipe, and decided on this one so much more strictly.
_FORMAT_1_SAFETY_FACTORS = {"three-valley/1": 1000}


class Calibration(BaseModel):
    """Thresholds measured on impostor pairs.

    Attributes:
        fingerprint: That of the method whose distances were measured.
        recipe: How the ROIs were cut. Format 1 did not record it.
        safety_factor: Thresholds that were not measured for this very use aim at a rate so many
            times lower than the one named.
        source: The data and the protocol, in words.
        thresholds: For the rates 0.1, 0.079, 0.063 and so on, ten steps to a decade, down to the
            first that allows no false match at all.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    fingerprint: str
    recipe: str | None = None
    safety_factor: Annotated[float, Field(ge=1)] = 1
    source: str
    impostor_pairs: Annotated[int, Field(ge=FEWEST_IMPOSTOR_PAIRS)]
    thresholds: Annotated[tuple[float, ...], Field(min_length=3 * _STEPS_PER_DECADE)]

    @classmethod
    def measure(cls, fingerprint: str, recipe: str, source: str, impostor: Scores) -> Self:
        if (pairs := len(impostor)) < FEWEST_IMPOSTOR_PAIRS:
            raise InputError(
                f"A calibration needs at least {FEWEST_IMPOSTOR_PAIRS:,} impostor pairs, and "
                f"{source} gives {pairs:,}. Use more palms."
            )
        steps = range(math.floor(_step(1 / pairs)) + 2)
        rates = [HIGHEST_FMR * 10 ** (-step / _STEPS_PER_DECADE) for step in steps]
        thresholds = tuple(thresholds_at(impostor, rates).tolist())
        return cls(
            fingerprint=fingerprint,
            recipe=recipe,
            source=source,
            impostor_pairs=pairs,
            thresholds=thresholds,
        )

    @classmethod
    def strictest(cls, measured: Sequence[Self]) -> Self:
        """At each rate, the lowest threshold of several databases.

        Past the rates that a small one measures, it keeps its last distance from the largest.
        """
        largest = max(measured, key=lambda each: each.impostor_pairs)
        thresholds = list(largest.thresholds)
        for each in measured:
            last = each.last_measured_step
            gap = largest.thresholds[last] - each.thresholds[last]
            for step, threshold in enumerate(largest.thresholds):
                own = each.thresholds[min(step, len(each.thresholds) - 1)]
                thresholds[step] = min(
                    thresholds[step], own, threshold - gap if step > last else own
                )
        source = " | ".join(each.source for each in measured)
        return largest.model_copy(update={"source": source, "thresholds": tuple(thresholds)})

    def for_recipe(self, recipe: str | None) -> Self:
        """Itself, unless it records no recipe and is now to be used with one."""
        if self.recipe or not recipe:
            return self
        factor = self.safety_factor * _FORMAT_1_SAFETY_FACTORS.get(recipe, 1)
        return self.model_copy(update={"recipe": recipe, "safety_factor": factor})

    @property
    def last_measured_step(self) -> int:
        return math.floor(_step(_FEWEST_FALSE_MATCHES / self.impostor_pairs) + _SLACK)

    def extrapolates(self, fmr: float) -> bool:
        """Whether this rate is lower than the pairs could measure."""
        return fmr / self.safety_factor < _FEWEST_FALSE_MATCHES / self.impostor_pairs

    def threshold(self, fmr: float) -> float:
        """The highest distance to accept, for one comparison to match falsely at this rate.

        Past the measured rates, each further decade takes the same share off the threshold as the
        last two measured ones did. That is stricter than a bell curve would need.
        """
        step = math.ceil(_step(check_fmr(fmr) / self.safety_factor) - _SLACK)
        measured = self.thresholds[min(step, len(self.thresholds) - 1)]
        last = self.last_measured_step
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
def shipped_calibrations() -> dict[tuple[str, str | None], Calibration]:
    """By fingerprint and recipe: those of the methods that learn nothing, by default."""
    named = CALIBRATIONS.validate_json(files(__package__).joinpath(SHIPPED_FILE).read_bytes())
    return {(each.fingerprint, each.recipe): each for each in named.values()}


def _step(fmr: float) -> float:
    return _STEPS_PER_DECADE * (math.log10(HIGHEST_FMR) - math.log10(fmr))
