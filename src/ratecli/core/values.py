"""The types of the settings, each able to read itself from a flag's text."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    WrapValidator,
)
from pydantic_core import ErrorDetails

from ratecli.errors import InputError, suggest
from ratecli.wording import flag

Given = Mapping[str, Any]  # the settings that a user gave, mostly as text
Model = TypeVar("Model", bound=BaseModel)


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


def spelled(setting: Any) -> str:
    """A setting's value, as it would be typed."""
    if isinstance(setting, list | tuple):
        return ",".join(map(spelled, setting))
    if isinstance(setting, float):
        return f"{setting:.12g}"
    return str(setting).lower() if isinstance(setting, bool | None) else str(setting)


def _read_power_of_ten(value: Any) -> Any:
    """`1e4` is a whole number too."""
    return float(value) if re.fullmatch(r"\d+(\.\d+)?[eE]\d", str(value)) else value


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return split_list(value)
    return value if isinstance(value, list | tuple) else [value]


def _expand_doublings(value: Any) -> list[Any]:
    """`8..128` stands for 8, 16, 32, 64, 128."""
    sizes: list[Any] = []
    for item in _as_list(value):
        if not (match := re.fullmatch(r"(\d{1,18})\s*\.\.\s*(\d{1,18})", str(item))):
            sizes.append(item)
            continue
        low, high = int(match[1]), int(match[2])
        if not 0 < low <= high:
            raise ValueError("A range must rise from 1 or more, as 8..128 does.")
        doublings = [low << shift for shift in range((high // low).bit_length())]
        if doublings[-1] != high:
            raise ValueError(
                f"A range doubles, so write {low}..{doublings[-1]} or {low}..{2 * doublings[-1]}, "
                "or list the sizes with commas."
            )
        sizes.extend(doublings)
    return sizes


def _expand_halvings(value: Any) -> list[Any]:
    """A step may be a fraction, and `1/8..1/32` stands for 1/8, 1/16, 1/32."""
    steps: list[float] = []
    for item in _as_list(value):
        try:
            ends = sorted(_fraction(end) for end in str(item).split("..", 1))
            halvings = round(math.log2(ends[-1] / ends[0]))
        except (ValueError, ArithmeticError):
            raise ValueError("Write steps above 0, like 0.1,0.05,0.025 or 1/8..1/128.") from None
        if not math.isclose(ends[0] * 2**halvings, ends[-1]):
            raise ValueError("A range halves, as 1/8..1/128 does. List other steps with commas.")
        steps += (ends[-1] / 2**k for k in range(halvings + 1))
    return steps


def _fraction(text: str) -> float:
    top, bar, bottom = text.partition("/")
    return float(top) / (float(bottom) if bar else 1)


_ascending = AfterValidator(lambda values: tuple(sorted(set(values))))

Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_read_power_of_ten)]
Positive = Annotated[float, Field(gt=0, le=1e30, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, le=1e30, allow_inf_nan=False)]
Power = Annotated[float, Field(ge=-4, le=4, allow_inf_nan=False)]
Sizes = Annotated[tuple[Count, ...], BeforeValidator(_expand_doublings), _ascending]
Name = Annotated[
    str, WrapValidator(lambda name, as_text: name if isinstance(name, str) else as_text(name))
]  # which leaves a `usercode.Carried` as it is
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_list), _ascending]
Steps = Annotated[tuple[Positive, ...], BeforeValidator(_expand_halvings), _ascending]
Rates = Annotated[tuple[Positive, ...], BeforeValidator(_as_list), _ascending]
Decays = Annotated[tuple[NonNegative, ...], BeforeValidator(_as_list), _ascending]


def validate(kind: type[Model], given: Given) -> Model:
    try:
        return kind(**given)
    except ValidationError as error:
        raise InputError(_explain(error.errors()[0])) from None


def _explain(fault: ErrorDetails) -> str:
    name, value, context = str(fault["loc"][0]), fault["input"], fault.get("ctx", {})
    shown = value if str(value).strip() else "empty"
    match fault["type"]:
        case "value_error":
            return f"{flag(name)} cannot be {shown}. {context['error']}"
        case "literal_error":
            choices = re.findall(r"'(\w+)'", context["expected"])
            return f"{flag(name)} cannot be {shown}. {suggest(str(value), choices)}"
        case "greater_than_equal":
            need = f"at least {context['ge']:g}"
        case "greater_than":
            need = f"above {context['gt']:g}"
        case "less_than_equal" | "less_than":
            need = f"at most {next(iter(context.values())):g}"
        case kind:
            need = "a whole number" if kind.startswith("int") else "a finite number"
    return f"{flag(name)} must be {need}, not {shown}."
