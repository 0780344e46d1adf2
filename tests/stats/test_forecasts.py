"""--predict and --reach, against curves whose continuation is known."""

import csv
import io
import math

import numpy as np
import pytest

import ratecli
from ratecli.stats.trends import Points, Trends

SIZES = 32.0 * 2 ** np.arange(6)
LAWS = {
    "pure": lambda n: 3 * n**-0.7,
    "floor": lambda n: n**-0.7 + 1024**-0.7,
    "slow start": lambda n: (n + 100) ** -0.7,
}


def noisy(law, rng, noise=0.05, seeds=5):
    errors = LAWS[law](SIZES) * rng.lognormal(0, noise, (seeds, len(SIZES)))
    return errors if seeds > 1 else errors[0]


def table(errors):
    rows = (
        f"{n:g},{r},{e}" for r, own in enumerate(errors) for n, e in zip(SIZES, own, strict=True)
    )
    return "\n".join(["n,seed,error", *rows])


def test_a_trend_is_the_kriging_of_its_covariance():
    rng = np.random.default_rng(0)
    t, new, counts = np.linspace(-3, 0, 7), np.array([-1.2, 0.5, 2]), rng.integers(1, 4, 7) * 1.0
    y, every = rng.normal(size=7), np.append(t, new)
    trends = Trends(Points(t, y, counts, 0, 0), lambda t: np.vander(t, 2)[None], np.array([2.0]))
    u = np.linspace(-3, 2, 200_001)  # the bend is the integral of a random walk from 0
    ramps = np.maximum(abs(every)[:, None] - abs(u), 0) * (every[:, None] * u > 0)
    prior = 2 * ramps @ ramps.T * (u[1] - u[0]) + 1e6 * (1 + np.outer(every, every))
    gain = np.linalg.solve(prior[:7, :7] + np.diag(1 / counts), prior[:7, 7:]).T
    means, variances = trends.at(new, count=1)
    assert means[0] == pytest.approx(gain @ y, rel=1e-3)
    expected = np.diag(prior[7:, 7:] - gain @ prior[:7, 7:]) + 1
    assert variances[0] / variances[0, 0] == pytest.approx(expected / expected[0], rel=1e-3)


@pytest.mark.parametrize(
    ("law", "options"),
    [
        (lambda n: 3 * n**-2, {}),
        (lambda n: 3 * n**-1.5, {"dim": 2}),
        (lambda h: 3 * h**2, {"step": True}),
        (lambda n: 1e-3 * n**2, {}),
        (lambda n: 0.01 + 1 / n, {"floor": True}),
    ],
)
@pytest.mark.parametrize("size", [10, 100, 5000])
def test_an_exact_law_is_continued(law, options, size):
    rate = ratecli.fit(SIZES, law(SIZES), deterministic=True, **options)
    _, error, (low, high) = rate.predict(size)
    assert low * (1 - 1e-6) <= law(size) <= high * (1 + 1e-6)
    assert error == pytest.approx(law(size), rel=0.01)
    assert rate.reach(error).size == pytest.approx(size, rel=1e-3)


def test_a_floor_is_foreseen_without_being_asked_for():
    assert ratecli.fit(SIZES, 0.01 + 1 / SIZES).predict(1e4).error == pytest.approx(0.0101, 0.02)


@pytest.mark.slow
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("seeds", [1, 5])
def test_the_intervals_cover_and_widen(law, seeds):
    rng, covered = np.random.default_rng([seeds, len(law)]), []
    for _ in range(30):
        rate = ratecli.fit(SIZES, noisy(law, rng, seeds=seeds))
        (low, high), (lower, higher) = (rate.predict(n).ci for n in (2048, 8192))
        assert high / low < higher / lower
        soonest, latest = rate.reach(LAWS[law](8192)).ci
        covered += low < LAWS[law](2048) < high, lower < LAWS[law](8192) < higher
        assert covered[-1] == (soonest is not None and soonest < 8192 < (latest or math.inf))
    assert np.mean(covered) >= 0.92


def test_an_order_that_has_settled_is_kept():
    steps = 0.5 ** np.arange(1, 6)
    rate = ratecli.fit(steps, steps**2 * (1 + steps / 10), step=True, deterministic=True)
    assert rate.predict(1e-3).error == pytest.approx(1e-6, rel=0.03)
    assert rate.predict(steps[-2]).ci == pytest.approx([rate.errors[-2]] * 2, rel=1e-3)
    assert ratecli.fit([1, 10], [1, 0.1]).predict(1000).error == pytest.approx(1e-3)


