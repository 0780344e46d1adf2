"""Errors against width, through the command, against closed forms and known rates."""

import math

import numpy as np
import pytest

PARABOLA = "approx --activation relu --target quadratic --repeats 1 --no-check --json"
SMALL = "--repeats 2 --widths 8..32 --json"


@pytest.mark.slow
def test_relu_on_a_parabola_is_between_the_best_spline_and_the_lower_bound(cli):
    fit = cli(f"{PARABOLA} --widths 8..64").fit
    for width, error in zip(fit["sizes"], fit["errors"], strict=True):
        assert (width + 1) ** -2 <= error * math.sqrt(180) <= 1.05 * width**-2
    parameters = 3 * np.array(fit["sizes"]) + 1
    slope = np.polyfit(np.log(parameters), np.log(fit["errors"]), 1)[0]
    assert fit["alpha_parameters"] == pytest.approx(-slope)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "error_of_pieces", "slack"),
    [
        ("mse", lambda m: m**-4 / 180, 1.05),
        ("linf", lambda m: m**-2 / 8, 1.2),  # the best fit in L2 has 1.33 times this
        ("h1", lambda m: 1 / m / math.sqrt(3), 1.05),
    ],
)
def test_each_metric_is_measured_and_lowered(cli, metric, error_of_pieces, slack):
    fit = cli(f"{PARABOLA} --widths 4,8 --metric {metric}").fit
    for width, error in zip(fit["sizes"], fit["errors"], strict=True):
        assert error_of_pieces(width + 1) <= error <= slack * error_of_pieces(width)


@pytest.mark.slow
def test_a_second_hidden_layer_squares_the_number_of_pieces(cli):
    fit = cli(f"{PARABOLA} --depth 3 --widths 4,8").fit
    for width, error in zip(fit["sizes"], fit["errors"], strict=True):
        assert (width + 1) ** -4 <= error * math.sqrt(180) <= 1.05 * (width * (width - 1)) ** -2


@pytest.mark.slow
def test_a_smooth_activation_follows_the_smoothness_and_relu_stops_at_two(cli):
    result = cli("compare relu tanh --against width --repeats 3 --widths 8..64 --no-check --json")
    relu, tanh = result.json["fits"]
    assert 1.7 < relu["alpha"] < 2.1
    assert tanh["alpha"] == pytest.approx(4, abs=0.5)
    assert result.json["comparisons"][0]["verdict"] == "b-faster"


@pytest.mark.slow
def test_the_error_does_not_grow_with_the_width_under_a_tight_bound(cli):
    result = cli(f"approx --activation tanh --norm l2 --bound 8 --steps 8 {SMALL}")
    assert max(result.fit["local_orders"]) > 0
    assert min(result.fit["local_orders"]) > -0.01
    assert "bound-active" in result.codes


@pytest.mark.slow
def test_merely_touching_the_bound_is_no_warning(cli):
    result = cli(f"approx --activation relu --target quadratic --bound 2 {SMALL}")
    assert max(row["norm_linf"] for row in result.json["measurements"]) == pytest.approx(2, 0.1)
    assert result.codes <= {"no-interval", "shape-untested"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (
            "--solver adam --init torch --steps 1500 --activation relu --target quadratic",
            "optimizer-limited",
        ),
        ("--activation tanh --steps 1", "optimizer-limited"),
        ("--activation tanh --target 'sin(6*x1)'", "precision-floor"),
        ("--activation tanh --dtype float32", "precision-floor"),
        ("--activation relu --target 0", "precision-floor"),
        ("--target '1e6*x1^2' --steps 8 --bound 1000", "bound-active"),
        ("--activation tanh --target cusp --points 3", "undersampled"),
        ("--activation relu --smoothness 0.1 --steps 4", "series-resolved"),
    ],
)
def test_an_exponent_that_is_not_the_networks_is_flagged(cli, flags, code):
    assert code in cli(f"fit --against width {flags} {SMALL}").codes


@pytest.mark.slow
def test_noiseless_samples_are_fitted_as_well_as_the_whole_target(cli):
    flags = "--target sobolev --smoothness 3 --activation tanh --width 16 --no-check --json"
    learned = cli(f"train --noise 0 --solver lm --samples 512 {flags}").json["errors"]["l2"]
    assert learned < 3 * cli(f"train --against width {flags}").json["errors"]["l2"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "solver", ["adam --steps 150 --samples 256", "lm --against width --steps 6"]
)
@pytest.mark.parametrize("norm", ["linf --bound 4", "l2 --bound 15"])
@pytest.mark.parametrize("depth", [3, 6, 7])
def test_deep_networks_train_inside_either_ball(cli, depth, norm, solver):
    flags = f"--depth {depth} --norm {norm} --solver {solver} --width 6 --no-check --json"
    result = cli(f"train --activation tanh --target 'sin(5*x1)' {flags}").json
    assert result["errors"]["l2"] < 0.1  # a constant has 0.7
    assert result["norms"][result["settings"]["norm"]] <= result["settings"]["bound"]
