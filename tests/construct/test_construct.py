"""`ratecli construct`, against the theorems' rates, closed forms and plain torch."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

LOAD = runpy.run_path(Path(__file__).parents[2] / "examples" / "load_network.py")["load"]
SINE = "--target 'sin(2*pi*x1+0.3)'"


def evaluate(path, x):
    with torch.no_grad():
        return torch.cat([LOAD(path)(part) for part in torch.from_numpy(x).split(20_000)])[
            :, 0
        ].numpy()


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["l2", "linf"])
@pytest.mark.parametrize(
    ("activation", "s"), [("sigmoid", 1), ("silu", 2), ("gelu", 3), ("tanh", 4)]
)
def test_a_fixed_depth_reaches_any_order(cli, activation, s, metric):
    flags = f"{SINE} --activation {activation} --smoothness {s} --metric {metric} --cells 4,6,8"
    result = cli(f"construct {flags} --json")
    assert result.fit["alpha_cells"] == pytest.approx(2 * s, abs=0.3)
    assert (result.fit["theory"]["alpha"], result.fit["theory"]["applies"]) == (2 * s, True)
    assert {row["depth"] for row in result.json["measurements"]} == {6 if metric == "l2" else 7}
    assert "precision-floor" not in result.codes


def test_piecewise_constants_have_their_closed_form_error(cli):
    fit = cli("construct --target x1 --degree 0 --cells 4,8 --activation tanh --json").fit
    assert fit["errors"] == pytest.approx(np.array([4.0, 8.0]) ** -2 / math.sqrt(12), rel=0.03)


def test_in_two_dimensions_the_width_exponent_is_the_smoothness(cli):
    target = "'sin(pi*x1+0.3)*cos(pi*x2-0.2)'"
    fit = cli(f"construct --target {target} --smoothness 2 --cells 2,3,4 --json").fit
    assert fit["alpha"] == pytest.approx(2, abs=0.1)


@pytest.mark.slow
def test_a_rough_target_follows_its_own_rate_and_repeats_give_an_interval(cli):
    result = cli("construct --target lacunary --smoothness 1.5 --cells 4,8,16 --repeats 3 --json")
    assert result.fit["alpha_cells"] == pytest.approx(3, abs=0.3)
    assert result.fit["ci"][0] < result.fit["alpha"] < result.fit["ci"][1]
    assert (result.json["settings"]["degree"], result.fit["theory"]["alpha"]) == (1, 3)


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["tanh", "gelu"])
@pytest.mark.parametrize(("metric", "depth"), [("l2", 6), ("linf", 7)])
def test_a_saved_network_is_plain_layers_with_the_reported_error(cli, activation, metric, depth):
    flags = f"{SINE} --smoothness 4 --cells 3 --activation {activation} --metric {metric}"
    (row,) = cli(f"construct {flags} --save n.pt --json").json["measurements"]
    layers = [module for module in LOAD("n.pt") if isinstance(module, nn.Linear)]
    theta = nn.utils.parameters_to_vector(LOAD("n.pt").parameters()).detach()
    assert (len(layers), max(layer.out_features for layer in layers)) == (depth, row["size"])
    assert (len(theta), theta.abs().max().item()) == (row["parameters"], row["norm_linf"])
    near = np.geomspace(1e-11, 1e-3, 500)
    x = np.unique(
        [*np.linspace(0, 1, 6001), *np.add.outer([1 / 3, 2 / 3], [*near, *-near]).ravel()]
    )
    residual = evaluate("n.pt", x[:, None]) - np.sin(2 * np.pi * x + 0.3)
    error = abs(residual).max() if metric == "linf" else np.sqrt(np.trapezoid(residual**2, x))
    assert error == pytest.approx(row["error"], rel=0.005)


@pytest.mark.slow
def test_in_two_dimensions_the_reported_error_is_that_of_a_fine_grid(cli):
    flags = "--target 'sin(3*x1)*x2' --degree 0 --cells 2 --save n.pt --json"
    (error,) = cli(f"construct {flags}").fit["errors"]
    x = (np.indices((512, 512)).reshape(2, -1).T + 0.5) / 512
    residual = evaluate("n.pt", x) - np.sin(3 * x[:, 0]) * x[:, 1]
    assert error == pytest.approx(np.sqrt(np.mean(residual**2)), rel=0.02)


def test_the_targets_scale_does_not_matter(cli):
    small, large = (
        cli(f"construct --target '{scale}*exp(2*x1)' --metric linf --cells 3 --json").fit["errors"][
            0
        ]
        for scale in (1, 1000)
    )
    assert large == pytest.approx(1000 * small, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", ["--target quadratic --degree 2", f"{SINE} --degree 4 --cells 4,16"]
)
def test_an_error_that_is_rounding_is_flagged(cli, flags):
    assert "precision-floor" in cli(f"construct --cells 2,3 {flags} --json").codes


@pytest.mark.parametrize("depth", [2, 3, 4])
@pytest.mark.parametrize(("metric", "divisor"), [("l2", math.sqrt(180)), ("linf", 8)])
def test_relu_folds_the_parabola_into_the_best_pieces(cli, depth, metric, divisor):
    flags = (
        f"--activation relu --target quadratic --depth {depth} --cells 1,3,7,15 --metric {metric}"
    )
    result = cli(f"construct {flags} --json")
    pieces = np.array([1, 3, 7, 15]) ** (depth - 1)
    assert result.fit["errors"] == pytest.approx(pieces**-2.0 / divisor, rel=1e-4)
    assert [row["pieces"] for row in result.json["measurements"]] == list(pieces)
    limits = (np.array(result.fit["sizes"]) + 1.0) ** (depth - 1)
    assert result.fit["lower_bounds"] == pytest.approx(limits**-2 / divisor)


def test_a_trained_networks_pieces_stand_beside_their_limit(cli):
    command = "train --against width --activation relu --target quadratic --width 8"
    assert cli(f"{command} --json").json["pieces"] in (8, 9)
    assert "(W+1)^(L-1) = 9" in cli(command).prose


@pytest.mark.slow
def test_the_norms_growth_is_its_slope_and_the_csv_refits(cli):
    command = "construct --smoothness 2 --cells 2,4,8"
    result = cli(f"{command} --json")
    widths, norms = np.log([(row["size"], row["norm_l2"]) for row in result.json["measurements"]]).T
    assert result.fit["norm_growth"]["l2"] == pytest.approx(np.polyfit(widths, norms, 1)[0])
    refit = cli("fit - --deterministic --json", cli(f"{command} --format csv").out).fit
    for name in "alpha", "alpha_parameters", "alpha_cells", "warnings":
        assert refit[name] == result.fit[name]


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    ["--cells 2,3", "--cells 2", "--cells 2 --dim 2 --degree 0", "--activation relu --depth 3"],
)
def test_the_table_and_the_figure(cli, flags):
    result = cli(f"construct {flags} --plot f.png")
    assert all(f"{e:.3e}" in result.out for e in cli(f"construct {flags} --json").fit["errors"])
    assert max(map(len, result.out.splitlines())) <= 80
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dtype float32", "float32"),
        ("--activation elu", "Assumption 3.1"),
        ("--activation relu --target sobolev", "Assumption 3.1"),
        ("--activation mine.py:f", "no stencils"),
        ("--activation relu --degree 2", "--degree does not apply"),
        ("--activation relu --depth 30", "linear pieces"),
        ("--metric h1", "no h1"),
        ("--depth 4", "depth 6"),
        ("--depth 6 --metric linf", "depth 7"),
        ("--cells 100000", "GiB"),
        ("--dim 500", "GiB"),
        ("--smoothness 50", "--degree"),
        ("--cells 0", "at least 1"),
        ("--save n.pt", "one K"),
        ("--target x1 --repeats 3", "copies"),
        ("--bound 3", "--bound"),
    ],
)
def test_a_refusal_gives_its_reason(cli, flags, cause):
    result = cli(f"construct {flags}")
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
