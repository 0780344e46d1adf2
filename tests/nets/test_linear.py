"""Least squares within the ball, and the width that is tuned for it."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.optimize import lsq_linear

import ratecli
from ratecli.arrays import stream
from ratecli.nets.search import train
from ratecli.nets.subspace import projections
from ratecli.nets.task import Task
from ratecli.nets.widths import FineLadder, Ladder
from ratecli.subjects.defaults import resolve

LINE = "--target sobolev --smoothness 2 --noise 0.01 --device cpu"


def setup(n, **settings):
    given = {"target": "sobolev", "smoothness": 2, "noise": 0.03, "solver": "linear"}
    (found,) = resolve([given | {"activation": "tanh", "device": "cpu"} | settings])
    return found.prepared().setup(0, n)


def design(trained):
    """The features of its hidden layers at the samples, and the samples' values."""
    (x, y), network = trained.search.task.points.drawn, trained.network
    features = network.architecture.features(network.theta, torch.tensor(x)).numpy()
    return np.column_stack([features, np.ones(len(y))]), y


@pytest.mark.parametrize(("bound", "dim", "n"), [(1000, 1, 400), (2, 1, 400), (1000, 2, 5000)])
def test_the_output_layer_is_scipy_s_least_squares_in_the_box(bound, dim, n):
    trained = train(setup(n, width=12, bound=bound, dim=dim))
    (features, y), theta = design(trained), trained.network.theta.numpy()
    best = lsq_linear(features, y, (-bound, bound), method="bvls", tol=1e-14, max_iter=1000)
    assert abs(theta).max() <= bound
    assert np.sum((features @ theta[-13:] - y) ** 2) == pytest.approx(2 * best.cost, rel=1e-3)


def test_under_the_l2_bound_the_gradient_points_straight_out_of_the_ball():
    trained = train(setup(400, width=12, norm="l2", bound=6))
    (features, y), theta = design(trained), trained.network.theta.numpy()
    pull, output = features.T @ (y - features @ theta[-13:]), theta[-13:]
    assert 5.99 < np.linalg.norm(theta) <= 6
    assert pull @ output == pytest.approx(np.linalg.norm(pull) * np.linalg.norm(output), rel=1e-6)


@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize(("activation", "depth"), [("tanh", 3), ("gelu", 5), ("relu", 3)])
def test_a_narrow_deep_network_learns_as_well_as_a_wide_shallow_one(activation, depth, norm):
    shallow, deep = (
        train(setup(20_000, width="auto", noise=0.01, activation=activation, depth=d, norm=norm))
        for d in (2, depth)
    )
    error = deep.search.task.points.error
    assert error(deep.network) < 2 * error(shallow.network)
    assert deep.network.architecture.width < shallow.network.architecture.width / 2
    assert deep.search.task.ball.size(deep.network.theta) <= 1000
    assert (shallow.winner.start, deep.winner.start) == ("even", "structured")


def test_a_deep_ramp_network_in_the_plane_is_no_worse_than_a_shallow_one():
    found = [train(setup(1000, width="auto", activation="relu", dim=2, depth=d)) for d in (2, 3)]
    shallow, deep = (one.search.task.points.error(one.network) for one in found)
    assert deep == pytest.approx(shallow, rel=0.01)


@pytest.mark.parametrize("inner", [1, 2])
def test_the_directions_of_a_compositional_target_are_found(inner):
    task = Task.of(setup(8000, target="compositional", intrinsic_dim=inner, noise=0.01))
    found = projections(task.loss, stream(0, "pilot"))[inner - 1].layer[:-1].numpy()
    true = np.linalg.svd(task.points.probe("test").target.frequencies, False)[2][:inner]
    assert np.linalg.svd(true @ np.linalg.qr(found)[0])[1].min() > 1 - 1e-4  # their angles' cosines


def test_a_target_that_only_nearly_has_one_direction_is_learned_in_both():
    target = "sin(5*x1 + 2*x2) + 0.02*sin(4*x2)"
    trained = train(setup(4000, target=target, smoothness=9, width="auto", noise=0.001))
    assert trained.winner.start == "even"
    assert trained.search.task.points.error(trained.network) < 1e-7


def climbed(ladder, score):
    return ladder.climb(lambda width: (score(width), None))


@pytest.mark.parametrize("best", [3, 20, 300])
def test_the_ladder_finds_the_balance_of_bias_and_variance(best):
    def score(width):
        return (best / width) ** 4 + 4 * width / best

    choice = climbed(FineLadder(8, 1024), score)
    assert score(choice.width) < 1.03 * score(best)
    assert not choice.is_capped


def test_the_ladder_crosses_a_plateau_and_knows_when_it_is_cut_short():
    assert 200 <= climbed(FineLadder(8, 1024), lambda w: (w < 200) + w / 1e4).width < 290
    for ladder in FineLadder(8, 100), Ladder(16, 100):
        assert climbed(ladder, lambda width: 1 / width)[1:] == (100, True)
    assert not climbed(Ladder(16, 128), lambda width: 1 + 1 / width).is_capped
    assert climbed(Ladder(16, 128), lambda width: math.inf).width == 4


