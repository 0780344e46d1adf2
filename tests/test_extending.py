"""Each kind of extension is one file and at most one line in a list. The rest comes free."""

import json
import math
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import expit

import ratecli
from ratecli.activations import ACTIVATIONS, Activation
from ratecli.arrays import stream
from ratecli.nets.losses import Loss, Units
from ratecli.nets.search import Search
from ratecli.nets.solvers import SOLVERS
from ratecli.nets.solvers.base import Solver
from ratecli.nets.tuning import Winner
from ratecli.problems.approximation import Approximation, FittingPoints
from ratecli.problems.registry import PROBLEMS
from ratecli.problems.samples import FromSamples, TargetSample
from ratecli.render.show import FORMATS
from ratecli.settings.options import Option, choice, whole
from ratecli.stats.evidence import numbers
from ratecli.stats.law import LAWS, Family, Law, straight
from ratecli.subjects.checks import CHECKS, check
from ratecli.targets import catalog
from ratecli.targets.expression import Expression

SMALL = "--samples 16..64 --width 4 --steps 20 --repeats 3 --json"


@pytest.fixture
def listed(request):
    """Add a line to a list, for the length of the test."""

    def add(registry, entry):
        registry.insert(0, entry)
        request.addfinalizer(lambda: registry.remove(entry))

    return add


@pytest.mark.slow
def test_a_new_setting_is_one_field(cli):
    """In a copy of the package, since the command line is built when it is imported."""
    shutil.copytree(Path(ratecli.__file__).parent, "ratecli")
    file, last = Path("ratecli/settings/curve.py"), '    heading = "Training"\n'
    field = '    momentum: float = Option(0.9, real(0, 1), "M").help("Default: {default}.")\n'
    file.write_text(file.read_text("utf-8").replace(last, last + field), "utf-8")

    def python(*arguments):
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        return done.stdout + done.stderr

    assert re.search(r"--momentum M +Default: 0.9.", python("-m", "ratecli", "help", "fit"))
    plan = python("-m", "ratecli", "compare", "--vary", "momentum=0.5,0.7", "--dry-run", "--json")
    assert [curve["settings"]["momentum"] for curve in json.loads(plan)["curves"]] == [0.5, 0.7]
    Path("s.yaml").write_text("depth: 3\nmomentum: 2")
    assert "line 2: --momentum must be at most 1" in python("-m", "ratecli", "run", "s.yaml")
    assert "Error: momentum must be at" in python("-c", "import ratecli; ratecli.train(momentum=2)")


def test_a_new_warning_is_one_rule(cli, toy, request):
    @check("few-draws", "doubt", "too few numbers were drawn", draws=float)
    def few_draws(fit):
        if len(sizes := fit.runs.size[numbers(fit.runs, "draws") < 5000]):
            yield f"At {fit.axis.at(sizes)}, few numbers were drawn. Begin at a larger size."

    request.addfinalizer(CHECKS.pop)
    result = toy("--min 0.5 --out run --json")
    assert (result.status, result.codes) == (3, {"few-draws"})
    assert "in doubt, as too few numbers were drawn" in result.json["gate"]["reason"]
    assert toy("--min 0.5 --strict --allow few-draws").status == 0
    assert toy("--min 0.5 --range 64:").status == 0
    assert "| in doubt |" in cli("fit run --format markdown").out
    assert "few-draws" in cli("fit run/measurements.csv --json").codes


# A problem with a loss of the network's derivative: it is told f at the first point, and f' at the
# others.


class OfSlopes(Loss):
    derivatives = 1

    def units(self):
        return Units()

    def seen(self, signal):
        values, slopes = signal
        return torch.cat([values[:1], slopes[1:]])


class SlopePoints(FittingPoints):
    has_plain_loss = False

    def loss(self, plain=False):
        rule = self.probe("fitting")
        return OfSlopes(
            rule.x,
            np.append(rule.values[:1], rule.gradients[1:]),
            np.full(len(rule.x), 1 / len(rule.x)),
        )


@dataclass(frozen=True)
class Antiderivative(Approximation):
    told: str = Option("slopes", choice("slopes"), "WHAT").help("What the network is told.")

    @classmethod
    def suits(cls, given):
        return "told" in given

    def split(self, seed, size, parameters):
        return SlopePoints(self, seed, size, parameters)


@pytest.mark.slow
@pytest.mark.parametrize(("solver", "steps", "most"), [("lm", 10, 1e-4), ("adam", 300, 0.03)])
def test_a_new_problem_with_a_loss_of_derivatives(cli, listed, solver, steps, most):
    listed(PROBLEMS, Antiderivative)
    settings = {"target": "sin(3*x1)", "activation": "tanh", "widths": [3, 8], "repeats": 1}
    report = ratecli.measure(
        told="slopes", solver=solver, steps=steps, no_check=True, out="run", **settings
    )
    assert report.fits[0].errors[-1] < most
    assert cli("fit run --json").json["fits"] == report.to_dict()["fits"]


# A problem with a loss for classes: the target is the logarithm of the odds of the label 1.


class Logistic(Loss):
    of_squares = False

    def units(self):
        return Units()

    def objective(self, function, progress):
        logits = function(self.x)
        return self.weights @ (torch.nn.functional.softplus(logits) - self.y[:, None] * logits)

    def newton(self, output, iteration):
        chances = output.sigmoid()
        curvature = chances * (1 - chances) + 1e-9
        squares = Loss(self.x, output + (self.y - chances) / curvature, self.weights * curvature)
        return squares, lambda found: self.objective(lambda _: found[:, None], 1)


class Labelled(TargetSample):
    has_plain_loss = False

    def loss(self, plain=False):
        x, logits = self.drawn
        labels = stream(self.seed, "labels").random(len(x)) < expit(logits)
        return Logistic(x, labels.astype(float), np.full(len(x), 1 / len(x)))


@dataclass(frozen=True)
class Classification(FromSamples):
    is_noisy = True

    outcomes: int = Option(2, whole(2, 2), "K").help("The number of classes.")

    @classmethod
    def suits(cls, given):
        return "outcomes" in given

    def split(self, seed, size, parameters=0):
        return Labelled(self, seed, size)


@pytest.mark.slow
@pytest.mark.parametrize(("solver", "steps"), [("lm", 8), ("adam", 200)])
def test_a_new_problem_with_a_loss_for_classes(cli, listed, solver, steps):
    """Squares of the labels would give the chances, whose mse from the log odds is over 2."""
    listed(PROBLEMS, Classification)
    settings = {"target": "6*x1 - 3", "noise": 0, "width": 3, "samples": [500, 8000], "repeats": 2}
    report = ratecli.measure(
        outcomes=2, solver=solver, steps=steps, weight_decay=1e-5, no_check=True, **settings
    )
    assert report.fits[0].errors[-1] < 0.05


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


@pytest.mark.slow
def test_a_new_subject_has_every_output(cli, toy):
    for name in FORMATS:
        assert "spread" in toy(f"--out run --format {name}").out
        assert cli(f"compare run --format {name}").status == 0
    assert "exponent" in toy("--plot a.png").out
    assert cli("report run").status == 0
    assert Path("a.png").exists()
    assert Path("run/report/exponents.pdf").exists()


class StartOnly(Search):
    def tune(self):
        return Winner(self._first_start(self.task, stream(self.task.seed, "start")), 0.0)


def test_a_new_solver(cli, monkeypatch):
    class Untrained(Solver):
        title, search = "No training", "own_solver:StartOnly"

    monkeypatch.setitem(sys.modules, "own_solver", SimpleNamespace(StartOnly=StartOnly))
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
