"""The errors that users see as one line."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

NO_TORCH = (
    "Training needs PyTorch, which is not installed. Install it with pip install torch; the README "
    "has a smaller install for CPUs. Tables and stored runs can be fitted without it."
)
_NO_MEMORY = "out of memory|can't allocate memory|not enough memory|bad_alloc|Invalid buffer size"


class InputError(Exception):
    """Bad usage or input. The message names the cause and the remedy."""

    def __init__(self, message: str, setting: str | None = None) -> None:
        """`setting` is the one at fault, if the cause does not name its flag."""
        super().__init__(message)
        self.setting = setting

    @property
    def settings(self) -> list[str]:
        """Those that may be at fault, the likeliest first."""
        flags = re.findall(r"--([a-z][a-z-]*)", str(self).partition(". ")[0])
        return [name.replace("-", "_") for name in (*flags, self.setting) if name]


class RunError(Exception):
    """The input was sound, but the work could not finish."""


class InterruptError(Exception):
    """Ctrl-C, with what became of the work."""


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for this only on CUDA. On the CPU and MPS, only its words tell."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and re.search(_NO_MEMORY, str(error)) is not None


def refuse_newer(number: object, known: int, place: object) -> None:
    """Refuse a stored file whose format number is past the `known` one."""
    if isinstance(number, int | float) and number > known:
        raise InputError(f"{place} has format {number}, newer than {known}. Upgrade ratecli.")


def suggest(given: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The remedy for a name that is not among `choices`: the nearest one, or else all of them."""
    names = list(choices)
    if near := get_close_matches(given.lower(), names, n=1):
        return f"Did you mean {near[0]}?"
    return otherwise or f"Choose from {', '.join(names)}."


def describe(error: BaseException) -> str:
    """Someone else's exception, short enough to quote within a line."""
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
