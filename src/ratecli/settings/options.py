"""How an option is declared, and read from the text of its flag.

An option is a field of a record, which makes it a flag, a key in YAML and a keyword in Python.
This package imports no NumPy, since --help needs it.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple, Self

from ratecli.errors import InputError, flag, suggest
from ratecli.numerals import number
from ratecli.wording import spelled

Given = Mapping[str, Any]  # the settings that a user gave, mostly as text
Reader = Callable[[Any], Any]  # its ValueError ends a sentence that begins with the option's name

HIDDEN = "Extensions"  # the heading of the options that --help leaves out


class Option(NamedTuple):
    """Declare one as `depth: int = Option(2, whole(2), "L").help("...")`."""

    default: Any
    reader: Reader
    metavar: str | None  # None for a switch
    heading: str = ""  # in --help, if it is not that of its record
    optional: bool = False  # whether results list it only where it is not at its default
    description: str = ""

    def help(self, text: str) -> Any:
        """Make the record's field, with {default} filled in."""
        described = self._replace(description=text.replace("{default}", spelled(self.default)))
        return field(default=self.default, metadata={"option": described})

    def is_omitted(self, value: Any) -> bool:
        return self.optional and value in (None, self.default)

    def read(self, name: str, value: Any) -> Any:
        try:
            return self.reader(value)
        except ValueError as fault:
            raise InputError(f"{flag(name)} {fault}") from None


Switch = partial(Option, False, bool, None)


def derived(default: Any, kind: type | None = None) -> Any:
    """Declare a field that is no option, but was found out from a user's file or function.

    A run folder stores it, so that the run can be read without those. `kind` is its dataclass.
    """
    return field(default=default, metadata={"derived": kind})


@dataclass(frozen=True)
class Record:
    """A record holds some options, other records, and what has been derived from them.

    Users know only the options' names, so each method here reaches into the inner records too.
    """

    heading: ClassVar[str] = HIDDEN

    @classmethod
    @cache
    def options(cls) -> Mapping[str, Option]:
        found: dict[str, Option] = {}
        for one in fields(cls):
            if declared := one.metadata.get("option"):
                found[one.name] = declared._replace(heading=declared.heading or cls.heading)
            elif isinstance(one.default, Record):
                found |= one.default.options()
        return found

    @classmethod
    def read(cls, given: Given, **parts: Any) -> Self:
        """Read the names that it knows, and pass over others. `parts` are any further fields."""
        for one in fields(cls):
            if (declared := one.metadata.get("option")) and one.name in given:
                parts[one.name] = declared.read(one.name, given[one.name])
            elif "derived" in one.metadata and one.name in given:
                kind, found = one.metadata["derived"], from_json(given[one.name])
                parts[one.name] = kind(**found) if kind else found
            elif isinstance(one.default, Record):
                parts[one.name] = one.default.read(given)
        return cls(**parts)

    def values(self) -> dict[str, Any]:
        return self._flat("option")

    def findings(self) -> dict[str, Any]:
        return {name: in_json(value) for name, value in self._flat("derived").items() if value}

    def _flat(self, marked: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for one in fields(self):
            if isinstance(value := getattr(self, one.name), Record):
                found |= value._flat(marked)
            elif marked in one.metadata:
                found[one.name] = value
        return found

    def changed(self, **values: Any) -> Self:
        """Return a copy with these values, wherever it has fields of those names."""
        changes = {}
        for one in fields(self):
            if isinstance(inner := getattr(self, one.name), Record):
                changes[one.name] = inner.changed(**values)
            elif one.name in values:
                changes[one.name] = values[one.name]
        return replace(self, **changes)


def in_json(value: Any) -> Any:
    """Return a setting's value in strict JSON, which has no infinity."""
    if is_dataclass(value):
        return {name: in_json(part) for name, part in vars(value).items()}
    if isinstance(value, tuple):
        return list(map(in_json, value))
    return "infinite" if value == math.inf else str(value) if isinstance(value, str) else value


def from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: from_json(part) for name, part in value.items()}
    return tuple(value) if isinstance(value, list) else math.inf if value == "infinite" else value


# Readers


def refusal(value: Any, remedy: str) -> ValueError:
    return ValueError(f"cannot be {_shown(value)}. {remedy}")


