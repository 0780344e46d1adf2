"""Read the flags that say what to ask of the curves: the fit, the gate and the names."""

import math
from typing import Any

from ratecli.app.flags import GATE
from ratecli.core.analysis import Question
from ratecli.core.naming import Naming
from ratecli.core.values import split_list
from ratecli.errors import InputError
from ratecli.stats.gate import Gate
from ratecli.stats.options import Options
from ratecli.tables import numbers


def read_question(flags: dict[str, Any]) -> Question:
    """This removes the flags that it reads."""
    naming = Naming(
        _texts("labels", flags),
        _texts("size_label", flags),
        text_of("--error-label", flags.pop("error_label", None)),
        flags.pop("title", None),
    )
    versus = text_of("--versus", flags.pop("versus", None))
    return Question(_options(flags), _gate(flags), versus, naming, flags.pop("details", False))


def _texts(name: str, flags: dict[str, Any]) -> tuple[str, ...]:
    return tuple(split_list(flags.pop(name))) if name in flags else ()


def _options(flags: dict[str, Any]) -> Options:
    ends = (text := flags.pop("range", ":")).split(":")
    if len(ends) != 2:
        raise InputError(f"--range cannot be {text}. Write it like 32:512, 32: or :512.")
    low, high = (number("Each end of --range", end) if end.strip() else None for end in ends)
    return Options(
        number("--level", flags.pop("level", "0.95")),
        (low, high),
        flags.pop("average", "log"),
        flags.pop("floor", False),
        flags.pop("deterministic", False),
        flags.pop("law", None),
        tuple(
            tuple(positive("Each size of --predict", size) for size in sizes.split(":"))
            for sizes in _texts("predict", flags)
        ),
        positive("--reach", flags.pop("reach")) if "reach" in flags else None,
        limit=number("--limit", flags.pop("limit")) if "limit" in flags else None,
        no_floor=flags.pop("no_floor", False),
        error_column=tuple(dict.fromkeys(_texts("error_column", flags))),
    )


def _gate(flags: dict[str, Any]) -> Gate | None:
    if not flags.keys() & {*GATE, "max_ratio"}:
        return None
    return Gate(
        number("--min", flags.pop("min")) if "min" in flags else -math.inf,
        number("--max", flags.pop("max")) if "max" in flags else math.inf,
        flags.pop("strict", False),
        tuple(code.strip() for code in flags.pop("allow", "").split(",") if code.strip()),
        positive("--max-ratio", flags.pop("max_ratio")) if "max_ratio" in flags else None,
    )


def number(what: str, text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{what} must be a finite number, not {text.strip() or 'empty'}.")


def text_of(what: str, text: str | None) -> str | None:
    if text is not None and (not text.strip() or "\0" in text):
        raise InputError(f"{what} is empty or unreadable. Give it a value, or drop it.")
    return text


def positive(what: str, text: str) -> float:
    """It may be written as in a table, like 1/64 or 70B. A leading 0 is that of a split 10,000."""
    value = numbers.number(text.strip(), ".", sizes=True)
    if not 1e-150 < value < 1e150 or (text.isdecimal() and text.startswith("0")):
        raise InputError(
            f"{what} must be a number above 0, such as 1e4 or 0.001, and between 1e-150 and "
            f"1e150, not {text.strip() or 'empty'}."
        )
    return value
