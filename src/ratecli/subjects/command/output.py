"""The numbers in what a command printed."""

import json
import math
import re
from contextlib import suppress
from typing import Any

ERROR = "error"  # the key that is fitted unless others are asked for, and that of a bare number

_FORTRAN = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d+$)")
_SHOWN = 60  # characters


def numbers_in(output: str) -> dict[str, float]:
    """The last line is a number, or a JSON object with some. ValueError says why it is not."""
    if not (lines := output.strip().splitlines()):
        raise ValueError("it printed nothing")
    line = lines[-1].strip()
    with suppress(ValueError, RecursionError):
        values = json.loads(line) if line.startswith("{") else {ERROR: _FORTRAN.sub("e", line)}
        if found := {key: float(value) for key, value in values.items() if _is_number(value)}:
            return found
    shown = line if len(line) <= _SHOWN else f"{line[: _SHOWN - 3]}..."
    raise ValueError(f"its last line, {shown!r}, is no finite number, nor JSON that holds one")


def _is_number(value: Any) -> bool:
    with suppress(ValueError, TypeError, OverflowError):
        return not isinstance(value, bool) and math.isfinite(float(value))
    return False
