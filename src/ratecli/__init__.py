"""Measure how fast neural networks converge. Whatever this module does not export is private."""

from typing import TYPE_CHECKING, Any

from ratecli.errors import InputError

if TYPE_CHECKING:
    from ratecli.api import Difference, Rate, compare, fit

__version__ = "0.2.0"
__all__ = ["Difference", "InputError", "Rate", "__version__", "compare", "fit"]


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that the command line starts without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'ratecli' has no attribute {name!r}")
    from ratecli import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
