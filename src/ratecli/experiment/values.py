"""The types of the settings, each able to read itself from a flag's text."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ratecli.activations import ACTIVATIONS
from ratecli.errors import suggest
from ratecli.usercode import is_reference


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


def beta_parameters(inputs: str) -> tuple[float, float]:
    """The (a, b) of an input distribution. The uniform one is beta(1,1)."""
    if inputs == "uniform":
        return 1.0, 1.0
    number = r"\s*(\d+\.?\d*|\.\d+)\s*"
    match = re.fullmatch(rf"beta\({number},{number}\)", inputs)
    if not match or not all(float(group) > 0 for group in match.groups()):
        raise ValueError("Write uniform, or beta(a,b) with positive a and b, such as 'beta(2,5)'.")
    return float(match[1]), float(match[2])


def _check_inputs(inputs: str) -> str:
    beta_parameters(inputs)
    return inputs


def _check_activation(name: str) -> str:
    if name not in ACTIVATIONS and not is_reference(name):
        raise ValueError(suggest(name, ACTIVATIONS))
    return name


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


_ascending = AfterValidator(lambda values: tuple(sorted(set(values))))

Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_read_power_of_ten)]
Positive = Annotated[float, Field(gt=0, le=1e30, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, le=1e30, allow_inf_nan=False)]
Power = Annotated[float, Field(ge=-4, le=4, allow_inf_nan=False)]
Sizes = Annotated[tuple[Count, ...], BeforeValidator(_expand_doublings), _ascending]
Rates = Annotated[tuple[Positive, ...], BeforeValidator(_as_list), _ascending]
Decays = Annotated[tuple[NonNegative, ...], BeforeValidator(_as_list), _ascending]
Inputs = Annotated[str, AfterValidator(_check_inputs)]
ActivationName = Annotated[str, AfterValidator(_check_activation)]
