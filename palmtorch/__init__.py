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
    from palmtorch.evaluation.report import write_report
    from palmtorch.evaluation.scorefiles.scored import read_scores
    from palmtorch.gallery.comparison import compare
    from palmtorch.gallery.gallery import Gallery
    from palmtorch.methods import Method, create_method
    from palmtorch.methods.model import Model


__all__ = [
    "Database",
    "Gallery",
    "InputError",
    "Method",
    "Model",
    "NoPalmError",
    "PalmtorchError",
    "Refusal",
    "__version__",
    "calibrate",
    "compare",
    "create_method",
    "evaluate",
    "open_database",
    "read_scores",
    "write_report",
]

_HOMES = {
    "Database": "data.database",
    "Gallery": "gallery.gallery",
    "Method": "methods",
    "Model": "methods.model",
    "calibrate": "evaluation.calibration",
    "compare": "gallery.comparison",
    "create_method": "methods",
    "evaluate": "evaluation.evaluate",
    "open_database": "data.layouts",
    "read_scores": "evaluation.scorefiles.scored",
    "write_report": "evaluation.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'palmtorch' has no attribute '{name}'")
    return getattr(import_module(f"palmtorch.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
