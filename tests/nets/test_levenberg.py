"""The least-squares solver, against scipy and against problems whose answer is known."""

import numpy as np
import pytest
import torch
from scipy.optimize import lsq_linear, minimize

from ratecli.nets import readout, starts
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.levenberg import Levenberg, output_jacobian, trace
from ratecli.nets.losses import Loss

X = torch.linspace(0, 1, 200, dtype=torch.float64)[:, None]


def on_grid(y):
    return Loss(X, y, torch.full_like(y, 1 / len(y)))


WAVE = on_grid(torch.sin(7 * X[:, 0]))


def linear_problem(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(60, 12)) * np.geomspace(1, 1e-4, 12), rng.normal(size=60)


@pytest.mark.parametrize("bound", [0.01, 1, 100, 1e9])
@pytest.mark.parametrize("seed", range(3))
def test_the_output_layer_is_the_optimum_in_a_box(seed, bound):
    a, y = linear_problem(seed)
    weights = readout.solve(torch.tensor(a), torch.tensor(y), Ball("linf", bound)).weights.numpy()
    least = 2 * lsq_linear(a, y, (-bound, bound), method="bvls").cost
    assert np.abs(weights).max() <= bound
    assert np.sum((a @ weights - y) ** 2) == pytest.approx(least, rel=2e-4)


@pytest.mark.parametrize("bound", [0.01, 1, 100])
def test_the_output_layer_meets_the_conditions_of_optimality_on_a_sphere(bound):
    a, y = map(torch.tensor, linear_problem(0))
    solved = readout.solve(a, y, Ball("l2", bound), ridge=1e-9)
    assert solved.weights.norm() == pytest.approx(bound, rel=1e-6)
    assert solved.multiplier > 0
    pull = (solved.multiplier + 1e-9) * solved.weights
    torch.testing.assert_close(a.T @ (y - a @ solved.weights), pull, atol=1e-9, rtol=1e-6)


@pytest.mark.parametrize("depth", [2, 4])
def test_the_jacobian_is_autograds(depth):
    architecture = Architecture(1, 3, depth, "gelu")
    theta = starts.torch_default(architecture, X, np.random.default_rng(0))
    truth = torch.autograd.functional.jacobian(lambda t: architecture.output(t, X[::20]), theta)
    traces = trace(architecture, theta, Loss(X[::20], None, None))
    torch.testing.assert_close(output_jacobian(traces), truth[:, :-4])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("activation", "depth"), [("relu", 2), ("tanh", 2), ("gelu", 2), ("tanh", 3), ("gelu", 3)]
)
def test_it_recovers_a_teacher_from_nearby(activation, depth):
    architecture, rng = Architecture(1, 4, depth, activation), np.random.default_rng(0)
    teacher = starts.spread(architecture, WAVE, rng)
    problem = on_grid(architecture.output(teacher, X))
    start = teacher + torch.tensor(rng.normal(0, 0.02, len(teacher)))
    solver = Levenberg(architecture, problem, Ball())
    before, after = (problem.at(architecture.output(solver.train(start, k), X)) for k in (0, 60))
    assert after < 1e-6 * before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ball", "decay"), [(Ball("linf", 2.0), 0.0), (Ball("l2", 6.0), 0.0), (Ball(), 1e-3)]
)
def test_an_independent_optimizer_cannot_improve_a_constrained_or_penalised_result(ball, decay):
    architecture = Architecture(1, 3, 2, "tanh")
    start = starts.spread(architecture, WAVE, np.random.default_rng(0))
    theta = Levenberg(architecture, WAVE, ball, decay).train(
        starts.inside(architecture, start, ball), 300
    )

    def objective(values):
        t = torch.tensor(values)
        penalty = decay / 2 * architecture.to_centred(t).square().sum().item()
        return WAVE.at(architecture.output(t, X)) + penalty

    limits = {
        "linf": {"bounds": [(-ball.bound, ball.bound)] * len(theta)},
        "l2": {"constraints": {"type": "ineq", "fun": lambda t: ball.bound**2 - t @ t}},
        "none": {},
    }
    polished = minimize(objective, theta.numpy(), method="SLSQP", tol=1e-12, **limits[ball.norm])
    assert ball.size(theta) <= ball.bound * (1 + 1e-12)
    assert objective(theta.numpy()) < 1.02 * polished.fun


@pytest.mark.parametrize("depth", [2, 3, 5])
@pytest.mark.parametrize("norm", ["linf", "l2"])
def test_widening_keeps_the_function_and_the_bound(depth, norm):
    narrow, wide = (Architecture(1, width, depth, "tanh") for width in (3, 7))
    rng = np.random.default_rng(0)
    theta = starts.spread(narrow, WAVE, rng)
    ball = Ball(norm, 1.01 * Ball(norm).size(theta))
    fresh = starts.inside(wide, starts.spread(wide, WAVE, rng), ball)
    widened = starts.widened(wide, fresh, narrow.layers(theta), ball)
    torch.testing.assert_close(wide.output(widened, X), narrow.output(theta, X))
    assert ball.size(widened) <= ball.bound


@pytest.mark.parametrize(("ball", "most"), [(Ball(), 3), (Ball("linf", 1e9), 6)])
def test_a_step_waits_for_its_device_only_to_decide(ball, most):
    architecture, x = Architecture(1, 6, 2, "tanh"), torch.linspace(0, 1, 99).double()[:, None]
    solver = Levenberg(architecture, Loss(x, x[:, 0].sin(), x.new_full([99], 1 / 99)), ball)
    start = solver.complete(starts.lattice(architecture, x, np.random.default_rng(0), (1, 1)))
    before = start.objective
    with torch.profiler.profile(acc_events=True) as profile:
        better, _ = solver._improve(start, 1.0)
    assert better.objective < before
    ours = (e for e in profile.events() if e.cpu_parent is None)  # and not LAPACK's status codes
    assert 0 < sum(event.name in ("aten::item", "aten::is_nonzero") for event in ours) <= most
