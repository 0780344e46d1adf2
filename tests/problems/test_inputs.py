"""Inputs from a user's sampler, and the teacher."""

from pathlib import Path

import numpy as np
import pytest
import torch

import ratecli
from ratecli.arrays import stream
from ratecli.subjects.defaults import resolve
from ratecli.targets.base import Recipe
from ratecli.targets.catalog import make_target

SAMPLERS = """
import numpy as np
def diagonal(n, rng): return np.sort(rng.random(n))[:, None].repeat(3, 1)
def outside(n, rng): return rng.normal(size=(n, 2))
def short(n, rng): return rng.random((5, 2))
def unseeded(n, rng): return np.random.default_rng().random((n, 2))
def fixed(n, rng): return np.linspace(0, 1, n)
"""


@pytest.fixture(autouse=True)
def _samplers(cli):
    Path("s.py").write_text(SAMPLERS)


def test_a_sample_is_the_start_of_a_larger_one_even_if_the_sampler_sorts(cli):
    small, large = (
        np.loadtxt(
            cli(f"target x1 --inputs s.py:diagonal --samples {n}").out.splitlines()[1:],
            delimiter=",",
        )
        for n in (100, 3000)
    )
    np.testing.assert_array_equal(small, large[:100])
    assert (small.shape, small[:, 0].mean()) == ((100, 4), pytest.approx(0.5, abs=0.1))


def test_the_error_is_measured_where_the_inputs_lie():
    def diagonal(n, rng):
        return rng.random((n, 1)).repeat(2, 1)

    trained = ratecli.train(target="x1*x2", inputs=diagonal, against="width", width=6)
    assert trained.errors["l2"] < 1e-4 < 1e-2 < abs(trained.predict([[0, 1], [1, 0]])).max()


def test_theory_waits_for_the_intrinsic_dimension(cli):
    line = "fit --target sobolev --smoothness 2 --inputs s.py:diagonal --samples 16,32 --steps 5"
    line += " --repeats 1 --no-check --json"
    assert cli(line).fit["theory"] is None
    assert cli(f"{line} --intrinsic-dim 1").fit["theory"]["alpha"] == pytest.approx(0.8)
    found = cli("theory --smoothness 2 --dim 20 --intrinsic-dim 1 --width 10 --json").json
    assert (found["minimax"]["mse"], found["parameters"]) == (pytest.approx(0.8), 221)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("outside", "gave the coordinate"),
        ("short", "the shape (5, 2)"),
        ("unseeded", "with rng alone"),
        ("fixed", "with rng alone"),
        ("diagonal --intrinsic-dim 4", "Lower --intrinsic-dim"),
        ("diagonal --dim 2", "points of 3 inputs"),
    ],
)
def test_a_faulty_sampler_is_refused(cli, flags, cause):
    result = cli(f"fit --inputs s.py:{flags}")
    assert (result.status, cause in result.err) == (2, True), result.err


def test_the_teacher_is_a_standardised_relu_network_of_its_first_inputs():
    teacher = make_target("teacher", Recipe(5, intrinsic_dim=3), stream(0, "target"))
    x = torch.tensor(stream(1, "any").random((4000, 5)), requires_grad=True)
    first, second, last = map(torch.tensor, teacher.layers)
    y = (((x[:, :3] - 0.5) @ first).relu() @ second).relu() @ last + teacher.shift
    points = x.detach().numpy()
    np.testing.assert_allclose(teacher(points), y.detach()[:, 0], atol=1e-12)
    np.testing.assert_allclose(
        teacher.gradient(points), *torch.autograd.grad(y.sum(), x), atol=1e-9
    )
    assert (y.mean().item(), y.std().item()) == pytest.approx((0, 1), abs=0.1)


def test_a_saved_teacher_is_the_same_function(cli):
    drawn = cli("target teacher --intrinsic-dim 2 --samples 8 --save t.json").out
    assert cli("target t.json --samples 8").out == drawn


@pytest.mark.slow
def test_a_student_with_too_few_steps_is_doubted(cli, monkeypatch):
    monkeypatch.setattr("ratecli.problems.approximation._FEWEST_IN_A_POOL", 2**15)
    flags = "--activation relu --depth 3 --widths 8,12,16 --repeats 1 --steps 300 --json"
    result = cli(f"fit --against width --target teacher {flags}")
    assert (result.fit["settings"]["solver"], result.fit["settings"]["batch_size"]) == ("adam", 256)
    assert "optimizer-limited" in result.codes


def test_the_teacher_gets_no_batches_in_an_error_that_has_none():
    (subject,) = resolve([{"against": "width", "target": "teacher", "metric": "linf"}])
    assert (subject.training.solver, subject.training.batch_size) == ("lm", None)
