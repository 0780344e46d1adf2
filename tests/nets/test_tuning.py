"""The exponent against n is the network's: whatever the units, the grid or the width."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import ratecli
from ratecli.activations import ACTIVATIONS
from ratecli.nets.tuning import Trials
from ratecli.subjects.defaults import resolve

WAVE = "sin(2*pi*x1)+abs(x1-0.4)^1.5"
SMALL = {"activation": "tanh", "width": 16, "samples": "64,256", "repeats": 2, "quiet": True}
FLAGS = "--activation tanh --samples 64..512 --repeats 3 --json"


def errors(**settings):
    report = ratecli.measure(**SMALL | {"no_check": True} | settings)
    return np.array([row["error"] for row in report.measurements])


def trials(scores, rates, decays):
    found = Trials(float)
    found.add([(rate, decay) for rate in rates for decay in decays], np.ravel(scores))
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    "training",
    [{"steps": 200}, {"steps": 30, "engine": "torch"}, {"solver": "lm", "steps": 6}],
    ids=str,
)
def test_errors_follow_the_units_and_ignore_the_offset(training):
    plain = errors(target=WAVE, **training)
    for factor, offset in (1e-6, 0), (100, 0), (1, 100):
        target = f"{factor}*({WAVE})+{offset}"
        found = errors(target=target, noise=0.1 * factor, norm="none", **training)
        np.testing.assert_allclose(found / factor**2, plain, rtol=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize("training", ["--engine fused", "--engine torch", "--solver lm"])
def test_the_bound_holds_in_the_targets_units(cli, norm, training):
    line = f"train --target '40*x1^2+9' --samples 64 --width 8 --steps 40 --bound 6 {training}"
    assert cli(f"{line} --norm {norm} --no-check --save network.pt").status == 0
    theta = torch.cat([t.flatten() for t in torch.load("network.pt")["state_dict"].values()])
    assert 5 < theta.double().norm(math.inf if norm == "linf" else 2) <= 6


@pytest.mark.parametrize(
    ("scores", "decays", "edges"),
    [
        ([[3, 2, 3], [3, 2.1, 3]], (1, 2, 3), ()),
        ([[5, 4, 2], [5, 4, 1]], (1, 2, 3), ("lr:high", "weight_decay:high")),
        ([[1, 2, 3], [1, 2, 3]], (1, 2, 3), ("weight_decay:low",)),
        ([[1, 2, 3], [1, 2, 3]], (0, 2, 3), ()),  # nothing lies below zero
    ],
)
def test_an_edge_counts_only_if_it_wins_clearly(scores, decays, edges):
    found = trials(scores, (1, 2), decays)
    assert found.winner(extended=()).edges == edges
    assert found.winner(extended=("lr", "weight_decay")).edges == ()


def test_the_vertex_is_that_of_a_parabola_in_logarithms():
    decays = np.array([1, 2, 4, 8.0])
    assert trials(np.exp(np.log(decays / 2.5) ** 2), [1], decays).vertex("weight_decay") == 2.5


@pytest.mark.slow
@pytest.mark.parametrize("solver", [{"steps": 600}, {"solver": "lm", "steps": 12}], ids=str)
@pytest.mark.parametrize("grid", ["1e-2,3e-2,1e-1", "2e-6,5e-6,1e-5"])
def test_tuning_finds_the_penalty_from_far_away(solver, grid):
    settings = {"target": WAVE, "noise": 0.3, "samples": "48,64", "width": 24} | solver
    usual, far = errors(**settings), errors(weight_decay=grid, extend="weight-decay", **settings)
    assert np.mean(np.log(far / usual)) < math.log(1.5)


def test_only_a_grid_that_was_given_has_edges(cli):
    line = f"fit --target '{WAVE}' --noise 0.003 --width 16 --steps 300 --no-check {FLAGS}"
    assert "grid-edge" not in cli(line).codes
    assert "grid-edge" in cli(f"{line} --weight-decay 1e-3,1e-2").codes


@pytest.mark.slow
def test_a_narrow_network_is_named_and_the_advice_mends_it(cli):
    line = f"fit --target 'sin(6*pi*x1)' {FLAGS.replace('tanh', 'relu')}"
    narrow = cli(f"{line} --width 4").fit
    message = next(w["message"] for w in narrow["warnings"] if w["code"] == "width-limited")
    assert not any("Add repeats" in warning["message"] for warning in narrow["warnings"])
    wide = cli(f"{line} {message.rpartition('Try ')[2].rstrip('.')}")
    assert "width-limited" not in wide.codes
    assert narrow["alpha"] < 0.3 < 0.65 < wide.fit["alpha"]


@pytest.mark.slow
def test_without_noise_the_defaults_reach_the_rate_of_interpolation(cli):
    line = "fit --target sobolev --smoothness 2 --noise 0 --activation tanh --repeats 3 --json"
    fit = cli(f"{line} --samples 32..128 --no-check").fit
    assert (fit["settings"]["solver"], fit["settings"]["width_growth"]) == ("lm", 1)
    assert fit["alpha"] > 3


@pytest.mark.parametrize("given", [{"lr": 0.1}, {"steps": 3000}, {"depth": 6}, {"device": "mps"}])
def test_without_noise_adam_stays_where_it_is_meant_or_needed(given):
    assert resolve([{"noise": 0} | given])[0].training.solver == "adam"


@pytest.mark.slow
def test_strict_refuses_a_run_without_checks_unless_allowed(cli):
    line = "fit --target x1 --width 4 --samples 32..256 --steps 20 --repeats 3 --no-check --json"
    others = cli(line).codes - {"optimizer-unchecked"}
    strict = f"{line} --strict --allow {','.join(others)},"
    assert cli(strict).status == 3
    assert cli(f"{strict}optimizer-unchecked").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "training", ["--engine torch --samples 32,64 --width 8", "--against width --widths 4,8"]
)
@pytest.mark.parametrize("name", ["tanh", "relu"])
def test_a_copy_of_an_activation_gives_the_same_errors(cli, name, training):
    Path("mine.py").write_text(f"import torch\ndef copy(z): return torch.{name}(z)")
    line = f"compare {name} mine.py:copy {training} --steps 8 --repeats 2 --no-check --json"
    built_in, own = cli(line).json["fits"]
    assert own["errors"] == pytest.approx(built_in["errors"], rel=1e-9)


@pytest.mark.slow
def test_a_declared_smoothness_brings_the_theory_and_is_stored(cli):
    Path("mine.py").write_text("import torch\nsoft = torch.atan\nhard = torch.abs")
    line = "fit --against width --widths 2,3 --steps 1 --repeats 1 --json --activation mine.py:"
    assert cli(f"{line}soft --out run").fit["theory"] is None
    assert cli(f"{line}soft --out run --activation-smoothness inf").fit["theory"]["alpha"] == 4
    assert cli(f"{line}hard").fit["theory"]["kind"] == "ceiling"
    assert "has a jump" in cli(f"{line}hard --activation-smoothness inf").err
    assert cli(f"{line}soft --out other --activation-smoothness inf").status == 0
    Path("mine.py").unlink()
    assert all(cli("fit other --json").fit["activation"]["assumptions"].values())


def test_a_compositional_target_varies_in_few_directions_and_has_their_rate(cli):
    e = resolve([{"target": "compositional", "dim": 6, "intrinsic_dim": 2}])[0]
    gradients = e.problem.draws.draw_target(0).gradient(e.problem.draws.draw_inputs(0, 50))
    assert np.linalg.matrix_rank(gradients) == 2
    assert e.theory([]).alpha == pytest.approx(4 / 6)
    assert cli("target compositional --dim 6 --intrinsic-dim 2 --save t.json").status == 0
    assert resolve([{"target": "t.json"}])[0].theory([]).alpha == pytest.approx(4 / 6)
    assert "Raise --dim" in cli("target compositional --dim 2 --intrinsic-dim 3").err


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_saved_network_of_any_activation_loads_without_ratecli(cli, name):
    line = f"train --target x1^2 --width 4 --samples 32 --steps 5 --activation {name} --no-check"
    error = cli(f"{line} --save n.pt --json").json["errors"]["mse"]
    network = runpy.run_path(Path(__file__).parents[2] / "examples/load_network.py")["load"]("n.pt")
    x = (torch.arange(2000)[:, None] + 0.5) / 2000
    assert (network(x) - x**2).square().mean().item() == pytest.approx(error, rel=0.01)


def test_the_frequency_scale_stretches_the_input(cli):
    plain, fast = (
        resolve([{"frequency_scale": f}])[0].problem.draws.draw_target(0) for f in (1, 2.5)
    )
    x = np.random.default_rng(0).random((9, 5))
    np.testing.assert_allclose(fast(x), plain(2.5 * x))
    assert "does not apply" in cli("fit --target cusp --frequency-scale 2").err