@pytest.mark.slow
def test_smooth_networks_follow_the_minimax_rate_where_relu_stops(cli):
    flags = "--smoothness 4 --noise 0.001 --width auto --repeats 12 --seed 1"
    result = cli(f"compare relu tanh {LINE} {flags} --samples 1024,8192,65536,524288 --json").json
    relu, tanh = result["fits"]
    assert relu["alpha"] == pytest.approx(4 / 5, abs=0.04)
    assert tanh["alpha"] == pytest.approx(8 / 9, abs=0.05)
    assert result["comparisons"][0]["verdict"] == "b-faster"
    assert result["comparisons"][0]["trusted"]
    assert (result["settings"]["width"], result["settings"]["solver"]) == ("auto", "linear")
    widths = [row["width"] for row in result["measurements"] if row["label"] == "relu"]
    growth = math.log(np.median(widths[-12:]) / np.median(widths[:12]), 512)
    assert growth == pytest.approx(1 / 5, abs=0.05)


def test_a_winner_at_the_cap_is_in_doubt(cli, monkeypatch):
    monkeypatch.setattr("ratecli.nets.solvers.squares.MOST_TUNED", 16)
    result = cli(f"fit {LINE} --width auto --samples 512,8192 --repeats 2 --jobs 1 --json --min 0")
    assert (result.status, "width-limited" in result.codes) == (3, True)


def test_a_fixed_width_that_overfits_the_small_samples_is_in_doubt(cli):
    line = f"fit {LINE} --solver linear --activation relu --samples 128,512 --repeats 2 --json"
    assert "too-wide" in cli(f"{line} --width 100 --out run").codes
    assert "too-wide" in cli("fit run/measurements.csv --json").codes
    assert cli(line).fit["settings"]["width"] == "auto"
    arms = cli(f"compare {LINE} --vary width=8,auto --dry-run --json").json
    assert arms["settings"]["solver"] == "adam"


def test_the_output_says_whether_the_bound_matters(cli):
    line = f"fit {LINE} --width auto --activation tanh --samples 64,128 --repeats 2 --jobs 1"
    assert "bound-active" not in cli(line).prose
    tight = cli(f"{line} --bound 0.3").prose
    assert "Bound 4 of 4 networks came near it" in tight
    assert "bound-active" in tight


def test_a_step_that_descent_would_find_puts_the_even_fit_in_doubt(cli):
    flags = "--noise 0.01 --activation tanh --samples 1024,4096 --repeats 2 --jobs 1"
    prose = cli(f"fit --target 'tanh(100*(x1-0.3))' --width auto {flags}").prose
    assert "optimizer-limited: Moving the hidden layers" in prose


@pytest.mark.parametrize(
    ("flags", "solver"),
    [
        ("--target sobolev --dim 2", "linear"),
        ("--target compositional", "linear"),
        ("--target sobolev --noise 0", "linear"),
        ("--target sobolev --steps 100", "adam"),
        ("--target sobolev --solver lm", "lm"),
        ("", "adam"),
    ],
)
def test_the_solver_suits_the_target(cli, flags, solver):
    assert cli(f"fit --width auto {flags} --dry-run --json").json["settings"]["solver"] == solver


@pytest.mark.parametrize("settings", [{}, {"steps": 60}, {"solver": "lm", "steps": 2}])
def test_a_trained_network_has_the_width_that_won(settings):
    given = {"target": "sin(9*x1)", "noise": 0.01, "samples": 200, "device": "cpu"}
    trained = ratecli.train(width="auto", **given, **settings)
    assert trained.model[0].out_features == trained.to_dict()["width"]
    x = (np.arange(4000) + 0.5) / 4000
    squares = (trained.predict(x) - np.sin(9 * x)) ** 2
    assert squares.mean() == pytest.approx(trained.errors["mse"], rel=0.01)


def test_a_user_s_model_has_its_width_tuned_too(cli):
    Path("m.py").write_text(
        "from sklearn.tree import DecisionTreeRegressor\n"
        "def tree(width): return DecisionTreeRegressor(max_leaf_nodes=width)"
    )
    flags = "--target x1 --noise 0.1 --samples 64,8192 --repeats 2 --jobs 1 --json"
    result = cli(f"fit --model m.py:tree --width auto {flags}")
    small, _, large, _ = (row["width"] for row in result.json["measurements"])
    assert small < large < 256
    assert "optimizer-unchecked" in result.codes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit --width wide", "Give a whole number, or auto"),
        ("fit --width auto --width-growth 1", "finds the growth itself"),
        ("fit --width auto --against width", "takes --widths"),
        ("fit --width auto --against width,samples", "takes --widths"),
        ("train --width auto --against width", "Give a number"),
        ("theory --width auto", "Give --width a number"),
        ("fit --solver linear --steps 5", "no descent"),
        ("fit --solver linear --against width", "is for samples"),
    ],
)
def test_what_cannot_be_tuned_is_refused(cli, line, message):
    result = cli(line)
    assert result.status == 2
    assert message in " ".join(result.err.split())
