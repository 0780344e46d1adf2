"""Poisson's equation: derivatives against autograd, what training may see, and the orders."""

from pathlib import Path

import numpy as np
import pytest
import torch

import ratecli
from ratecli.arrays import stream
from ratecli.nets import starts
from ratecli.nets.dense import Architecture, Network
from ratecli.nets.levenberg import output_jacobian, trace
from ratecli.nets.losses import Units
from ratecli.subjects.defaults import resolve
from ratecli.targets.base import Recipe, Target, UserFunction
from ratecli.targets.catalog import FAMILIES, Family, make_target
from ratecli.targets.differences import has_two_derivatives
from ratecli.targets.expression import Expression

POISSON = "--problem poisson --repeats 1 --no-check --seed 7 --json"
MODULE = """
from torch import nn
def mlp(dim, width): return nn.Sequential(nn.Linear(dim, width), nn.{}(), nn.Linear(width, 1))
def normed(dim, width): return nn.Sequential(nn.Linear(dim, 1), nn.BatchNorm1d(1))
def silent(dim, width):
    nn.init.zeros_((made := mlp(dim, width))[-1].weight)
    return made
"""


def points(dim, count=40):
    return np.random.default_rng(0).random((count, dim))


def hessian(function):
    return torch.func.jacrev(torch.func.grad(function))


def autograds_hessians(function, x):
    return torch.stack([torch.autograd.functional.hessian(function, p) for p in torch.tensor(x)])


def collocation(**given):
    subject = resolve([{"problem": "poisson", "widths": 4, **given}])[0]
    return subject.split(0, 4)


def loss_of(split):
    return split.loss().converted(torch.tensor, Units())


def random_network(dim, depth, activation):
    architecture = Architecture(dim, 4, depth, activation)
    start = starts.torch_default(architecture, torch.tensor(points(dim)), np.random.default_rng(1))
    return Network(architecture, 3 * start)


# Derivatives


@pytest.mark.parametrize("activation", ["tanh", "gelu", "relu2", "elu", "sin"])
@pytest.mark.parametrize(("dim", "depth"), [(1, 2), (1, 4), (2, 2), (3, 3)])
def test_a_network_s_derivatives_are_autograd_s(activation, dim, depth):
    network = random_network(dim, depth, activation)
    architecture, theta = network.architecture, network.theta
    *_, loss = loss_of(collocation(dim=dim, target="quadratic", points=1)).parts(100)

    def seen(theta):
        def one(point):
            return architecture.output(theta, point[None])[0]

        slopes, hessians = (torch.vmap(f(one))(loss.x) for f in (torch.func.grad, hessian))
        return -slopes[:, 0] if dim == 1 else -hessians.diagonal(dim1=1, dim2=2).sum(1)

    truth = seen(theta)
    torch.testing.assert_close(architecture.seen(theta, loss), truth)
    torch.testing.assert_close(loss.terms(lambda x: network(x)[:, None]), loss.rows(truth[:, None]))
    jacobian = torch.func.jacrev(seen)(theta)[:, :-5]
    torch.testing.assert_close(output_jacobian(trace(architecture, theta, loss)), jacobian)
    hessians = autograds_hessians(lambda point: network(point[None])[0], points(dim, 5))
    np.testing.assert_allclose(network.curvatures(points(dim, 5)), hessians, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("exp(sin(3*x1)*x2)/(1+x1^2)", lambda a, b: ((3 * a).sin() * b).exp() / (1 + a**2)),
        ("abs(x1-x2)^2.5+max(x1-0.4,0)^3", lambda a, b: abs(a - b) ** 2.5 + (a - 0.4).relu() ** 3),
        ("(x1-2)^3*atan(x2)+tan(x1)^x2", lambda a, b: (a - 2) ** 3 * b.atan() + a.tan() ** b),
        ("log(1+x1)*sqrt(x2)*sign(x2-2)", lambda a, b: -(1 + a).log() * b.sqrt()),
        ("tanh(x1*x2)-cosh(min(x1,2))", lambda a, b: (a * b).tanh() - a.cosh()),
    ],
)
def test_a_formula_s_hessian_is_autograd_s(text, function):
    truth = autograds_hessians(lambda point: function(*point), points(2))
    np.testing.assert_allclose(Expression(text).hessian(points(2)), truth, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "teacher"])  # kinks
