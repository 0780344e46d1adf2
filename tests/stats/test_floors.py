"""A floor that the errors show is reported, and never turns a gate into a pass."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import ratecli

BENCHMARK = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "intervals.py")
SIZES = 32 * 2 ** np.arange(8)


def table(law, seed=0):
    rng = np.random.default_rng(seed)
    rows = (f"{n},{r},{law(n) * rng.lognormal(0, 0.02)}" for r in range(6) for n in SIZES)
    return "\n".join(["n,seed,error", *rows])


def floored(n):
    return 1 / n + 1e-3


def test_the_law_with_a_floor_is_reported_and_the_output_says_so(cli):
    found, asked = (cli(f"fit - {flag} --json", table(floored)).fit for flag in ("", "--floor"))
    assert (found["alpha"], found["floor"]) == pytest.approx((1, 1e-3), rel=0.03)
    assert (found["ci"], found["trusted"]) == (asked["ci"], True)
    assert "the law with a floor was fitted" in cli("fit -", table(floored)).prose


def test_no_floor_gives_the_plain_slope(cli):
    fit = cli("fit - --no-floor --json", table(floored)).fit
    slope = -np.polyfit(np.log(SIZES), np.log(fit["errors"]), 1)[0]
    assert (fit["alpha"], fit["floor"]) == (pytest.approx(slope), None)
    assert ratecli.fit(SIZES, fit["errors"], floor=False).alpha == pytest.approx(slope)
    assert "contradict" in cli("fit - --no-floor --floor", table(floored)).err


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--min 0.9", 1),
        ("--min 0.1", 3),
        ("--min 0.1 --strict --allow flattening", 3),
        ("--min 0.9 --floor", 0),
        ("--min 0.9 --limit 1e-3", 0),
        ("--min 0.1 --no-floor", 0),
    ],
)
def test_only_a_floor_that_was_asked_for_passes(cli, flags, status):
    assert cli(f"fit - {flags}", table(floored)).status == status


def test_a_new_floor_fails_a_regression_test_and_an_old_one_does_not(cli):
    Path("pure.csv").write_text(table(lambda n: 1 / n))
    Path("floored.csv").write_text(table(floored))
    gates = (f"compare {old}.csv - --min -0.1" for old in ("pure", "floored"))
    assert [cli(gate, table(floored, seed=1)).status for gate in gates] == [1, 0]


def test_a_solver_whose_error_levels_off_passes_no_gate(cli):
    text = "\n".join(["h,error", *(f"{h},{h**2 + 1e-4}" for h in 0.5 ** np.arange(2, 9))])
    assert cli("fit - --deterministic --min 1.9", text).status in (1, 3)
    assert cli("fit - --deterministic --min 1.9 --floor", text).status == 0


@pytest.mark.slow
def test_a_spline_that_nears_its_order_from_above_has_no_floor(cli):
    line = "fit --model spline --against width --smoothness 2 --seed 701 --min 1.9 --json"
    result = cli(line)
    assert (result.status, result.fit["floor"]) == (0, None)
    assert result.fit["alpha"] == pytest.approx(2, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("design", [(5, 6, 0.05), (1, 20, 0.03)])
def test_floors_are_seldom_invented_and_the_interval_covers(design):
    without, with_one = (BENCHMARK["unasked_floor"](design, floor, 300, seed=1) for floor in (0, 1))
    assert without[0] <= 5 < 90 < with_one[0]
    assert (without[1] + with_one[1]) / 2 >= 93


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["skewed", "correlated"])
def test_heavy_noise_is_seldom_taken_for_a_floor(noise):
    rng, steps = np.random.default_rng(1), np.arange(1, 51)

    def fit():
        if noise == "skewed":
            return ratecli.fit(BENCHMARK["SIZES"], BENCHMARK["draw"]("CHI3", 10, rng))
        return ratecli.fit(steps, np.exp(rng.normal(0, 0.025, 50).cumsum()) / steps)

    assert np.mean([fit().floor is not None for _ in range(400)]) <= 0.05


def test_a_forecast_keeps_to_a_late_break():
    def law(n):
        return 3 * n**-0.05 * (1 + (n / 1000) ** 30) ** -0.1

    sizes = np.r_[300:901:100, 950:1101:50, 1200:1401:100]
    rate = ratecli.fit(sizes, law(sizes))
    for size in 300, 1000, 1400, 1500:
        assert rate.predict(size).error == pytest.approx(law(size), rel=0.02)


@pytest.mark.parametrize("seed", range(60))
def test_no_forecast_soars_from_noise_at_the_end(seed):
    sizes = 50 * np.arange(1, 13)
    errors = sizes**-0.4 * np.random.default_rng(seed).lognormal(0, 0.2, 12)
    assert ratecli.fit(sizes, errors).predict(2400).error < 5 * 2400**-0.4
