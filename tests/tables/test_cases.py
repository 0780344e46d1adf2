"""Tables that invite a false pass, a wrong number or a needless refusal."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

TABLES = Path(__file__).parents[1] / "tables"
LOG = "--size-column Step --error-column Value"


@pytest.fixture
def cli(cli, monkeypatch):
    monkeypatch.chdir(TABLES)
    return cli


def table(values, sizes=None, header="n,error"):
    sizes = 2 ** np.arange(2, 2 + len(values)) if sizes is None else sizes
    return "\n".join([header, *(f"{n},{v}" for n, v in zip(sizes, values, strict=True))])


@pytest.mark.parametrize(
    ("line", "status", "code"),
    [
        ("fit finest_errors_empty.csv --deterministic --min 1.95", 3, "dropped-rows"),
        ("fit finest_errors_empty.csv --deterministic --min 1.95 --drop-invalid", 0, None),
        ("fit finest_errors_empty.csv --deterministic --min 1.95 --range 0.1: --strict", 0, None),
        ("compare sizes_all.csv sizes_lost.csv --min -0.15 --strict", 3, "sizes-differ"),
        ("compare sizes_all.csv sizes_lost.csv --min -0.15", 3, "sizes-differ"),
        ("compare sizes_lost.csv sizes_all.csv --min -0.3", 0, None),
        ("fit exponential_three_sizes.csv --min 1.5 --max 2 --strict", 3, "shape-untested"),
        ("fit turns_upward.csv --min 0.5", 3, "rising"),
        ("fit turns_upward.csv --min 0.5 --range :256", 0, None),
        ("fit held_out_noise_floor.csv --strict", 3, "flattening"),
        ("fit held_out_noise_floor.csv --strict --limit 0.01", 0, None),
        ("fit two_variable_ladder.csv --floor --strict", 3, "second-size"),
        ("fit floor_deterministic.csv --floor --deterministic --min 1.8", 0, None),
        ("fit dealii_dofs.txt --deterministic --min 2.9", 1, None),
        ("fit dealii_dofs.txt --deterministic --min 2.9 --dim 2 --strict", 0, None),
        (
            "fit lightning_metrics.csv --size-column step --error-column val_loss "
            "--min 0.2 --strict",
            0,
            None,
        ),
        ("compare accuracy_two_models.csv --by model --error-column accuracy --min -1", 3, None),
    ],
)
def test_a_gate_gives_the_right_status(cli, line, status, code):
    result = cli(f"{line} --json")
    assert result.status == status
    assert code is None or code in result.codes


@pytest.mark.parametrize(
    "text",
    [
        '[{"h":0.5,"error":0.25},{"h":0.25,"error":0.0625},{"h":0.125,"error":0.015625},'
        '{"h":0.0625,"error":null}]',
        "h,error,status\n0.5,0.25,ok\n0.25,0.0625,ok\n0.125,0.015625,ok\n0.0625,0.0039,Failed",
        "h,error,code\n0.5,0.25,\n0.25,0.0625,\n0.125,0.015625,\n0.0625,,137",
    ],
)
def test_no_form_of_a_missing_error_passes(cli, text):
    assert cli("fit - --deterministic --min 1.95", text).status == 3


@pytest.mark.parametrize(
    ("line", "alphas"),
    [
        ("accuracy_with_error_bar.csv --error-column accuracy --limit 1", [0.25]),
        ("accuracy_with_error_bar.csv --error-column accuracy --floor", [0.25]),
        ("timing_mean_error.md --error-column 'Mean [us]'", [-2]),
        ("accuracy_two_models.csv --by model --error-column accuracy --limit 1", [0.25, 0.75]),
        ("neg_mse.csv --limit 0", [1]),
        ("two_tables_stacked.txt", [2, 3]),
        ("two_blocks_gnuplot.dat", [2, 3]),
        ("two_blocks_gnuplot.dat --seed-column block", [2.5]),
        ("booktabs.tex", [2]),
        ("julia_dataframe.txt", [2]),
        ("key_value_lines.txt --error-column E", [2]),
        ("table_then_prose.txt", [2]),
        ("size_suffixes.md", [0.1]),
        ("plus_minus.md", [0.5]),
        (f"tensorboard_step0.csv {LOG} --range 1:", [0.3]),
        ("folds_wide.csv --repeat-columns fold0_error,fold1_error,fold2_error", [0.5]),
        ("wandb_chart.csv --repeat-columns '*val/loss*'", [0.3]),
        (
            "two_seed_columns.csv --size-column size_train --seed-column outer_seed,inner_seed",
            [0.5],
        ),
        ("dealii_rates.txt --size-column 2 --error-column 6,3 --dim 2", [3, 2]),
    ],
)
def test_a_file_gives_its_true_exponents(cli, line, alphas):
    fits = cli(f"fit {line} --json").json["fits"]
    assert [fit["alpha"] for fit in fits] == pytest.approx(alphas, abs=0.015)
    assert "--repeat-columns" not in line or fits[0]["repeats"] == 3


@pytest.mark.parametrize(
    ("line", "status", "phrases"),
    [
        (
            "fit accuracy_with_error_bar.csv --min 0.4",
            2,
            ["accuracy_err may be the error bar of accuracy"],
        ),
        ("fit timing_mean_error.md", 2, ["Error [us]", "Mean [us]"]),
        (
            "fit timing_mean_error.md --error-column 'Mean [us]'",
            0,
            ["grows: doubling N multiplies it by about 4"],
        ),
        (
            "compare accuracy_two_models.csv --by model --error-column accuracy",
            0,
            ["add --limit 1"],
        ),
        ("fit neg_mse.csv", 2, ["--limit 0"]),
        ("fit neg_mse.csv --drop-invalid", 2, ["--limit 0"]),
        ("fit two_variable_ladder.csv", 0, ["tokens grows with params"]),
        ("fit dealii_dofs.txt --deterministic", 0, ["per unknown", "--dim"]),
        (
            "fit refinement_level.csv --size-column level --deterministic",
            0,
            ["per halving is 2.00"],
        ),
        ("fit trixi_shape.txt", 2, ["no name shows a size"]),
        ("fit wandb_chart.csv", 2, ["--repeat-columns", "name_seed2 - val/loss__MAX"]),
    ],
)
def test_the_output_names_the_cause_and_gives_no_bad_advice(cli, line, status, phrases):
    result = cli(line)
    said = " ".join((result.out + result.err).split())
    assert result.status == status
    assert all(phrase in said for phrase in phrases), said
    assert "--drop-invalid" not in said
    assert "converges faster" not in said


def test_rows_that_differ_in_a_second_size_are_no_copies(cli):
    assert cli("fit two_variable_tie.csv --json").codes == {"second-size"}
    assert cli("fit two_variable_tie.csv --json").fit["repeats"] == 3


@pytest.mark.parametrize("header", ["n,dofs,error", "h,cells,error", "step,tokens,loss"])
def test_another_name_for_the_same_size_is_no_second_size(cli, header):
    text = "\n".join([header, *(f"{n},{n * n},{n**-2.0}" for n in (2, 4, 8, 16))])
    assert "second-size" not in cli("fit - --size-column 1 --json", text).codes


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("cubic", [0, 0.1])
def test_a_limit_is_found_from_either_side(cli, sign, cubic):
    h = 0.5 ** np.arange(2, 10)
    text = table(0.7566 + sign * (0.3 * h**2 + cubic * h**3), h, "h,value")
    result = cli("fit - --error-column value --floor --deterministic --min 1.95 --json", text)
    assert result.status == 0
    assert result.fit["floor"] == pytest.approx(0.7566, abs=1e-7)
    assert result.fit["local_orders"][-1] == pytest.approx(2, abs=0.01)


def test_three_values_and_a_fitted_floor_show_nothing(cli):
    assert cli("fit - --floor --deterministic --min 0.1", table([0.9, 0.5, 0.45])).status == 3


def test_growth_with_an_overhead_keeps_its_law(cli):
    fit = cli("fit - --floor --json", table(50 + 4.0 ** np.arange(2, 9))).fit
    assert (fit["alpha"], fit["floor"]) == pytest.approx((-2, 50))


def test_labels_typed_loosely_are_merged_or_named(cli):
    merged = "m,n,error\nReLU,2,0.5\nrelu ,4,0.25\nRe LU,8,0.125"
    assert cli("fit - --by m --json", merged).fit["sizes"] == [2, 4, 8]
    apart = cli("fit - --by m --json", "m,n,error\nK,2,0.5\nK,4,0.25\nk,2,0.5\nk,4,0.125")
    assert len(apart.json["fits"]) == 2
    assert "similar-labels" in apart.codes


def test_a_correlated_log_says_so(cli):
    result = cli(f"fit tensorboard_one_run.csv {LOG} --json")
    assert result.fit["ci"][0] < 0.3 < result.fit["ci"][1]
    assert "correlated" in result.codes


def test_no_departure_is_never_claimed_beside_a_clear_bend(cli):
    sizes = 2.0 ** np.arange(6)
    prose = cli("fit -", table(sizes ** -(2 + 1e-3 * np.log(sizes)), sizes)).prose
    assert "no departure" not in prose
    assert "a bend too slight" in prose


def test_a_dry_run_refuses_a_gate(cli):
    assert "--dry-run has nothing to judge" in cli("fit --dry-run --min 0.5").err


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a POSIX shell and /dev/full")
@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("missing.csv 2>/dev/full", 2),
        ("plus_minus.md --min 0.4 --format csv 2>/dev/full", 0),
        ("plus_minus.md --min 0.4 --format csv 2>&-", 0),
        ("plus_minus.md --min 0.9 --format csv 2>&-", 1),
        ("plus_minus.md --min 0.4 >/dev/full 2>&1", 4),
        ("plus_minus.md --min 0.4 >&-", 4),
    ],
)
def test_only_a_failed_gate_gives_status_1(rest, status):
    line = f"{sys.executable} -m ratecli fit {rest}"
    done = subprocess.run(line, shell=True, cwd=TABLES, capture_output=True, text=True)
    assert done.returncode == status
    assert "Gate" not in done.stdout


def test_redirected_output_is_utf8_in_any_locale():
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "ratecli", "fit", "-", "--by", "m", "--format", "csv"]
    text = "m,n,error\nλ≥1,1,1\nλ≥1,2,0.5".encode()
    done = subprocess.run(command, input=text, capture_output=True, env=os.environ | locale)
    assert "λ≥1".encode() in done.stdout
    assert "λ≥1".encode() in done.stderr


def test_latex_sets_greek_and_names_the_package_for_other_scripts(cli):
    def latex(label):
        return cli("fit - --by m --format latex", f"m,n,error\n{label},1,1\n{label},2,0.5").out

    assert r"\ensuremath{\lambda}\ensuremath{\geq}1 &" in latex("λ≥1")
    assert ("fontspec" in latex("λ≥1é"), "fontspec" in latex("宽")) == (False, True)


SQUARES = [(2**k, 4.0**-k) for k in range(8, 18)]


def printed(row, head="", tail=""):
    rows = (row.format(i=i, n=n, e=e, ms=1000 * e) for i, (n, e) in enumerate(SQUARES, 1))
    return "\n".join([head, *rows, tail]).strip("\n")


@pytest.mark.parametrize(
    "text",
    [
        printed("n={n:,} error={e:.5e}"),
        printed("n={n},error={e}"),
        printed("12:00:{i:02} INFO n = {n}, L2 error = {e}"),
        printed("n={n} error={ms:.15f} ms"),
        printed("n={n} error={ms:.15f} \u00d7 10^-3"),
        printed("n={n} error={e:.15f}").replace(".", ","),
        printed("step={n}/131072 loss={e}"),
        printed("{{'loss': {e}, 'lr': 5e-05, 'epoch': {n}.0}}"),
        printed(
            "{i:2} {n:7} {e:.5e}", "# A tibble\n         n       error\n     <dbl>       <dbl>"
        ),
        printed("{i:2}: {n:7} {e:.5e}", "          n       error\n      <num>       <num>"),
        printed("{n:<7} {e:.5e}", "              error\nn"),
        printed("{n:7} | {e}", "      n | error\n--------+------", "(10 rows)"),
        printed(
            r"{n} & {e} \\",
            r"\begin{tabular}{cc}" "\n" r"\cmidrule(r){1-1}\cmidrule(l){2-2} n & error \\",
        ),
    ],
    ids=lambda text: text.splitlines()[0][:24],
)
def test_printouts_keep_their_numbers_whole(cli, text):
    (fit,) = cli("fit - --deterministic --json", stdin=text).json["fits"]
    assert fit["alpha"] == pytest.approx(2, abs=1e-4)
    assert not fit["warnings"]


@pytest.mark.parametrize(
    ("head", "title", "row"),
    [
        ("", "{}", "n={} error={}"),
        ("\\begin{tabular}{cc}\nn & error \\\\", r"\multicolumn{{2}}{{c}}{{{}}} \\", r"{} & {} \\"),
    ],
)
def test_titles_within_a_table_name_its_curves(cli, head, title, row):
    lines = [head]
    for order in 1, 2:
        lines += title.format(f"P{order}"), *(row.format(n, n**-order) for n in (2, 4, 8, 16))
    fits = cli("fit - --deterministic --json", stdin="\n".join(lines)).json["fits"]
    assert {fit["label"]: round(fit["alpha"], 6) for fit in fits} == {"P1": 1, "P2": 2}


@pytest.mark.parametrize(
    ("text", "flags", "advice"),
    [
        (printed("n={n} u: error={e} p: error={ms}"), "", "error, error 2"),
        (printed("P1 n={n} error={e}\nP2 n={n} error={ms}"), "", "--by prefix"),
        (table([0.9, 0.97, 1.002], header="n,acc"), "--error-column acc --limit 1", "above"),
        (table([-1, 0.5, 0.9], header="n,r2"), "--error-column r2", "--limit 1"),
    ],
)
def test_a_doubtful_table_is_refused_with_advice(cli, text, flags, advice):
    result = cli(f"fit - {flags}", stdin=text)
    assert result.status == 2
    assert advice in " ".join(result.err.split())


@pytest.mark.parametrize(
    "text",
    [
        printed("{n} {e}", "P1\nn error", "\nP2\nn error"),
        printed("{n},{e},ok", "n,error,status", f"{2**18},{4.0**-18},DIVERGED_ITS"),
        printed("{n},{e},true", "n,error,converged", f"{2**18},{4.0**-18},false"),
        printed("{n},1,\n{n},,{e}", "n,train,error", f"{2**17 + 1},nan,").replace("train", "loss"),
        printed("{n},0,1,\n{n},0,,{e}\n{n},1,1,", "n,seed,loss,error"),
    ],
)
def test_a_part_that_failed_passes_no_gate(cli, text):
    result = cli("fit - --error-column error --deterministic --min 1.9 --json", stdin=text)
    assert result.status == 3
    assert "missing" in result.json["gate"]["reason"]


@pytest.mark.parametrize("count", [*range(2, 14), 50, 300])
@pytest.mark.parametrize("bend", [0, 0.1])
def test_one_noisy_value_at_any_number_of_sizes_is_printed(cli, count, bend):
    x = np.log(sizes := 10 * np.arange(1, count + 1))
    noise = np.random.default_rng(count).normal(0, 0.01, count)
    result = cli("fit -", stdin=table(np.exp(noise - x - bend * x**2), sizes))
    assert result.status == 0
    assert "Exponent" in result.out
