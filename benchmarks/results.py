"""What the benchmarks of exponents share: a command's result, and an exponent as a cell."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def ratecli_json(*arguments: str | Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "ratecli", *arguments, "--json", "--quiet"]
    return json.loads(subprocess.check_output(command))


def interval(value: float, limits: Any) -> str:
    return f"{value:.2f} [{limits[0]:.2f}, {limits[1]:.2f}]" if limits else f"{value:.2f}"
