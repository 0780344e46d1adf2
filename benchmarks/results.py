"""What the benchmarks of exponents share: a command's result, and an exponent as a cell."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def ratecli_json(*arguments: str | Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "ratecli", *arguments, "--json", "--quiet"]
    return json.loads(subprocess.check_output(command))


def interval(value: float, limits: Any, digits: int = 2) -> str:
    value_text, *ends = (f"{number:.{digits}f}" for number in (value, *(limits or ())))
    return f"{value_text} [{', '.join(ends)}]" if ends else value_text


def remarks(fit: dict[str, Any]) -> list[str]:
    """The defaults that were raised, and the warnings."""
    raised = [f"{one['setting']} raised to {one['to']}" for one in fit["mended"]]
    return [*raised, *dict.fromkeys(warning["code"] for warning in fit["warnings"])]
