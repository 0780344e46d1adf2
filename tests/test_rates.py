"""Intervals and comparisons, against scipy, matrix formulas and simulated coverage."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from ratecli.rates.cautions import cautions
from ratecli.rates.checks import bound_effect, optimizer_effect
from ratecli.rates.compare import compare
from ratecli.rates.fit import Fit
from ratecli.rates.intervals import holm
from ratecli.rates.measurements import Measurement

SIZES = np.array([32, 64, 128, 256, 512])
ERRORS = np.array(
    [[1.0, 0.55, 0.24, 0.13, 0.07], [1.4, 0.62, 0.35, 0.15, 0.08], [0.8, 0.45, 0.2, 0.12, 0.05]]
)


def rows(errors, first_seed=0):
    return [
        Measurement("a", "samples", "mse", int(size), seed, float(error))
        for seed, curve in enumerate(errors, first_seed)
        for size, error in zip(SIZES, curve, strict=True)
    ]


def slopes(errors):
    return -np.polyfit(np.log(SIZES), np.log(errors).T, 1)[0]


def draw(rng, alpha, repeats):
    """Seeds with their own level and slope, and noise that shrinks with the size."""
    own = SIZES ** -rng.normal(alpha, 0.1, (repeats, 1)) * rng.lognormal(0, 0.5, (repeats, 1))
    return own * rng.lognormal(0, np.geomspace(0.5, 0.1, 5), (repeats, 5))


def codes(fit):
    return {caution.code for caution in cautions(fit)}


def test_a_complete_table_gives_the_t_interval_of_its_slopes():
    fit = Fit(rows(ERRORS), level=0.9)
    assert (fit.alpha, fit.estimate.stderr) == pytest.approx((0.998890, 0.016453), abs=1e-6)
    assert fit.interval == pytest.approx(
        stats.ttest_1samp(slopes(ERRORS), 0).confidence_interval(0.9)
    )
    assert fit.errors == pytest.approx(stats.gmean(ERRORS))
    line = np.polyfit(np.log(SIZES), np.log(ERRORS).mean(0), 1)
    assert fit.log_constant == pytest.approx(line[1])


def test_a_missing_cell_gives_the_cluster_robust_interval():
    estimate = Fit(rows(ERRORS)[:-1]).estimate
    found = estimate.value, estimate.stderr, estimate.df
    assert found == pytest.approx((0.990008, 0.025118, 1.8), abs=1e-6)


def test_the_band_is_the_t_interval_of_the_seeds_lines():
    heights = np.polyval(np.polyfit(np.log(SIZES), np.log(ERRORS).T, 1), np.log(100))
    low, _, high = Fit(rows(ERRORS)).band(np.array([100.0]))[:, 0]
    assert np.log([low, high]) == pytest.approx(stats.ttest_1samp(heights, 0).confidence_interval())


@pytest.mark.parametrize(("repeats", "missing"), [(3, 0), (8, 0), (8, 0.2)])
def test_a_95_percent_interval_covers_95_percent(repeats, missing):
    rng = np.random.default_rng(0)
    tables = (
        [r for r in rows(draw(rng, 1, repeats)) if rng.random() >= missing] for _ in range(1500)
    )
    covered = [low <= 1 <= high for low, high in (Fit(table).interval for table in tables)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("paired", [True, False])
def test_shared_seeds_are_paired_and_others_are_not(paired):
    rng = np.random.default_rng(0)
    a, b = draw(rng, 1, 6), draw(rng, 1.4, 6)
    (pair,) = compare([Fit(rows(a)), Fit(rows(b, first_seed=0 if paired else 100))])
    if paired:
        truth = stats.ttest_rel(slopes(b), slopes(a))
    else:
        truth = stats.ttest_ind(slopes(b), slopes(a), equal_var=False)
    assert (pair.paired, pair.verdict) == (paired, "b-faster")
    assert (pair.p, *pair.interval) == pytest.approx((truth.pvalue, *truth.confidence_interval()))


def test_holms_adjustment():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, None, 0.01]) == pytest.approx([1, None, 0.03])


def test_four_equal_arms_are_rarely_told_apart():
    rng = np.random.default_rng(0)
    trials = (compare([Fit(rows(draw(rng, 1, 5))) for _ in range(4)]) for _ in range(400))
    assert np.mean([any(p.verdict != "unresolved" for p in pairs) for pairs in trials]) < 0.07


@pytest.mark.parametrize("errors", [ERRORS[:1], ERRORS[[0, 0, 0]]], ids=["one", "copies"])
def test_without_spread_there_is_no_interval_and_no_verdict(errors):
    fit = Fit(rows(errors))
    assert (fit.interval, codes(fit)) == (None, {"no-interval"})
    assert compare([fit, Fit(rows(errors**2))])[0].verdict == "unresolved"


def test_a_growing_error_has_a_negative_exponent():
    fit = Fit(rows(1 / ERRORS))
    assert fit.alpha < 0
    assert codes(fit) == {"decay-not-established"}


@pytest.mark.parametrize(("ratio", "warned"), [(0.5, True), (0.9, False), (1.5, False)])
def test_the_optimizer_check_refits_with_the_retrained_errors(ratio, warned):
    table = [
        replace(r, retrained_error=ratio * r.error) if r.size == 512 else r for r in rows(ERRORS)
    ]
    moved = slopes(ERRORS * [1, 1, 1, 1, ratio]).mean() - slopes(ERRORS).mean()
    assert optimizer_effect(Fit(table)).shift == pytest.approx(moved)
    assert ("optimizer-limited" in codes(Fit(table))) == warned


def test_a_network_clear_of_its_bound_counts_as_unchanged():
    first, *rest = rows(ERRORS)
    effect = bound_effect(Fit([replace(first, unbounded_error=first.error / 8), *rest]))
    assert (effect.size, effect.ratio) == (32, pytest.approx(0.5))


def test_a_diverged_run_is_left_out_and_reported():
    *rest, last = rows(ERRORS)
    fit = Fit([*rest, replace(last, error=None, status="diverged")])
    assert (fit.estimate, codes(fit)) == (Fit(rest).estimate, {"diverged"})
