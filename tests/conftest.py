import gc
import io
import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from ratecli.arrays import stream
from ratecli.cli.main import run
from ratecli.settings.options import Option, doublings, positive
from ratecli.subjects import registry
from ratecli.subjects.base import Result as JobResult
from ratecli.subjects.base import Subject

gc.set_threshold(50_000)  # each full collection walks all of torch
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0 or (self.status in (1, 3) and self.out), self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def fit(self):
        (fit,) = self.json["fits"]
        return fit

    @property
    def codes(self):
        return {warning["code"] for fit in self.json["fits"] for warning in fit["warnings"]}

    @property
    def prose(self):
        assert self.status == 0, self.err
        return " ".join(self.out.split())


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder, with `stdin` piped in."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("sys.path", sys.path.copy())

    def invoke(line, stdin=""):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        status = run(shlex.split(line))
        return Result(status, *capsys.readouterr())

    loaded = set(sys.modules)
    yield invoke
    for name in set(sys.modules) - loaded:  # the neighbours of a user's file
        if str(tmp_path) in str(getattr(sys.modules[name], "__dict__", {}).get("__file__")):
            del sys.modules[name]


@dataclass(frozen=True)
class MonteCarlo(Subject):
    """The mean square of the means of `size` normal numbers, which falls as 1 / size."""

    kind = "monte-carlo"
    sizes: tuple = Option((16, 64, 256, 1024), doublings, "N,...").help("The numbers in each mean.")
    spread: float = Option(1.0, positive, "SD").help("Their standard deviation.")

    def run(self, job, earlier, threads):
        draws = stream(job.seed, f"{job.size}").normal(0, self.spread, (200, job.size))
        return JobResult(job.row(float(np.mean(draws.mean(1) ** 2)), draws=draws.size))


@pytest.fixture
def toy(cli, monkeypatch):
    monkeypatch.setattr(registry, "SUBJECTS", [*registry.SUBJECTS, MonteCarlo])
    Path("s.yaml").write_text("kind: monte-carlo\nvary: {spread: [1, 3]}")
    return lambda flags="": cli(f"run s.yaml {flags}")