def test_units_do_not_matter():
    errors = noisy("floor", np.random.default_rng(1))
    plain, scaled = ratecli.fit(SIZES, errors), ratecli.fit(1e6 * SIZES, 1e-9 * errors)
    assert np.multiply(scaled.predict(4e9).ci, 1e9) == pytest.approx(plain.predict(4e3).ci, 1e-4)


def test_the_trial_sees_only_the_earlier_sizes(cli):
    errors = noisy("floor", np.random.default_rng(2))
    trial = cli("fit - --predict 4096 --json", table(errors)).fit["forecast"]["trial"]
    blind = ratecli.fit(SIZES[:-1], errors[:, :-1]).predict(SIZES[-1]).error
    assert trial["size"] == 512
    assert trial["miss"] == pytest.approx(abs(np.mean(np.log(errors[:, -1] / blind))))


def test_an_error_below_the_floor_is_never_reached(cli):
    text = table(noisy("floor", np.random.default_rng(3), noise=0.01))
    assert cli("fit - --floor --reach 0.004 --json", text).fit["reach"]["size"] is None
    assert "no foreseeable size" in cli("fit - --floor --reach 0.004", text).prose


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("seeds", [1, 3])
def test_few_sizes_are_forecast(count, seeds):
    errors = np.atleast_2d(noisy("pure", np.random.default_rng(count), 0.01, seeds))[:, :count]
    rate = ratecli.fit(SIZES[:count], errors)
    _, error, ci = rate.predict(2 * SIZES[count - 1])
    assert error == pytest.approx(LAWS["pure"](2 * SIZES[count - 1]), rel=0.25)
    assert (ci is None) == (count == 2 and seeds == 1)


@pytest.mark.slow
def test_every_output_has_the_forecast(cli):
    errors = noisy("pure", np.random.default_rng(4))
    rate, text, flags = (
        ratecli.fit(SIZES, errors),
        table(errors),
        "fit - --predict 4096,1e4 --reach 1e-3",
    )
    fit = cli(f"{flags} --json --plot a.png", text).fit
    assert [one["size"] for one in fit["predictions"]] == [4096, 10000]
    assert fit["predictions"][1]["error"] == pytest.approx(rate.predict(1e4).error)
    assert fit["reach"]["size"] == pytest.approx(rate.reach(1e-3).size)
    (row,) = csv.DictReader(io.StringIO(cli(f"{flags} --format csv", text).out))
    assert float(row["error_at_4096_high"]) == fit["predictions"][0]["ci"][1]
    for name in "table", "markdown", "latex":
        prose = cli(f"{flags} --format {name}", text).prose
        assert "n = 10000" in prose
        assert "as far as n = 512, that rule missed" in prose


@pytest.mark.slow
def test_a_run_s_report_keeps_its_forecast(cli, toy):
    fits = toy("--out run --predict 4096 --plot a.png --json").json["fits"]
    assert fits[0]["predictions"][0]["error"] == pytest.approx(1 / 4096, rel=0.15)
    assert cli("report run --json").json["fits"] == fits


@pytest.mark.parametrize(
    "flags", ["--predict 10,000", "--predict -3", "--predict 8:9", "--reach 0"]
)
def test_a_size_or_error_that_is_none_is_refused(cli, flags):
    result = cli(f"fit - {flags}", table([LAWS["pure"](SIZES)]))
    assert result.status == 2
    assert flags.split()[0] in result.err


@pytest.mark.slow
@pytest.mark.parametrize(("count", "rho"), [(8, 0), (20, 0), (60, 0.8)])
def test_a_floor_with_one_value_per_size_has_an_interval_that_covers(count, rho):
    rng, sizes, covered = np.random.default_rng(count), np.geomspace(32, 4096, count), []
    root = np.linalg.cholesky(rho ** abs(np.subtract.outer(range(count), range(count))) * 1.0)
    for _ in range(100):
        errors = (sizes**-0.7 + 4096**-0.7) * np.exp(root @ rng.normal(0, 0.03, count))
        low, high = ratecli.fit(sizes, errors, floor=True).ci
        covered.append(low < 0.7 < high)
    assert np.mean(covered) >= 0.92


def test_no_forecast_passes_a_stated_floor():
    for seed in range(8):
        noise = np.random.default_rng(seed).lognormal(0, 0.02, (5, len(SIZES)))
        rate = ratecli.fit(SIZES, (1 + (SIZES / 64) ** -2) * noise, floor=True)
        assert rate.predict(8000).error >= rate.floor * (1 - 1e-12)
        assert rate.reach(0.999 * rate.floor).size is None


