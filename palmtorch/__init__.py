"""Palmprint recognition in PyTorch. Importing this package loads nothing until a name is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from palmtorch.errors import InputError, NoPalmError, PalmtorchError, Refusal
from palmtorch.version import __version__

if TYPE_CHECKING:
    from palmtorch.data.database import Database
    from palmtorch.data.layouts import open_database
    from palmtorch.evaluation.calibration import calibrate
    from palmtorch.evaluation.evaluate import evaluate
    from palmtorch.gallery.gallery import Gallery
    from palmtorch.methods import Method, create_method
    from palmtorch.metrics.scorefiles.scored import read_scores
    from palmtorch.model.comparison import compare
    from palmtorch.model.model import Model
    from palmtorch.report import write_report

_HOMES = {
    "Database": "data.database",
    "Gallery": "gallery.gallery",
    "Method": "methods",
    "Model": "model.model",
    "calibrate": "evaluation.calibration",
    "compare": "model.comparison",
    "create_method": "methods",
    "evaluate": "evaluation.evaluate",
    "open_database": "data.layouts",
    "read_scores": "metrics.scorefiles.scored",
    "write_report": "report",
}
__all__ = [*_HOMES, "InputError", "NoPalmError", "PalmtorchError", "Refusal", "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'palmtorch' has no attribute '{name}'")
    return getattr(import_module(f"palmtorch.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
