"""The errors that users see as one line.

A message names a setting by a placeholder, as in f"Raise {flag.held_out}.", since each front end
has its own spelling: --held-out on the command line, and held_out in Python.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from ratecli.wording import as_flag, as_keyword

NO_TORCH = (
    "Training needs PyTorch, which is not installed. Install it with pip install torch; the README "
    "has a smaller install for CPUs. Tables and stored runs can be fitted without it."
)
_MARK = "\ufdd0"  # Unicode keeps this character out of text, for programs to use
_NO_MEMORY = "out of memory|can't allocate memory|not enough memory|bad_alloc|Invalid buffer size"


class _Placeholders:
    def __call__(self, setting: str) -> str:
        return f"{_MARK}{setting}{_MARK}"

    def __getattr__(self, setting: str) -> str:
        return self(setting)


flag = _Placeholders()


def filled_in(message: str, spelling: Callable[[str], str] = as_flag) -> str:
    """Return the message with a setting's name in the place of each placeholder."""
    parts = message.split(_MARK)
    parts[1::2] = map(spelling, parts[1::2])
    return "".join(parts)


class ExplainedError(Exception):
    """An error whose message names the cause and the remedy, in the command line's spelling."""

    report: Any = None  # in Python: what was measured, if that came to an end before the error

    def __init__(self, message: str, setting: str | None = None) -> None:
        """Keep the message, and the `setting` at fault if it is not the first one named there."""
        super().__init__(filled_in(message))
        self.template, self.setting = message, setting

    @property
    def settings(self) -> list[str]:
        """Return the settings that may be at fault, the likeliest first."""
        return [name for name in (self.setting, *self.template.split(_MARK)[1:2]) if name]

    def add_place(self, place: str) -> None:
        """Begin the message with where the fault lies."""
        self.template = place + self.template
        self.respell(as_flag)

    def respell(self, spelling: Callable[[str], str]) -> None:
        self.args = (filled_in(self.template, spelling),)


class InputError(ExplainedError):
    """An error in the usage or the input."""


class RunError(ExplainedError):
    """The input was sound, but the work could not finish."""


class InterruptError(Exception):
    """An interruption by Ctrl-C, whose message says what became of the work."""


@contextmanager
def naming_keywords() -> Iterator[None]:
    """Make the errors raised in this block name Python's keywords instead of flags."""
    try:
        yield
    except ExplainedError as error:
        error.respell(as_keyword)
        raise


def is_out_of_memory(error: BaseException) -> bool:
    """Say whether memory ran out. torch has a class for it only on CUDA; elsewhere words tell."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and re.search(_NO_MEMORY, str(error)) is not None


def refuse_newer(number: object, known: int, place: object) -> None:
    """Refuse a stored file whose format number is past the `known` one."""
    if isinstance(number, int | float) and number > known:
        raise InputError(f"{place} has format {number}, newer than {known}. Upgrade ratecli.")


def suggest(given: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Suggest a remedy for a name that is not among `choices`: the nearest one, or all of them."""
    names = list(choices)
    if near := get_close_matches(given.lower(), names, n=1):
        return f"Did you mean {near[0]}?"
    return otherwise or f"Choose from {', '.join(names)}."


def describe(error: BaseException) -> str:
    """Describe someone else's exception briefly enough to quote it within a line."""
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
