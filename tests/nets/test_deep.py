"""Deep networks against width: their rates, how they were found, and the doubts about them."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from ratecli.activations import ACTIVATIONS
from ratecli.nets import starts
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, Network
from ratecli.nets.losses import Loss
from ratecli.subjects.defaults import resolve

X = torch.linspace(0, 1, 600, dtype=torch.float64)[:, None]
CHIRP = Loss(X, torch.sin(25 * X[:, 0] ** 2), torch.full_like(X[:, 0], 1 / len(X)))
DEEP = "--against width --repeats 1 --no-check --seed 7 --json"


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
        ("--activation relu --smoothness 4 --dim 2", 2),
        ("--activation tanh --smoothness 3 --dim 3", 2),
        ("--activation sin --smoothness 3", 6),
        ("--activation elu --smoothness 2", 4),
        ("--activation mine.py:snake --smoothness 3", 6),
    ],
)
def test_depth_3_doubles_the_rate(cli, flags, rate):
    Path("mine.py").write_text("def snake(z): return z + z.sin() ** 2")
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
@pytest.mark.parametrize("network", ["tanh --depth 5 --width 12", "relu --depth 4 --width 15"])
def test_a_saved_deep_network_has_the_printed_error_within_its_bound(cli, norm, network):
    flags = f"--activation {network} --steps 2 --smoothness 2 --norm {norm} --bound 300"
    result = cli(f"train --against width {flags} --no-check --save deep.pt --json").json
    network = runpy.run_path(Path(__file__).parents[2] / "examples/load_network.py")["load"](
        "deep.pt"
    )
    x = (np.arange(4000)[:, None] + 0.5) / 4000
    truth = resolve([{"against": "width", "smoothness": 2}])[0].problem.draws.draw_target(0)(x)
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
        ("--depth 5 --activation relu --smoothness 4", "those of a smaller depth"),
        ("--depth 3 --activation relu --dim 3 --steps 1", "no structured start"),
        ("--depth 4 --activation relu --smoothness 3 --widths 15,21", None),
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


@pytest.mark.slow
def test_relu_at_depth_4_passes_the_order_of_depth_3(cli):
    flags = "--activation relu --smoothness 3 --widths 15,21,33 --depth"
    three, four = (cli(f"fit {DEEP} {flags} {depth}").fit for depth in (3, 4))
    assert (three["alpha"], four["alpha"]) == pytest.approx((4, 6), abs=0.5)


def test_the_output_says_how_each_network_was_found(cli):
    command = "fit --against width --depth 3 --widths 8,10 --repeats 1 --no-check --steps 2"
    command += " --activation relu --smoothness 2"
    assert "Found with no descent, as the structured start" in cli(command).prose
    built, polished, alone = (
        cli(f"{command} {flags} --json").json["measurements"]
        for flags in ("", "--polish", "--init descent")
    )
    assert {(row["start"], row["descended"]) for row in built} == {("structured", False)}
    assert {(row["start"], row["descended"]) for row in polished} == {("structured", True)}
    assert all(after["error"] < row["error"] for row, after in zip(built, polished, strict=True))
    assert {row["start"] for row in alone} <= {"even", "narrower"}


@pytest.mark.slow
def test_descent_alone_is_doubted_where_the_structured_start_is_faster(cli):
    flags = "--depth 3 --widths 8,16 --activation tanh --smoothness 4 --init descent --steps 4"
    fit = cli(f"fit {DEEP} {flags}").fit
    assert not fit["trusted"]
    assert "local-optimum" in {warning["code"] for warning in fit["warnings"]}


@pytest.mark.slow
def test_an_activation_that_no_frame_suits_is_distrusted(cli):
    Path("mine.py").write_text("def square(z): return z * z")  # so its networks are quartics
    flags = "--depth 3 --widths 8,12,16 --activation mine.py:square --smoothness 3 --steps 2"
    warnings = {w["code"]: w["message"] for w in cli(f"fit {DEEP} {flags}").fit["warnings"]}
    assert "The structured start (of tanh" in warnings["local-optimum"]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--init descent", "is for --against width"),
        ("--against width --polish", "structured start of a deep network"),
    ],
)
def test_the_settings_of_the_structured_start_are_refused_elsewhere(cli, flags, reason):
    result = cli(f"fit {flags}")
    assert result.status == 2
    assert reason in " ".join(result.err.split())


def test_theory_names_every_assumption_that_an_activation_lacks(cli):
    flags = "--depth 3 --widths 3,4 --activation sin --smoothness 2 --steps 1"
    assert any(
        "Assumption 3.3" in need for need in cli(f"fit {DEEP} {flags}").fit["theory"]["unmet"]
    )


def test_a_plan_parts_a_long_setting_from_its_value(cli):
    Path("mine.py").write_text("import torch\nf = torch.tanh")
    plan = cli("fit --activation mine.py:f --activation-smoothness inf --dry-run").prose
    assert "activation-smoothness infinite" in plan


@pytest.mark.parametrize(
    ("flags", "widest"),
    [("", 20), ("--metric mse --smoothness 3", 32), ("--activation relu", 32), ("--dim 2", 32)],
)
def test_the_default_widths_stop_short_of_rounding(cli, flags, widest):
    plan = cli(f"fit --against width --depth 3 {flags} --dry-run --json").json
    assert max(plan["curves"][0]["settings"]["widths"]) == widest
