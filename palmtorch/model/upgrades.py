"""Thresholds for models that were calibrated before their method's distances changed."""

from collections.abc import Mapping
from typing import Any

from palmtorch.methods import Method
from palmtorch.model.calibration import Calibration, shipped_calibrations
from palmtorch.roi import DEFAULT_RECIPE

# Revision 1's shipped thresholds for 1e-3 and 1e-4.
_FIRST_THRESHOLDS = {
    "elastic": (0.3785, 0.3718),
    "compcode": (0.4152, 0.4039),
    "bocv": (0.4116, 0.4002),
    "palmcode": (0.3844, 0.3677),
    "fusioncode": (0.4067, 0.3926),
}


def settings_with_thresholds(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the settings for whose every value thresholds are shipped."""
    return {key: value for key, value in settings.items() if key == "search"}


def carry_over(measured: Calibration, method: Method) -> Calibration:
    """The shipped thresholds, ten times stricter, and as much again as the measured ones were."""
    shipped = shipped_calibrations()[method.fingerprint, DEFAULT_RECIPE]
    first, next_decade = _FIRST_THRESHOLDS[method.name]
    decades = (first - measured.threshold(1e-3)) / (first - next_decade)
    changes = {
        "recipe": measured.recipe,
        "safety_factor": shipped.safety_factor * 10 ** (1 + min(max(decades, 0), 4)),
        "source": f"Shipped, in place of those of an earlier {method.name} on {measured.source}",
    }
    return shipped.model_copy(update=changes)
