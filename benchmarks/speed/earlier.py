"""The kernel of release 0.1.0, from git history, importable beside today's under another name."""

import io
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from trainers import Cell, Train

COMMIT = "692d63b41c4bf6a488b08c478326ec37e9af9b62"
FOLDER = tempfile.TemporaryDirectory()


@cache
def _trainers() -> ModuleType:
    command = "git", "archive", COMMIT, "src", "benchmarks/speed/trainers.py"
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in (member for member in files if member.name.endswith(".py")):
            name = member.name.replace("benchmarks/speed", "src/ratecli")
            path = Path(FOLDER.name, name.replace("src/ratecli", "ratecli_0_1"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files.extractfile(member).read().replace(b"ratecli", b"ratecli_0_1"))
    sys.path.append(FOLDER.name)
    return import_module("ratecli_0_1.trainers")


def first_release(cell: Cell) -> Train:
    old = _trainers()
    old.DIM = cell.dim  # a constant there, which the cell reads when it first trains
    return old.fused(old.Cell(cell.n, cell.width, cell.depth, cell.activation, cell.steps))
