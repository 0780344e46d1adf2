"""The law in two sizes, on tables and on measured grids."""

import csv
import io
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import ratecli

TABLES = Path(__file__).parents[1] / "tables"
JOINT = "fit - --size-column a,b --floor"
GRID = np.array(list(product(np.geomspace(1e2, 1e4, 6), np.geomspace(1e3, 1e6, 6))))
SMALL = "fit --against width,samples --widths 2,4,8 --samples 16..64 --steps 30 --repeats 3"


def law(a, b):
    return 0.2 + 30 * a**-0.6 + 12 * b**-0.3


def table(sizes=GRID, noise=0.002, seed=0, outliers=0, gap=""):
    errors = law(*sizes.T) * np.random.default_rng(seed).lognormal(0, noise, len(sizes))
    errors[3 : 3 + 11 * outliers : 11] *= 1.5
    rows = [f"{a},{b},{e}" + gap * (k % 6 == 5) for k, (a, b, e) in enumerate(np.c_[sizes, errors])]
    return "\n".join(["a,b,loss", *rows])


def test_an_exact_law_is_recovered_with_its_best_allocation(cli):
    fit = cli(f"{JOINT} --predict 1e5:1e7 --reach 0.3 --json", table(noise=0)).fit
    terms = [(term["alpha"], term["constant"]) for term in fit["terms"]]
    assert [*np.ravel(terms), fit["floor"]] == pytest.approx([0.6, 30, 0.3, 12, 0.2])
    assert fit["predictions"][0]["error"] == pytest.approx(law(1e5, 1e7))

    def best(total):
        return np.exp(minimize_scalar(lambda x: law(np.exp(x), total / np.exp(x)), (5, 9)).x)

    assert fit["allocation"]["exponent"] == pytest.approx(np.log10(best(1e10) / best(1e9)), 1e-5)
    a, b = fit["reach"]["size"]
    assert (law(a, b), a) == pytest.approx((0.3, best(a * b)), rel=1e-3)


def test_the_order_of_the_sizes_is_the_user_s(cli):
    fit, swapped = (
        cli(f"fit - --size-column {s} --floor --json", table()).fit for s in ("a,b", "B,A")
    )
    assert [t["against"] for t in swapped["terms"]] == ["b", "a"]
    assert swapped["alpha"] == pytest.approx(fit["terms"][1]["alpha"], rel=1e-4)
    assert swapped["ci"] == pytest.approx(fit["terms"][1]["ci"], rel=1e-3)


