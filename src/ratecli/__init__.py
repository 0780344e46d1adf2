"""Measure how fast neural networks converge. Whatever this module does not export is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ratecli.errors import InputError, RunError
from ratecli.version import __version__

if TYPE_CHECKING:
    from ratecli.api.arrays import Difference, Rate, compare, fit
    from ratecli.api.studies import Report, Trained, load, load_model, measure, train

__all__ = ["Difference", "InputError", "Rate", "Report", "RunError", "Trained", "__version__"]
__all__ += ["compare", "fit", "load", "load_model", "measure", "train"]


def __getattr__(name: str) -> Any:
    """Load the API on first use, so that the command line starts without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'ratecli' has no attribute {name!r}")
    module = "arrays" if name in ("fit", "compare", "Rate", "Difference") else "studies"
    return getattr(import_module(f"ratecli.api.{module}"), name)


def __dir__() -> list[str]:
    return __all__
