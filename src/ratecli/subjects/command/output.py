"""The error in what a command printed."""

import json
import math
import re

_FORTRAN = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d+$)")
_SHOWN = 60  # characters


def error_in(output: str) -> float:
    """The last line is a number, or a JSON object with `error`. ValueError says why it is not."""
    if not (lines := output.strip().splitlines()):
        raise ValueError("it printed nothing")
    line = lines[-1].strip()
    try:
        value = json.loads(line)["error"] if line.startswith("{") else _FORTRAN.sub("e", line)
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        pass
    shown = line if len(line) <= _SHOWN else f"{line[: _SHOWN - 3]}..."
    raise ValueError(f'its last line, {shown!r}, is no finite number, nor JSON with one as "error"')