def test_a_flat_curve_has_a_flat_forecast():
    rng = np.random.default_rng(0)
    for _ in range(100):
        sizes = np.round(16 * 2 ** (np.arange(rng.integers(4, 16)) / 2))
        errors = 0.4 * rng.lognormal(0, 0.03, (rng.choice([1, 5]), len(sizes)))
        rate = ratecli.fit(sizes, errors.squeeze())
        assert 0.3 < rate.predict(16 * sizes[-1]).error < 0.5


def long(sizes, values, name="error"):
    rows = (f"{n},{r},{v}" for r, own in enumerate(values) for n, v in zip(sizes, own, strict=True))
    return "\n".join([f"n,seed,{name}", *rows])


@pytest.mark.parametrize("flags", ["", "--drop-invalid"])
def test_in_a_counted_error_0_is_a_result(cli, flags):
    sizes = 32 * 2 ** np.arange(8)
    errors = np.random.default_rng(0).binomial(500, 4 / sizes, (20, 8)) / 500
    fit = cli(f"fit - --predict 8192 --plot f.png --json {flags}", long(sizes, errors)).fit
    assert (fit["errors"], fit["average"]) == (pytest.approx(errors.mean(0)), "mean")
    assert (fit["alpha"], fit["floor"], fit["trusted"]) == (pytest.approx(1, abs=0.1), None, True)
    assert fit["predictions"][0]["ci"][0] < 4 / 8192 < fit["predictions"][0]["ci"][1] < 0.003
    assert ratecli.fit(sizes, 1 - errors, limit=1).alpha == pytest.approx(fit["alpha"])


@pytest.mark.parametrize(("digits", "status"), [(4, 3), (12, 2)])
def test_the_0_of_a_failed_run_passes_no_gate(cli, digits, status):
    errors = (np.random.default_rng(0).lognormal(0, 0.05, (5, len(SIZES))) * 9 / SIZES).round(
        digits
    )
    errors[2, -1] = 0
    assert cli("fit - --min 0.1", long(SIZES, errors)).status == status


@pytest.fixture
def scores():
    sizes, rng = 150 * 2 ** np.arange(6), np.random.default_rng(1)
    values = 0.72 - 0.2 / sizes**0.5 + rng.normal(0, 0.02, (8, 1)) + rng.normal(0, 0.01, (8, 6))
    return long(sizes, values, "auc")


def test_a_score_s_forecast_stays_near_the_last_scores(cli, scores):
    fit = cli("fit - --error-column auc --floor --predict 19200 --json", scores).fit
    low, high = fit["predictions"][0]["ci"]
    assert 0.6 < low < 0.72 < high < 0.85


def test_with_a_limit_forecasts_are_also_in_the_column_s_units(cli, scores):
    line = "fit - --error-column auc --limit 1 --predict 19200 --reach 0.76"
    fit, prose = cli(f"{line} --json", scores).fit, cli(line, scores).prose
    assert fit["predictions"][0]["value"] == pytest.approx(0.72, abs=0.03)
    assert (fit["reach"]["size"], "--reach 0.24" in prose, "auc itself" in prose) == (None, 1, 1)


@pytest.mark.parametrize("limit", ["", "--limit 1"])
def test_a_score_must_be_at_least_the_bound_on_the_level(cli, scores, limit):
    line = f"fit - --error-column auc {limit} --max-error"
    assert [cli(f"{line} {bound}", scores).status for bound in (0.6, 0.72, 0.8)] == [0, 3, 1]


def test_a_square_array_with_a_row_for_each_size_is_refused():
    sizes = np.array([100, 200, 400, 800, 1600])
    errors = sizes**-0.6 * np.random.default_rng(0).lognormal(0, 0.1, (5, 5))
    assert ratecli.fit(sizes, errors).alpha == pytest.approx(0.6, abs=0.1)
    with pytest.raises(ratecli.InputError, match="transpose"):
        ratecli.fit(sizes, errors.T)


@pytest.mark.slow
def test_least_squares_on_many_inputs_is_forecast_above_its_noise():
    from sklearn.linear_model import LinearRegression

    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 200))
    y = x @ rng.normal(size=200) + rng.normal(size=1000)
    (rate,) = ratecli.measure(data=(x, y), model=LinearRegression(), quiet=True).fits
    for n in 1400, 7000:
        _, error, (low, high) = rate.predict(n)
        assert low < 1 + 200 / (n - 201) < high
        assert error >= (rate.floor or 0)
