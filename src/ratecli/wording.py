"""Small pieces of a message, for any layer."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

_MOST_LISTED = 6
_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def abridged(items: Iterable[str], most: int = _MOST_LISTED) -> str:
    listed = list(items)
    more = len(listed) - most
    return ", ".join(listed[:most]) + (f" and {more:,} more" if more > 0 else "")


def dashed(setting: str) -> str:
    return setting.replace("_", "-")


def as_flag(setting: str) -> str:
    return "--no-check" if setting == "check" else f"--{dashed(setting)}"


def as_keyword(setting: str) -> str:
    return "no_check" if setting == "check" else setting


def spelled(setting: Any) -> str:
    """Write a setting's value as it would be typed."""
    if isinstance(setting, list | tuple):
        return ",".join(map(spelled, setting))
    if isinstance(setting, float):
        return f"{setting:.12g}"
    return str(setting).lower() if isinstance(setting, bool | None) else str(setting)


def printable(text: str) -> str:
    """Spell out the text's line breaks, terminal escapes and reversals of direction."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def in_bytes(number: float) -> str:
    size = Decimal(number) / 2**30
    return (
        f"{size:.1f} GiB" if size < 100 else f"{size:,.0f} GiB" if size < 1e9 else f"{size:.2e} GiB"
    )
