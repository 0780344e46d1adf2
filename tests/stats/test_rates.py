"""Exponents, intervals and comparisons, against scipy, matrix formulas and simulated coverage."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

import ratecli
from ratecli.stats.fit import Fit
from ratecli.stats.intervals import holm
from ratecli.stats.options import Options
from ratecli.stats.table import Axis, Row, Table
from ratecli.subjects.checks import CHECKS, evidence_columns
from ratecli.subjects.checks.training import bound_effect, optimizer_effect

BENCHMARK = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "intervals.py")
SIZES = np.array([32, 64, 128, 256, 512])
X = np.log(SIZES)
ERRORS = np.array(
    [[1.0, 0.55, 0.24, 0.13, 0.07], [1.4, 0.62, 0.35, 0.15, 0.08], [0.8, 0.45, 0.2, 0.12, 0.05]]
)


def long(errors):
    """Sizes, errors and seeds, with an entry for each run."""
    return np.tile(SIZES, len(errors)), errors.ravel(), np.repeat(range(len(errors)), 5)


def rows(errors):
    return [Row("a", "samples", "mse", n, r, e) for n, e, r in zip(*long(errors), strict=True)]


def swept(rows, **options):
    return Fit(
        Table.of("a", Axis("samples"), "mse", rows, evidence_columns()),
        Options(**options),
        CHECKS,
    )


def codes(fit):
    return {caution.code for caution in fit.cautions}


def slopes(errors):
    return -np.polyfit(X, np.log(errors).T, 1)[0]


def draw(rng, alpha, repeats):
    """Seeds with their own level and slope, and noise that shrinks with the size."""
    own = SIZES ** -rng.normal(alpha, 0.1, (repeats, 1)) * rng.lognormal(0, 0.5, (repeats, 1))
    return own * rng.lognormal(0, np.geomspace(0.5, 0.1, 5), (repeats, 5))


def test_a_complete_table_gives_the_t_interval_of_its_slopes():
    rate = ratecli.fit(SIZES, ERRORS, level=0.9)
    truth = slopes(ERRORS).mean(), stats.sem(slopes(ERRORS)), 2
    assert (rate.alpha, rate.stderr, rate.df) == pytest.approx(truth)
    assert rate.ci == pytest.approx(stats.ttest_1samp(slopes(ERRORS), 0).confidence_interval(0.9))
    assert rate.errors == pytest.approx(stats.gmean(ERRORS))
    assert np.log(rate.constant) == pytest.approx(np.polyfit(X, np.log(ERRORS).mean(0), 1)[1])
    assert rate == ratecli.fit(*(column[::-1] for column in long(ERRORS)), level=0.9)


def test_missing_cells_give_the_cluster_robust_interval():
    rng = np.random.default_rng(0)
    kept = rng.random(30) < 0.8
    sizes, errors, seeds = (column[kept] for column in long(draw(rng, 1, 6)))
    design = np.column_stack([np.log(sizes), np.eye(6)[seeds]])
    inverse = np.linalg.pinv(design)
    off = np.eye(len(sizes)) - design @ inverse
    loads = []  # each seed's part of the CR2 variance is (load . y)^2
    for own in np.eye(6, dtype=bool)[:, seeds]:
        values, vectors = np.linalg.eigh(off[own][:, own])
        root = vectors * np.where(values > 1e-9, abs(values), np.inf) ** -0.5 @ vectors.T
        loads.append(inverse[0, own] @ root @ off[own])
    gram = np.array(loads) @ np.array(loads).T
    rate, y = ratecli.fit(sizes, errors, seeds), np.log(errors)
    truth = -inverse[0] @ y, np.linalg.norm(loads @ y), np.trace(gram) ** 2 / (gram**2).sum()
    assert (rate.alpha, rate.stderr, rate.df) == pytest.approx(truth)


@pytest.mark.parametrize("seeds", [None, range(15)], ids=["none", "one for each run"])
def test_without_shared_seeds_the_interval_is_welchs(seeds):
    rate = ratecli.fit(*long(ERRORS)[:2], seeds)
    weights = np.polyfit(X, np.eye(len(X)), 1)[0]  # of each size's mean in the slope
    parts = (weights * stats.sem(np.log(ERRORS))) ** 2
    assert (rate.method, rate.stderr) == ("Welch", pytest.approx(np.sqrt(parts.sum())))
    assert rate.df == pytest.approx(parts.sum() ** 2 / (parts**2 / 2).sum())  # Satterthwaite


def test_lone_runs_borrow_no_more_freedom_than_there_is():
    rate = ratecli.fit([*SIZES, *SIZES[:3]], [*ERRORS[0], *ERRORS[1, :3]])
    assert (rate.method, rate.df <= 3) == ("Welch", True)


def test_the_mean_has_a_jackknife_interval_but_only_with_seeds():
    rate = ratecli.fit(SIZES, ERRORS, average="mean")
    without = [slopes(np.delete(ERRORS, seed, 0).mean(0)) for seed in range(3)]
    assert (rate.alpha, rate.df) == pytest.approx((slopes(ERRORS.mean(0)), 2))
    assert rate.stderr == pytest.approx(np.sqrt(2 * np.var(without)))
    assert rate.errors == pytest.approx(ERRORS.mean(0))
    bare = ratecli.fit(*long(ERRORS)[:2], average="mean")
    assert (bare.alpha, bare.ci, set(bare.warnings)) == (
        pytest.approx(rate.alpha),
        None,
        {"no-interval"},
    )


def test_the_tests_of_shape_have_their_reference_values():
    fit = swept(rows(ERRORS))
    assert (fit.shape.bend.p, fit.shape.misfit_p) == pytest.approx((0.9518, 0.9343), abs=1e-4)
    curvatures = np.polyfit(X, np.log(ERRORS).T, 2)[0]
    truth = stats.ttest_1samp(-2 * np.ptp(X) * curvatures, 0).confidence_interval()
    assert fit.shape.bend.interval(0.95) == pytest.approx(truth)
    assert Fit(replace(fit.data, seed=None)).shape.misfit_p == pytest.approx(0.9885, abs=1e-4)


def test_the_band_is_the_t_interval_of_the_seeds_lines():
    heights = np.polyval(np.polyfit(X, np.log(ERRORS).T, 1), np.log(100))
    low, _, high = swept(rows(ERRORS)).band(np.array([100.0]))[:, 0]
    assert np.log([low, high]) == pytest.approx(stats.ttest_1samp(heights, 0).confidence_interval())


@pytest.mark.slow
def test_a_95_percent_interval_covers_95_percent_and_alarms_are_rare():
    simulate, ours = BENCHMARK["simulate"], BENCHMARK["ours"]
    cells = zip(BENCHMARK["SCENARIOS"], [3, 5, 10] * 3, strict=True)
    covered, alarms = np.transpose([simulate(ours, *cell, tables=300, seed=1) for cell in cells])
    assert covered.mean() == pytest.approx(95, abs=1.5)  # over three standard errors
    assert covered.min() > 90
    assert alarms.mean() < 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("group", "name"),
    [
        ("designs", "20% missing"),
        ("designs", "no labels, 20% missing"),
        ("options", "mean"),
        ("options", "floor"),
    ],
)
def test_the_other_intervals_cover_too(group, name):
    covered, alarms = BENCHMARK["simulate"](BENCHMARK["GROUPS"][group][name], "LN", 5, 400, seed=1)
    assert 91.5 < covered < 99.5
    assert alarms < 9


@pytest.mark.parametrize(
    ("curve", "code"),
    [
        (lambda n: np.maximum(1 / n, 1 / 512), "flattening"),
        (lambda n: 1 / np.maximum(n, 128), "steepening"),
        (lambda n: np.exp(-n / 800), "exponential"),
        (lambda n: np.where(np.isin(n, [32, 128, 1024, 4096]), 1, 2) / n, "irregular"),
    ],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_a_departure_is_named(curve, code, labelled):
    sizes, rng = np.tile(32 * 2 ** np.arange(8), 5), np.random.default_rng(0)
    seeds = np.repeat(range(5), 8) if labelled else None
    assert code in ratecli.fit(sizes, curve(sizes) * rng.lognormal(0, 0.1, 40), seeds).warnings


def test_a_failed_run_is_flagged_and_kept():
    errors = draw(np.random.default_rng(0), 1, 5)
    clean = ratecli.fit(*(column[:-1] for column in long(errors)))
    errors[-1, -1] *= 100
    rate = ratecli.fit(SIZES, errors)
    assert rate.alpha == pytest.approx(slopes(errors).mean())
    assert f"the exponent is {clean.alpha:.2f}" in rate.warnings["outlier"]


def test_the_floor_is_the_least_squares_one():
    rng, sizes = np.random.default_rng(0), 2.0 ** np.arange(8)
    for _ in range(30):
        alpha, floor = rng.uniform(0.3, 2), rng.choice([0, 0.003, 0.03])
        y = np.log(sizes**-alpha + floor) + rng.normal(0, 0.05, 8)

        def misfit(p, y=y):
            return np.log(p[1] * sizes ** -p[0] + p[2]) - y

        bounds = [-9, 1e-9, 0], np.inf
        best = optimize.least_squares(
            misfit, [alpha, 1, floor + 1e-4], bounds=bounds, x_scale="jac"
        )
        rate = ratecli.fit(sizes, np.exp(y), floor=True)
        assert np.sum(misfit([rate.alpha, rate.constant, rate.floor]) ** 2) <= 2 * best.cost + 1e-9
        assert rate.alpha == pytest.approx(best.x[0], abs=1e-3)


def test_a_curve_that_is_mostly_floor_cannot_tell_its_exponent():
    noise = np.random.default_rng(0).lognormal(0, 0.1, (5, 5))
    assert "floor-unidentified" in ratecli.fit(SIZES, (1 + 4 / SIZES) * noise, floor=True).warnings
    assert not ratecli.fit(SIZES, (1 + 2048 / SIZES) * noise**0.2, floor=True).warnings


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("pasted", [1, 5, 15])
def test_rows_pasted_twice_count_once(labelled, pasted):
    table = long(ERRORS)[: 2 + labelled]
    twice = ratecli.fit(*(np.append(column, column[:pasted]) for column in table))
    assert twice.ci == ratecli.fit(*table).ci
    assert f"{pasted} of" in twice.warnings["duplicate-rows"]


def test_a_copy_that_lost_digits_is_kept_and_reported():
    sizes, errors, _ = long(draw(np.random.default_rng(0), 1, 3))
    twice = ratecli.fit([*sizes, *sizes], [*errors, *(float(f"{e:.8g}") for e in errors)])
    assert twice.repeats == 6
    assert "15 of 30 rows have the same size and error" in twice.warnings["duplicate-rows"]


def test_seeds_that_copy_others_are_kept_and_reported():
    rate = ratecli.fit(SIZES, ERRORS[[0, 1, 2, 0, 1]])
    assert rate.repeats == 5
    assert "10 of 25 rows have the same size and error" in rate.warnings["duplicate-rows"]


def test_ties_from_rounding_are_kept_if_they_have_seeds():
    sizes, errors, seeds = long(np.round(30 * draw(np.random.default_rng(0), 0.5, 200), 1))
    rate = ratecli.fit(sizes, errors, seeds)
    assert rate.alpha == pytest.approx(-np.polyfit(np.log(sizes), np.log(errors), 1)[0])
    assert ratecli.fit(np.tile(sizes, 2), np.tile(errors, 2), np.tile(seeds, 2)).ci == rate.ci


@pytest.mark.parametrize("paired", [True, False])
def test_shared_seeds_are_paired_and_others_are_not(paired):
    rng = np.random.default_rng(0)
    a, b = draw(rng, 1, 6), draw(rng, 1.4, 6)
    later = ratecli.fit(SIZES, b, None if paired else list("uvwxyz"))
    (pair,) = ratecli.compare(ratecli.fit(SIZES, a), later)
    if paired:
        truth = stats.ttest_rel(slopes(b), slopes(a))
    else:
        truth = stats.ttest_ind(slopes(b), slopes(a), equal_var=False)
    assert (pair.paired, pair.verdict) == (paired, "b-faster")
    assert (pair.p, *pair.ci) == pytest.approx((truth.pvalue, *truth.confidence_interval()))


def test_pairing_uses_the_runs_that_both_have():
    sizes, a, seeds = long(ERRORS)
    b = long(draw(np.random.default_rng(0), 1, 3))[1]
    (pair,) = ratecli.compare(
        ratecli.fit(sizes[1:], a[1:], seeds[1:]), ratecli.fit(sizes[:-1], b[:-1], seeds[:-1])
    )
    assert pair.ci == pytest.approx(ratecli.fit(sizes[1:-1], (b / a)[1:-1], seeds[1:-1]).ci)


def test_means_are_paired_by_the_jackknife():
    rng = np.random.default_rng(0)
    a, b = draw(rng, 1, 6), draw(rng, 1.2, 6)
    (pair,) = ratecli.compare(*(ratecli.fit(SIZES, arm, average="mean") for arm in (a, b)))
    omitted = [slopes(np.delete(b, r, 0).mean(0) / np.delete(a, r, 0).mean(0)) for r in range(6)]
    half = stats.t.ppf(0.975, 5) * np.sqrt(5 * np.var(omitted))
    assert pair.ci == pytest.approx(slopes(b.mean(0) / a.mean(0)) + np.array([-half, half]))


def test_the_advised_repeats_have_the_promised_power():
    rng = np.random.default_rng(0)
    a, b = draw(rng, 1, 5), draw(rng, 1.1, 5)
    (pair,) = ratecli.compare(ratecli.fit(SIZES, a), ratecli.fit(SIZES, b))
    gaps, n = slopes(b) - slopes(a), pair.repeats_needed
    shift = abs(gaps.mean()) / gaps.std(ddof=1) * np.sqrt(n)
    assert stats.nct.sf(stats.t.ppf(0.975, n - 1), n - 1, shift) == pytest.approx(0.8, abs=0.04)


def test_holms_adjustment():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, None, 0.01]) == pytest.approx([1, None, 0.03])


@pytest.mark.slow
def test_four_equal_arms_are_rarely_told_apart():
    rng = np.random.default_rng(0)
    trials = (
        ratecli.compare(*(ratecli.fit(SIZES, draw(rng, 1, 5)) for _ in range(4)))
        for _ in range(300)
    )
    assert np.mean([any(p.verdict != "unresolved" for p in pairs) for pairs in trials]) < 0.07


@pytest.mark.parametrize("errors", [ERRORS[:1], ERRORS[[0, 0, 0]]], ids=["one", "copies"])
def test_one_seed_gives_no_interval_and_no_verdict(errors):
    rate = ratecli.fit(SIZES, errors)
    assert rate.ci is None
    assert "no-interval" in rate.warnings
    assert ratecli.compare(rate, ratecli.fit(SIZES, errors**2))[0].verdict == "unresolved"


def test_a_growing_error_has_a_negative_exponent_unless_the_size_is_a_step():
    rate = ratecli.fit(SIZES, 1 / ERRORS)
    assert (rate.alpha < 0, set(rate.warnings)) == (True, {"decay-not-established"})
    steps = ratecli.fit(1 / SIZES, ERRORS, step=True)
    assert steps.ci == pytest.approx(ratecli.fit(SIZES, ERRORS).ci)
    assert steps.sizes == list(1 / SIZES)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [1, np.nan]), r"errors\[1\] is nan"),
        (([0, 2], [1, 1]), r"sizes\[0\] is 0"),
        (([1, 2], [1, 2, 3]), "shape"),
        (([1, 2], ["a", "b"]), "numbers"),
        (([1, 2], [1, 2], [0]), "Give 2"),
        (([1, 1], [1, 2]), "2 sizes"),
        (([], []), "2 sizes"),
        (([1, 1, 2], [1, 2, 3], [0, 0, 0]), "same size and seed"),
    ],
)
def test_the_api_refuses_bad_arrays(arguments, cause):
    with pytest.raises(ratecli.InputError, match=cause):
        ratecli.fit(*arguments)


@pytest.mark.parametrize(("ratio", "warned"), [(0.5, True), (0.9, False), (1.5, False)])
def test_the_optimizer_check_refits_with_the_retrained_errors(ratio, warned):
    table = [
        replace(r, evidence={"retrained_error": ratio * r.error}) if r.size == 512 else r
        for r in rows(ERRORS)
    ]
    moved = slopes(ERRORS * [1, 1, 1, 1, ratio]).mean() - slopes(ERRORS).mean()
    assert optimizer_effect(swept(table)).shift == pytest.approx(moved)
    assert ("optimizer-limited" in codes(swept(table))) == warned
    assert codes(swept(table, range=(None, 256))) == {"optimizer-unchecked"}


def test_a_network_clear_of_its_bound_counts_as_unchanged():
    first, *rest = rows(ERRORS)
    effect = bound_effect(
        swept([replace(first, evidence={"unbounded_error": first.error / 8}), *rest])
    )
    assert (effect.size, effect.ratio) == (32, pytest.approx(0.5))


def test_a_diverged_run_is_left_out_and_reported():
    *rest, last = rows(ERRORS)
    fit = swept([*rest, replace(last, error=None, status="diverged")])
    assert (fit.interval, codes(fit)) == (swept(rest).interval, {"diverged"})


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "repeats"), [(6, 3), (60, 2), (1000, 1), (300, 4)])
def test_noise_is_seldom_called_a_rise_and_a_slow_rise_is_seen(steps, repeats):
    rng, sizes = np.random.default_rng(steps), np.arange(1, steps + 1)

    def alarms(curve):
        tables = curve * rng.lognormal(0, 0.05, (60, repeats, steps))
        fits = (ratecli.fit(np.tile(sizes, repeats), errors.ravel()) for errors in tables)
        return np.mean(["rising" in fit.warnings for fit in fits])

    half = steps / 2
    assert alarms(sizes**-0.3) <= 0.05
    assert alarms(np.where(sizes < half, sizes**-0.3, half**-0.3 * (sizes / half) ** 0.4)) >= 0.95


def test_missing_runs_and_rounding_come_before_the_other_checks():
    first = [check.code for check in CHECKS[:4]]
    assert first == ["failed", "diverged", "dropped-rows", "precision-floor"]
