"""Intervals from one value at each size, whose noise may be correlated."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ratecli
from ratecli.stats.series import Series

BENCHMARK = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "intervals.py")


@pytest.mark.slow
@pytest.mark.parametrize("steps", [5, 10, 20, 200])
@pytest.mark.parametrize(("rho", "rerun"), [(0, False), (0.6, True), (0.9, False), (0.97, True)])
def test_the_interval_of_one_log_covers_or_is_withheld(steps, rho, rerun):
    missed, given = BENCHMARK["one_log"](steps, rho, tables=200, seed=1, rerun=rerun)
    assert missed <= 8
    assert rho or given >= 90


@pytest.mark.parametrize("k", [0, 20, 50])
def test_each_correlation_gives_generalised_least_squares(k):
    rng, span = np.random.default_rng(k), np.linalg.qr(np.vander(np.arange(12.0), 2))[0]
    y, weights = rng.normal(size=12).cumsum(), span @ [0.3, -2]
    series = Series(y - span @ (span.T @ y), span)
    rho = series._fits.rho[k]
    precision = np.linalg.inv(rho ** abs(np.subtract.outer(range(12), range(12))))
    covariance = np.linalg.inv(span.T @ precision @ span)
    residuals = y - span @ covariance @ span.T @ precision @ y
    variance = (
        residuals @ precision @ residuals / 10 * weights @ span @ covariance @ span.T @ weights
    )
    assert series.stderr_at(weights, rho) == pytest.approx(variance**0.5)


@pytest.mark.parametrize("seed", range(20))
def test_it_is_never_narrower_than_the_jackknife_or_the_usual_interval(seed):
    x, y = np.arange(7.0), np.random.default_rng(seed).normal(0, 0.1, 7) - np.arange(7)
    rate = ratecli.fit(np.exp(x), np.exp(y), floor=False)
    omitted = [-np.polyfit(np.delete(x, k), np.delete(y, k), 1)[0] for k in range(7)]
    assert rate.stderr >= np.linalg.norm(np.subtract(omitted, rate.alpha)) * (1 - 1e-9)
    assert (rate.alpha, rate.df) == pytest.approx((-stats.linregress(x, y).slope, 5))


@pytest.mark.parametrize("seed", range(10))
def test_one_close_rerun_does_not_supply_the_variance(cli, seed):
    sizes = 100 * 2.0 ** np.arange(9)
    errors = sizes**-0.5 * np.random.default_rng(seed).lognormal(0, 0.1, 9)
    alone, rerun = (
        ratecli.fit(sizes, errors),
        ratecli.fit([*sizes, 100], [*errors, errors[0] * 1.002]),
    )
    assert rerun.ci == pytest.approx(alone.ci, abs=0.02)
    rows = map("{},{}".format, [*sizes, 100], [*errors, errors[0] * 1.002])
    assert cli(f"fit - --min {rerun.alpha - 0.015}", "\n".join(["n,error", *rows])).status == 3


def test_a_smooth_misfit_gives_no_interval_and_says_what_would():
    sizes = np.arange(10, 50.0)
    rate = ratecli.fit(sizes, np.exp(np.sin(sizes / 4) / 10) / sizes)
    assert rate.ci is None
    assert "five seeds" in rate.warnings["no-interval"]