def test_outliers_and_blank_lines_hardly_count(cli):
    fit = cli(f"{JOINT} --json", table(outliers=3, gap="\n")).fit
    assert [term["alpha"] for term in fit["terms"]] == pytest.approx([0.6, 0.3], abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("scattered", [False, True])
def test_the_intervals_cover(cli, scattered):
    rng, covered = np.random.default_rng(5), []
    for seed in range(60):
        sizes = [1e2, 1e3] * 100 ** rng.random((50, 2)) if scattered else GRID
        Path("t.csv").write_text(table(sizes, 0.005, seed))
        (rate,) = ratecli.load("t.csv", size_column=["a", "b"], floor=True).fits
        intervals = rate.terms[0]["ci"], rate.terms[1]["ci"], rate.predict((2e4, 2e6)).ci
        truths = 0.6, 0.3, law(2e4, 2e6)
        covered += (low < x < high for (low, high), x in zip(intervals, truths, strict=True))
    assert 0.9 < np.mean(covered) < 1


def test_a_gate_bounds_both_exponents(cli):
    statuses = [
        cli(f"{JOINT} {b}", table()).status for b in ("--min 0.2", "--min 0.5", "--max 0.5")
    ]
    assert statuses == [0, 1, 1]
    assert cli(f"{JOINT} --min 0.2", table() + "\n1e5,,0.3").status == 3


@pytest.mark.slow
@pytest.mark.parametrize("gate", ["--min -9", "--min 9", "--strict --allow sizes-tied"])
def test_sizes_that_move_together_settle_no_gate(cli, gate):
    line = f"fit {TABLES}/two_variable_ladder.csv --size-column params,tokens --floor {gate} --json"
    result = cli(line)
    assert (result.status, result.codes, result.fit["ci"]) == (3, {"sizes-tied"}, None)


@pytest.mark.slow
@pytest.mark.parametrize("floor", ["", "--floor"])
def test_a_size_without_effect_gets_no_exponent_that_passes(cli, floor):
    for seed in range(12):
        errors = 2 * GRID[:, 1] ** -0.5 * np.random.default_rng(seed).lognormal(0, 0.03, len(GRID))
        text = "\n".join(["a,b,loss", *(f"{a},{b},{e}" for a, b, e in np.c_[GRID, errors])])
        result = cli(f"fit - --size-column a,b {floor} --min 0.3 --predict 2e4:1e6 --json", text)
        assert result.status != 0
        assert result.fit["predictions"][0]["error"] == pytest.approx(0.002, rel=0.1)


def test_a_floor_is_found_without_repeats_and_passes_no_gate(cli):
    found = cli("fit - --size-column a,b --min 0.01 --json", table(noise=0.01))
    asked = cli(f"{JOINT} --json", table(noise=0.01))
    assert (found.status, found.codes, found.fit["terms"]) == (
        3,
        {"flattening"},
        asked.fit["terms"],
    )
    assert cli("fit - --size-column a,b --no-floor --json", table(noise=0.01)).codes == {
        "irregular"
    }
    assert not asked.codes


def test_a_grid_near_chinchilla_s(cli):
    fit = cli(f"fit {TABLES}/two_variable_grid.csv --size-column params,tokens --floor --json").fit
    for term, truth in zip(fit["terms"], (0.35, 0.37), strict=True):
        assert term["ci"][0] < truth < term["ci"][1] < truth + 0.05


def test_a_name_with_a_comma_is_one_size(cli):
    text = '"a,b",a,b,error\n' + "".join(f"{n},1,1,{1 / n}\n" for n in (1, 2, 4))
    assert cli("fit - --size-column a,b --json", text).fit["alpha"] == pytest.approx(1)


@pytest.mark.slow
def test_every_output_has_both_exponents(cli):
    rows = csv.DictReader(io.StringIO(cli(f"{JOINT} --format csv", table()).out))
    assert [(row["against"], round(float(row["alpha"]), 1)) for row in rows] == [
        ("a", 0.6),
        ("b", 0.3),
    ]
    for name in "table", "markdown", "latex":
        prose = cli(
            f"{JOINT} --format {name} --predict 1e5:1e7 --plot a.png", table(noise=1e-5)
        ).prose
        assert "0.600" in prose
        assert "0.300" in prose


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{JOINT} --predict 100", "pairs of sizes"),
        (f"{JOINT} --range :300", "three values"),
        (f"{JOINT} --average mean", "does not apply"),
        ("fit - --size-column a,b,loss", "Name fewer"),
        ("compare - --size-column a,b", "use fit"),
        (f"{SMALL} --width 8", "--widths"),
        (f"{SMALL} --widths 2,4", "three --widths"),
        ("compare relu tanh --against width,samples", "for fit and run"),
    ],
)
def test_refusals_name_the_cause(cli, line, cause):
    result = cli(line, table())
    assert result.status == 2
    assert cause in " ".join(result.err.split())


@pytest.mark.slow
def test_a_measured_grid_is_its_sweeps_and_is_sharded_resumed_and_reported(cli):
    assert cli(f"{SMALL} --out run --shard 0/2").status == 0
    result = cli(f"{SMALL} --out run --json").json
    assert result == cli(f"{SMALL} --json").json
    (fit,) = result["fits"]
    assert [term["against"] for term in fit["terms"]] == ["width", "samples"]
    alone = cli("fit --width 4 --samples 16..64 --steps 30 --repeats 3 --json").fit
    errors = [e for (width, _), e in zip(fit["sizes"], fit["errors"], strict=True) if width == 4]
    assert errors == pytest.approx(alone["errors"])
    assert [best["samples"] for best in fit["best_widths"]] == [16, 32, 64]
    assert "width-limited" not in [warning["code"] for warning in fit["warnings"]]
    assert cli("fit run --json").fit == cli("report run --json").fit == fit
    assert "least sufficient W" in Path("run/report/report.md").read_text("utf-8")


def test_the_least_sufficient_curve_is_the_first_that_is_not_resolvably_worse():
    from ratecli.stats.compare import least_sufficient

    rng = np.random.default_rng(0)
    luck, means = rng.lognormal(0, 0.5, (8, 3)), ([1, 0.9, 0.9], [1, 0.5, 0.4], [1, 0.5, 0.2])
    wobble = np.exp(0.02 * np.array([1, -1] * 4))[:, None]
    rates = [
        ratecli.fit([1, 2, 4], luck * own * wobble**k * 0.999**k) for k, own in enumerate(means)
    ]
    assert least_sufficient([rate._fit for rate in rates]) == {1: 0, 2: 1, 4: 2}