def test_a_family_s_curvature_is_the_change_in_its_gradient(name, dim):
    recipe = Recipe(dim, None if FAMILIES[name].smoothness == np.inf else 4.0)
    target, x = make_target(name, recipe, stream(0, "target")), points(dim, 1100 if dim == 1 else 9)
    changes = [target.gradient(x + step) - target.gradient(x - step) for step in 1e-6 * np.eye(dim)]
    truth = np.stack(changes, axis=1) / 2e-6
    np.testing.assert_allclose(target.hessian(x), truth, atol=1e-6)
    np.testing.assert_allclose(target.laplacian(x), truth.trace(axis1=1, axis2=2), atol=1e-6)


def test_a_user_s_function_is_differentiated_within_the_cube(cli):
    Path("mine.py").write_text(
        "import numpy as np\ndef u(x):\n"
        "    assert 0 <= x.min() and x.max() <= 1\n"
        "    return np.exp(np.sin(3 * x[:, 0]) * x[:, 1])"
    )
    x = np.vstack([points(2), 1e-3 * points(2), 1 - 1e-3 * points(2), points(2).round()])
    mine, truth = UserFunction("mine.py:u", 2, None), Expression("exp(sin(3*x1)*x2)")
    np.testing.assert_allclose(mine.hessian(x), truth.hessian(x), atol=1e-6)
    np.testing.assert_allclose(mine.laplacian(x[:40]), truth.laplacian(x[:40]), atol=2e-8)


@pytest.mark.parametrize(
    ("text", "has"),
    [
        *((text, True) for text in ("1e6+x1", "sin(300*x1)", "abs(x1-0.3)^2.1", "x1*x2", "0")),
        *((text, False) for text in ("sin(20*x1)+abs(x1-0.3)/1e4", "sign(x2-x1/2)", "x1^1.3")),
        ("sin(3*x1)+max(0,0.02-(x1-0.5)^2-(x2-0.15)^2)", False),
    ],
)
def test_kinks_are_told_from_curvature(text, has):
    target = Expression(text)
    assert has_two_derivatives(target, target.dim) == has


# What training sees


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_the_solution_leaves_no_residual(dim):
    loss = loss_of(collocation(dim=dim, target="exp(x1)*x1^2", points=2)).final
    terms = loss.terms(lambda x: x[:, :1].exp() * x[:, :1] ** 2)[:, 0]
    torch.testing.assert_close(terms, loss.observed, rtol=0, atol=1e-11)


class Altered(Target):
    """It has the solution's Laplacian and boundary values, and is otherwise wrong."""

    smoothness, description = np.inf, "altered"

    def __init__(self, dim, by):
        self.dim, self.by, self.solution = dim, by, Expression("sin(5*x1)*exp(x1)", dim)

    def _values(self, x):
        return self.solution(x) + self.by * (x * (1 - x)).prod(axis=1)

    def _gradient(self, x):
        return self.solution.gradient(x) + self.by

    def _hessian(self, x):
        return self.solution.hessian(x) + self.by

    def _laplacian(self, x):
        return self.solution.laplacian(x)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"dim": 1, "depth": 2},
        {"dim": 1, "depth": 4, "norm": "l2", "bound": 50},
        {"dim": 2, "depth": 3},
        {"dim": 2, "solver": "adam", "steps": 30},
        {"dim": 1, "model": "mine.py:mlp", "steps": 30},
    ],
    ids=str,
)
def test_the_solution_s_interior_changes_no_weight(cli, monkeypatch, settings):
    Path("mine.py").write_text(MODULE.format("Tanh"))
    trained = []
    for name, by in ("true", 0), ("false", 1e4):
        family = Family(lambda dim, _s, _rng, by=by: Altered(dim, by), np.inf)
        monkeypatch.setitem(FAMILIES, name, family)
        settings = {"problem": "poisson", "width": 6, "steps": 4, "no_check": True} | settings
        trained.append(ratecli.train(target=name, **settings))
    true, false = (torch.nn.utils.parameters_to_vector(t.model.parameters()) for t in trained)
    assert true.equal(false)
    assert trained[1].errors["l2"] > 10 * trained[0].errors["l2"]


# Results


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "order", "kind"),
    [
        ("--depth 3 --activation tanh --metric l2", 6, "best"),
        ("--depth 3 --activation gelu --metric h1", 4, "best"),
        ("--depth 4 --activation tanh --metric h2 --norm l2", 2, "guarantee"),
        ("--widths 16,32,64 --activation tanh --steps 8", 3, "best"),
        ("--widths 16,32,64 --activation relu2 --metric residual", 1, "best"),
    ],
)
def test_the_orders_on_a_line(cli, flags, order, kind):
    fit = cli(f"fit {POISSON} --smoothness 3 {flags}").fit
    assert (fit["theory"]["alpha"], fit["theory"]["kind"]) == (order, kind)
    assert fit["alpha"] == pytest.approx(order, rel=0.15)  # of one draw
    assert fit["trusted"]