def text(value: Any) -> str:
    """Read text that is not empty. A `usercode.Carried` stays as it is."""
    if not str(value).strip() or "\0" in str(value):
        raise ValueError("is empty or unreadable. Give it a value, or drop it.")
    return value if isinstance(value, str) else str(value)


def choice(*names: str) -> Reader:
    def read(value: Any) -> str:
        if value not in names:
            raise refusal(value, suggest(str(value), names))
        return value

    return read


def real(least: float = -math.inf, most: float = math.inf, above: bool = False) -> Reader:
    """Make a reader of finite numbers. With `above`, `least` itself is refused."""

    def read(value: Any) -> float:
        if not math.isfinite(found := _float(value)):
            raise ValueError(f"must be a finite number, not {_shown(value)}.")
        if above and found <= least:
            raise ValueError(f"must be above {least:g}, not {value}.")
        return _within(least, found, most, value)

    return read


def whole(least: int = 1, most: int = 10**9) -> Reader:
    """Make a reader of whole numbers, of which 1e4 is one too."""

    def read(value: Any) -> int:
        if not (found := _float(value)).is_integer():
            raise ValueError(f"must be a whole number, not {_shown(value)}.")
        return _within(least, int(value if str(value).isdecimal() else found), most, value)

    return read


positive, non_negative, power = real(0, 1e30, above=True), real(0, 1e30), real(-4, 4)


def quantity(value: Any) -> float:
    """Read it as a table would, like 1/64 or 70B. A leading 0 is that of a split 10,000."""
    found = number(typed := str(value).strip(), ".", sizes=True)
    if not 1e-150 < found < 1e150 or (typed.isdecimal() and typed.startswith("0")):
        raise ValueError(
            "must be a number above 0, such as 1e4 or 0.001, and between 1e-150 and 1e150, not "
            f"{_shown(value)}."
        )
    return found


def listed(item: Reader) -> Reader:
    return lambda value: tuple(map(item, _items(value)))


def ascending(item: Reader) -> Reader:
    return lambda value: tuple(sorted(set(map(item, _items(value)))))


def doublings(value: Any) -> tuple[int, ...]:
    """Read sizes, among which `8..128` stands for 8, 16, 32, 64, 128."""
    sizes: list[Any] = []
    for item in _items(value):
        if not (match := re.fullmatch(r"(\d{1,18})\s*\.\.\s*(\d{1,18})", str(item))):
            sizes.append(item)
            continue
        low, high = int(match[1]), int(match[2])
        if not 0 < low <= high:
            raise refusal(value, "A range must rise from 1 or more, as 8..128 does.")
        sizes += [low << shift for shift in range((high // low).bit_length())]
        if sizes[-1] != high:
            raise refusal(
                value,
                f"A range doubles, so write {low}..{sizes[-1]} or {low}..{2 * sizes[-1]}, or list "
                "the sizes with commas.",
            )
    return ascending(whole())(sizes)


def halvings(value: Any) -> tuple[float, ...]:
    """Read steps, which may be fractions. `1/8..1/32` stands for 1/8, 1/16, 1/32."""
    steps: list[float] = []
    for item in _items(value):
        try:
            ends = sorted(_fraction(end) for end in str(item).split("..", 1))
            times = round(math.log2(ends[-1] / ends[0]))
        except (ValueError, ArithmeticError):
            remedy = "Write steps above 0, like 0.1,0.05,0.025 or 1/8..1/128."
            raise refusal(value, remedy) from None
        if not math.isclose(ends[0] * 2**times, ends[-1]):
            remedy = "A range halves, as 1/8..1/128 does. List other steps with commas."
            raise refusal(value, remedy)
        steps += (ends[-1] / 2**k for k in range(times + 1))
    return ascending(positive)(steps)


def split_list(text: str) -> list[str]:
    """Split at the commas outside parentheses, so that `beta(2,5)` stays whole."""
    items, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items]


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, str):
        return split_list(value)
    return value if isinstance(value, list | tuple | set) else [value]


def _fraction(text: str) -> float:
    top, bar, bottom = text.partition("/")
    return float(top) / (float(bottom) if bar else 1)


def _float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _within(least: float, found: Any, most: float, typed: Any) -> Any:
    if found < least:
        raise ValueError(f"must be at least {least:g}, not {typed}.")
    if found > most:
        raise ValueError(f"must be at most {most:,}, not {typed}.")
    return found


def _shown(value: Any) -> str:
    return str(value).strip() or "empty"
