"""Deep networks against width: the structured starts against independent fits, and their rates."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.interpolate import make_lsq_spline

from ratecli.activations import ACTIVATIONS
from ratecli.nets import starts, structured
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, Network
from ratecli.nets.losses import Loss
from ratecli.subjects.network import TrainedNetworks

X = torch.linspace(0, 1, 600, dtype=torch.float64)[:, None]


def on_grid(y):
    return Loss(X, y, torch.full_like(y, 1 / len(y)))


CHIRP = on_grid(torch.sin(25 * X[:, 0] ** 2))
DEEP = "--against width --repeats 1 --no-check --seed 7 --json"


@pytest.mark.parametrize("activation", ["relu", "leaky_relu"])
@pytest.mark.parametrize("width", [1, 3, 4, 7, 8, 12])
def test_the_relu_start_is_the_least_squares_spline(activation, width):
    architecture, pieces = Architecture(1, width, 3, activation), width * ((width - 1) // 3 + 1)
    theta = structured.spline(architecture, CHIRP, Ball())
    knots = np.pad(np.linspace(0, 1, pieces + 1), 1, "edge")
    truth = make_lsq_spline(X[:, 0].numpy(), CHIRP.y.numpy(), knots, k=1)(X[:, 0])
    np.testing.assert_allclose(architecture.output(theta, X), truth, atol=1e-9)


@pytest.mark.parametrize("activation", ["tanh", "gelu"])
def test_pairs_fit_more_waves_than_a_layer_has_neurons(activation):
    architecture, rng = Architecture(1, 16, 3, activation), np.random.default_rng(0)
    problem = on_grid(torch.sin(40 * np.pi * X[:, 0]))
    networks = structured.paired(
        architecture, problem, Ball("linf", 1000), structured.LAYOUTS[0], 1, rng
    )
    assert min(problem.at(architecture.output(theta, X)) for theta in networks) < 1e-4**2


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("ball", [Ball("linf", 1000), Ball("l2", 1000)], ids=["linf", "l2"])
def test_added_layers_keep_the_function_and_the_bound(activation, ball):
    shallow, deep = (Architecture(1, 16, depth, activation) for depth in (2, 6))
    network = Network(shallow, starts.spread(shallow, CHIRP, np.random.default_rng(0)))
    theta = starts.deepened(deep, network, X, ball)
    torch.testing.assert_close(deep.output(theta, X), network(X), rtol=0, atol=1e-11)
    assert ball.size(theta) <= ball.bound


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "rate"),
    [
        ("--activation tanh --smoothness 3", 6),
        ("--activation gelu --smoothness 1", 2),
        ("--activation relu --smoothness 3", 4),
        ("--activation tanh --smoothness 2 --dim 2", 2),
    ],
)
def test_depth_3_doubles_the_rate(cli, flags, rate):
    result = cli(f"fit {DEEP} --depth 3 --widths 8,12,16 {flags}")
    assert result.fit["alpha"] == pytest.approx(rate, rel=0.25)  # one draw, over one doubling
    assert result.codes == {"no-interval", "optimizer-unchecked"}


@pytest.mark.slow
@pytest.mark.parametrize("target", ["sobolev --smoothness 2", "cusp"])
def test_depth_does_no_harm(cli, target):
    flags = (
        f"--against width --target {target} --activation tanh --width 8 --steps 8 --no-check --json"
    )
    two, three, five = (cli(f"train {flags} --depth {d}").json["errors"]["l2"] for d in (2, 3, 5))
    assert five < 1.1 * three < 1.1 * two


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--dim 1", "--dim 3 --activation relu"])
def test_the_narrowest_networks_train(cli, flags):
    errors = cli(f"fit {DEEP} --depth 4 --widths 1,2,3 --steps 2 --target cusp {flags}").fit[
        "errors"
    ]
    assert errors[2] <= errors[1] <= errors[0] < 1


@pytest.mark.slow
def test_layers_that_only_pass_the_output_on_do_not_resolve_a_series(cli):
    flags = "--against width --depth 20 --width 12 --smoothness 2 --steps 1 --no-check --json"
    result = cli(f"train {flags}").json
    assert result["parameters"] > 2047
    assert [warning["code"] for warning in result["warnings"]] == ["optimizer-unchecked"]


@pytest.mark.slow
def test_a_penalty_holds_a_deep_network_back(cli):
    flags = f"{DEEP} --depth 3 --widths 4,6 --target 'sin(5*x1)'"
    assert cli(f"fit {flags} --weight-decay 0.1").fit["errors"][1] > 0.01  # without it, 1e-9


def test_a_relu_from_a_file_gets_the_spline_too(cli):
    Path("mine.py").write_text("import torch\nf = torch.nn.ReLU(inplace=True)")
    flags = f"{DEEP} --depth 3 --widths 7,10 --target 'sin(5*x1)' --steps 1 --activation"
    mine, built_in = (cli(f"fit {flags} {name}").fit["errors"] for name in ("mine.py:f", "relu"))
    assert mine == pytest.approx(built_in, rel=0.01)


def test_descent_still_moves_neurons_to_a_kink(cli):
    flags = "--activation relu --depth 3 --widths 6,8 --target 'abs(x1-0.317)+abs(x1-0.721)'"
    assert cli(f"fit {DEEP} {flags}").fit["errors"][1] < 1e-9  # an even spline has 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("norm", ["linf", "l2"])
def test_a_saved_deep_network_has_the_printed_error_within_its_bound(cli, norm):
    flags = f"--depth 5 --width 12 --activation tanh --smoothness 2 --norm {norm} --bound 300"
    result = cli(f"train --against width {flags} --no-check --save deep.pt --json").json
    network = runpy.run_path(Path(__file__).parents[2] / "examples/load_network.py")["load"](
        "deep.pt"
    )
    x = (np.arange(4000)[:, None] + 0.5) / 4000
    truth = TrainedNetworks.complete(
        {"against": "width", "smoothness": 2}
    ).problem.draws.draw_target(0)(x)
    residual = network(torch.tensor(x)).detach().numpy()[:, 0] - truth
    assert np.sqrt(np.mean(residual**2)) == pytest.approx(result["errors"]["l2"], rel=0.01)
    assert result["errors"]["l2"] < 2e-4  # depth 2 has 6e-4
    weights = torch.nn.utils.parameters_to_vector(network.parameters())
    assert weights.norm(torch.inf if norm == "linf" else 2) <= 300


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--depth 3 --activation tanh --solver adam --steps 100", "a network of depth 2"),
        ("--depth 3 --activation relu --init torch --steps 1", "a network of depth 2"),
        ("--depth 4 --activation relu --smoothness 3", "those of depth 3"),
        ("--depth 4 --activation relu --smoothness 2", None),
        ("--depth 4 --activation relu --target quadratic", None),
        ("--depth 3 --activation relu", None),
    ],
)
def test_a_local_optimum_is_named_with_its_evidence(cli, flags, cause):
    table = cli(f"approx --widths 8,10 --repeats 1 --no-check {flags} --format csv").out
    warnings = {w["code"]: w["message"] for w in cli("fit - --json", table).fit["warnings"]}
    assert cause in warnings["local-optimum"] if cause else "local-optimum" not in warnings


@pytest.mark.parametrize(
    ("target", "scale"), [("quadratic", 1), ("x1^2", 1), ("'3*x1*(1-x1)+2'", 3), ("x1^3", None)]
)
def test_any_parabola_has_a_lower_bound(cli, target, scale):
    fit = cli(f"fit {DEEP} --activation relu --widths 3,4 --steps 1 --target {target}").fit
    assert fit["lower_bounds"] == (
        scale and pytest.approx([scale / (width + 1) ** 2 / 180**0.5 for width in (3, 4)])
    )
