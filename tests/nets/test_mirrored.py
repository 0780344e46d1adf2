"""The mirrored start: what it knows, where it can move, and the rate that descent finds from it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from ratecli.arrays import stream
from ratecli.nets import mirrored, starts
from ratecli.nets.task import Task
from ratecli.subjects.defaults import resolve

MIRRORED = "--against width --depth 3 --init mirrored --seed 7 --json"


def task(neurons=12, **settings):
    given = {"against": "width", "depth": 3, "init": "mirrored", "device": "cpu"} | settings
    (subject,) = resolve([given])
    return Task.of(subject.setup(5, neurons))


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("activation", ["tanh", "gelu", "sin"])
def test_the_start_is_bit_for_bit_the_same_for_two_targets(activation, dim):
    one, other = (
        mirrored.start(task(activation=activation, dim=dim, target=target))
        for target in ("sobolev", "1000 * abs(x1 - 0.3) + 7")
    )
    assert torch.equal(one, other)


@pytest.mark.parametrize("bounds", [{}, {"bound": 20}, {"norm": "l2", "bound": 100}])
@pytest.mark.parametrize(("width", "depth"), [(2, 3), (9, 3), (12, 5)])
def test_the_start_gives_0_from_inside_the_ball(bounds, width, depth):
    found = task(width, activation="tanh", depth=depth, **bounds)
    theta = mirrored.start(found)
    assert found.ball.size(theta) <= found.ball.bound * (1 + 1e-12)
    assert found.architecture.output(theta, found.loss.x).abs().max() < 0.05


@pytest.mark.parametrize("settings", [{}, {"metric": "h1"}, {"problem": "poisson"}])
def test_the_jacobian_is_that_of_autograd(settings):
    found = task(5, activation="tanh", **settings)
    loss, theta = found.loss, torch.tensor(stream(0, "any").normal(size=found.parameters))

    def terms(theta):
        return loss.terms(lambda x: found.architecture.output(theta, x)[:, None])[:, 0]

    pull = torch.tensor(stream(1, "any").normal(size=len(terms(theta))))
    (expected,) = torch.autograd.grad(terms(theta.requires_grad_()) @ pull, theta)
    torch.testing.assert_close(pull @ mirrored.jacobian(found, theta.detach()), expected)


def test_the_start_can_move_in_far_more_directions_than_a_usual_one():
    found = task(24, activation="tanh")
    usual = starts.spread(found.architecture, found.loss, stream(0, "start"))
    few, many = (
        torch.linalg.matrix_rank(mirrored.jacobian(found, theta), rtol=1e-8)
        for theta in (usual, mirrored.start(found))
    )
    assert few < 6 * 24 < 24**2 / 2.5 < many


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "rate"),
    [
        ("--activation tanh --smoothness 2", 4),
        ("--activation gelu --smoothness 1.5", 3),
        ("--activation silu --smoothness 2.5", 5),
    ],
)
def test_descent_reaches_twice_the_smoothness(cli, flags, rate):
    result = cli(f"fit {MIRRORED} {flags} --widths 8,12,16,20 --repeats 2")
    assert result.fit["alpha"] == pytest.approx(rate, abs=0.6)
    assert {(row["start"], row["descended"]) for row in result.json["measurements"]} == {
        ("mirrored", True)
    }


@pytest.mark.parametrize(
    "flags",
    ["--against width --depth 4 --bound 50", "--samples 256 --noise 0.01 --solver lm --bound 50"],
)
def test_descent_learns_within_the_bound(cli, flags):
    line = "train --init mirrored --depth 3 --activation tanh --width 8 --target sin(9*x1)"
    found = cli(f"{line} {flags} --no-check --json").json
    assert found["errors"]["l2"] < 0.02
    assert found["norms"]["linf"] <= 50


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--depth 2", "--depth 3 or more"),
        ("--activation relu", "without a kink"),
        ("--widths 1,2", "widths of 2 or more"),
    ],
)
def test_what_has_no_mirrored_start_is_refused(cli, flags, cause):
    result = cli(f"fit {MIRRORED} {flags}")
    assert (result.status, cause in result.err) == (2, True), result.err


@pytest.mark.slow
def test_the_script_in_plain_torch_shows_the_rate():
    script = Path(__file__).parents[2] / "examples" / "mirrored.py"
    alone = os.environ | {"OMP_NUM_THREADS": "1"}  # beside the other tests
    printed = subprocess.check_output([sys.executable, script], text=True, env=alone)
    usual, from_mirrored = map(float, re.findall(r"exponent ([\d.]+)\n", printed))
    assert usual < 3 < 3.5 < from_mirrored < 4.6
