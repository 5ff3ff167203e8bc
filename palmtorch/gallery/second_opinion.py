"""`elastic`'s check on a match that another of the built-in methods has found.

Those follow their papers, and so can take two blurred or half-covered palms for one. No calibration
on clean palms foresees that.
"""

from torch import Tensor

from palmtorch.methods import DEFAULT_METHOD, METHODS, Method
from palmtorch.methods.model import Model

# So lenient that `elastic` next to never overrules a true match.
_FMR = 1e-4


def needs_second_opinion(method: Method) -> bool:
    return method.name in METHODS and method.name != DEFAULT_METHOD


def vetoes(elastic: Model, templates: Tensor, roi: Tensor, fmr: float) -> bool:
    """Whether a (1, 128, 128) ROI is unlike all of these templates of `elastic`."""
    method = elastic.method
    distances = method.distances(method.encode(roi), method.prepare(templates.to(method.device)))
    return not distances.min() <= elastic.require_calibration().threshold(max(fmr, _FMR))
