"""Small pieces of a message, for any layer."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

_MOST_LISTED = 6


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def abridged(items: Iterable[str]) -> str:
    listed = list(items)
    more = len(listed) - _MOST_LISTED
    return ", ".join(listed[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def dashed(setting: str) -> str:
    return setting.replace("_", "-")


def flag(setting: str) -> str:
    return "--no-check" if setting == "check" else f"--{dashed(setting)}"


def in_bytes(number: float) -> str:
    size = Decimal(number) / 2**30
    return (
        f"{size:.1f} GiB" if size < 100 else f"{size:,.0f} GiB" if size < 1e9 else f"{size:.2e} GiB"
    )
