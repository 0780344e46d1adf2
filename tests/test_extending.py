"""Each kind of extension is one definition and one line in a registry. The rest comes free."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import ratecli
from ratecli.activations import ACTIVATIONS, Activation
from ratecli.arrays import stream
from ratecli.render.formats import FORMATS
from ratecli.stats.law import LAWS, Family, Law, straight
from ratecli.subjects.network.search.base import Search
from ratecli.subjects.network.search.trials import Winner
from ratecli.subjects.network.solvers.base import Solver
from ratecli.subjects.network.solvers.registry import SOLVERS
from ratecli.targets import catalog
from ratecli.targets.expression import Expression

SMALL = "--samples 16..64 --width 4 --steps 20 --repeats 3 --json"


def test_a_new_subject_is_measured_and_gated(toy):
    for fit in toy("--json").json["fits"]:
        assert fit["alpha"] == pytest.approx(1, abs=0.05)
        assert fit["constant"] == pytest.approx(fit["settings"]["spread"] ** 2, rel=0.2)
    assert [toy(f"--min {bound}").status for bound in (0.9, 1.1, 1)] == [0, 1, 3]
    assert "does not apply to the kind monte-carlo" in toy("--depth 3").err
    report = ratecli.measure(kind="monte-carlo", vary={"spread": [1, 3]})
    assert report.to_dict() == toy("--json").json


def test_a_new_subject_is_sharded_and_resumed(cli, toy):
    whole = toy("--json").json
    assert toy("--out run --shard 0/2 --json").json["jobs"] == 32
    assert toy("--out run --dry-run --json").json["stored"] == 32
    assert toy("--out run --json").json == whole
    assert toy("--out run --repeats 9 --dry-run --json").json["stored"] == 64
    assert cli("fit run --json").json["fits"] == whole["fits"]
    assert cli("fit run/measurements.csv --json").json["fits"][0]["ci"] == whole["fits"][0]["ci"]


def test_a_new_subject_has_every_output(cli, toy):
    for name in FORMATS:
        assert "spread" in toy(f"--out run --format {name}").out
        assert cli(f"compare run --format {name}").status == 0
    assert "exponent" in toy("--plot a.png").out
    assert cli("report run").status == 0
    assert Path("a.png").exists()
    assert Path("run/report/exponents.pdf").exists()


def test_a_new_solver(cli, monkeypatch):
    class StartOnly(Search):
        def tune(self):
            return Winner(self._first_start(self.task, stream(self.task.seed, "start")), 0.0)

    class Untrained(Solver):
        title = "No training"

        def search(self):
            return StartOnly

    monkeypatch.setitem(SOLVERS, "none", Untrained())
    still = cli(f"fit {SMALL} --solver adam --lr 1e-20 --engine torch").fit["errors"]
    assert cli(f"fit {SMALL} --solver none").fit["errors"] == pytest.approx(still, rel=1e-4)


def test_a_new_law(cli, monkeypatch):
    @dataclass(frozen=True)
    class WithLogarithm(Law):
        bends = True

        def __call__(self, x):
            return super().__call__(x) + np.log(x)

        def tangents(self, x, measured=None):
            return np.column_stack([-x, np.ones_like(x)])

    def fit(x, centres):
        return WithLogarithm(**vars(straight(x, centres - np.log(x))))

    monkeypatch.setitem(LAWS, "log", Family(fit, 2))
    runs = ((n, seed) for n in (8, 16, 32, 64) for seed in (-1, 0, 1))
    rows = (f"{n},{seed},{math.log(n) * n ** (-2 + seed / 100)}\n" for n, seed in runs)
    found = cli("fit - --law log --json --plot a.png", "n,seed,error\n" + "".join(rows)).fit
    assert (found["alpha"], found["stderr"]) == pytest.approx((2, 0.01 / math.sqrt(3)))


def test_a_new_output_format(cli, monkeypatch):
    monkeypatch.setitem(FORMATS, "bare", lambda analysis: f"{analysis.fits[0].alpha:.3f}\n")
    assert cli("fit - --format bare", "n,error\n1,4\n2,1").out == "2.000\n"


def test_a_new_target_family(cli, monkeypatch):
    cubic = catalog.Family(lambda dim, s, rng: Expression("x1^3", dim), math.inf)
    monkeypatch.setitem(catalog.FAMILIES, "cubic", cubic)
    errors = [cli(f"fit {SMALL} --target {name}").fit["errors"] for name in ("cubic", "x1^3")]
    assert errors[0] == errors[1]


def test_a_new_activation(cli, monkeypatch):
    record = Activation("atan", "torch:atan", math.inf, 1, "heaviside-like")
    monkeypatch.setitem(ACTIVATIONS, "atan", record)
    Path("mine.py").write_text("from torch import atan")
    new, own = (cli(f"fit {SMALL} --activation {name}").fit for name in ("atan", "mine.py:atan"))
    assert (new["errors"], new["activation"]["smoothness"]) == (own["errors"], "infinite")