@pytest.mark.slow
def test_errors_in_a_plane_are_those_of_plain_torch():
    settings = {"depth": 3, "width": 12, "activation": "tanh", "steps": 2, "no_check": True}
    solver = ratecli.train(problem="poisson", target="sin(2*x1)*exp(x2)", **settings)

    def error(point):
        return solver.model(point)[0] - (2 * point[0]).sin() * point[1].exp()

    nodes, weights = map(torch.tensor, np.polynomial.legendre.leggauss(40))
    x, weights = torch.cartesian_prod(nodes, nodes) / 2 + 0.5, weights.outer(weights).flatten() / 4
    values, slopes, hessians = (
        torch.vmap(f)(x).detach() for f in (error, torch.func.grad(error), hessian(error))
    )
    squares = {"l2": values**2, "residual": (hessians[:, 0, 0] + hessians[:, 1, 1]) ** 2}
    squares["h1"] = squares["l2"] + slopes.square().sum(1)
    squares["h2"] = squares["h1"] + hessians.square().sum((1, 2))
    for metric, each in squares.items():
        assert solver.errors[metric] == pytest.approx((weights @ each).sqrt().item(), rel=0.02)
    assert solver.errors["l2"] < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--solver adam --activation tanh", "--model mine.py:mlp"])
def test_adam_solves_it_too(cli, flags):
    Path("mine.py").write_text(MODULE.format("Tanh"))
    command = f"train --problem poisson --target '2+sin(3*x1)' --width 8 --steps 600 {flags}"
    assert cli(f"{command} --no-check --json").json["errors"]["l2"] < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["'sin(3*x1)'", "mine.py:u --metric h2 --bound 1e9"])
def test_noise_in_the_network_or_in_the_source_is_a_precision_floor(cli, flags):
    Path("mine.py").write_text("import numpy as np\ndef u(x): return 1e6 + np.sin(3 * x[:, 0])")
    command = "train --problem poisson --activation tanh --depth 3 --width 8 --steps 2 --no-check"
    warnings = cli(f"{command} --json --target {flags}").json["warnings"]
    assert "precision-floor" in {warning["code"] for warning in warnings}


@pytest.mark.slow
def test_a_solver_is_compared_with_a_fit_at_its_own_widths(cli):
    command = "compare --against width --vary problem=fit,poisson"
    plan = cli(f"{command} --dry-run --json").json
    assert [curve["settings"]["widths"][0] for curve in plan["curves"]] == [16, 16]
    text = cli(f"{command} --widths 4,6,8 --repeats 2 --steps 1 --no-check").prose
    assert "Target sobolev, 1 dimension" in text
    assert "Target sobolev as the solution" in text
    assert "problem fit and poisson" in text


@pytest.mark.slow
def test_a_stored_run_is_read_as_a_solver_s(cli):
    flags = f"{POISSON} --widths 4,8 --steps 2 --metric h2"
    assert cli(f"fit {flags} --out run").json["fits"] == cli("fit run --json").json["fits"]
    assert cli(f"fit {flags.replace('poisson', 'fit')} --against width --out run").status == 2


@pytest.mark.slow
def test_relu2_has_no_structured_start_and_so_no_trusted_deep_order(cli):
    result = cli(f"fit {POISSON} --activation relu2 --depth 3 --widths 4,6 --steps 2")
    assert "structured" not in {row["start"] for row in result.json["measurements"]}
    assert "local-optimum" in result.codes


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--activation relu", "the slope of relu jumps"),
        ("--model mine.py:mlp", "the slope of mine.py:mlp jumps"),
        ("--model mine.py:silent", "the slope of mine.py:silent jumps"),
        ("--model mine.py:normed", "depends on the other points"),
        ("--smoothness 2", "has the smoothness 2"),
        ("--target 'abs(x1-0.3)'", "has a jump, a kink"),
        ("--model spline", "spline fits values"),
        ("--against samples", "draws no samples"),
        ("--inputs 'beta(2,2)'", "holds on the whole cube"),
    ],
)
def test_what_cannot_solve_it_or_be_its_solution_is_refused(cli, flags, reason):
    Path("mine.py").write_text(MODULE.format("ReLU"))
    result = cli(f"fit --problem poisson {flags}")
    assert result.status == 2
    assert reason in " ".join(result.err.split())
