"""Tables on which a plain regression misleads, the gates, and the formats that they come out in."""

import csv
import io
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

EXAMPLES = Path(__file__).parents[2] / "examples"
CURVES = EXAMPLES / "learning_curves.csv"
SIZES = 2.0 ** np.arange(6)
EXPONENTIAL = np.exp(-SIZES / 2)


def table(errors, sizes=SIZES):
    return "n,error\n" + "".join(f"{n},{e}\n" for n, e in zip(sizes, errors, strict=False))


def seeded(*exponents):
    rows = (f"{n},{r},{n**-a}\n" for r, a in enumerate(exponents) for n in SIZES[:4])
    return "n,seed,error\n" + "".join(rows)


@pytest.mark.parametrize(
    ("errors", "line"), [([1, 0.25, "nan", 0.015625], 4), ([1, 0.25, 0.0625, 0], 5)]
)
def test_a_value_without_a_logarithm_is_refused_or_dropped_aloud(cli, errors, line):
    refused = cli("fit - --min 1.8", table(errors))
    assert refused.status == 2
    assert f"line {line}" in refused.err
    dropped = cli("fit - --drop-invalid --json", table(errors))
    assert dropped.fit["alpha"] == pytest.approx(2)
    assert "dropped-rows" in dropped.codes


def test_one_tiny_error_does_not_pass_a_lower_bound(cli):
    result = cli("fit - --min 1.8 --json", table([1, 0.25, 0.0625, 1e-90]))
    assert result.status == 3
    assert "decay-not-established" in result.codes
    assert "precision-floor" not in result.codes


@pytest.mark.parametrize(
    ("errors", "alpha", "code", "part"),
    [
        ([1, 0.9, 0.8, 0.2, 0.05, 0.0125], 1.32, "steepening", "4:"),
        ([1, 0.25, 0.0625, 0.02, 0.02, 0.02], 1.17, "flattening", ":4"),
    ],
)
def test_a_bent_curve_is_flagged_and_never_trimmed(cli, errors, alpha, code, part):
    whole = cli("fit - --no-floor --json", table(errors))
    assert whole.fit["alpha"] == pytest.approx(alpha, abs=0.005)
    assert code in whole.codes & cli("fit - --json", table(errors)).codes
    assert cli(f"fit - --range {part} --json", table(errors)).fit["alpha"] == pytest.approx(2)


def test_a_plateau_after_an_s_is_flagged(cli):
    errors = [1, 0.93, 0.73, 0.6, 0.36, 0.27, 0.265, 0.264]
    assert "flattening" in cli("fit - --json", table(errors, 2 ** np.arange(8))).codes


def test_a_bend_too_slight_to_matter_raises_no_alarm(cli):
    result = cli("fit - --json", table(SIZES ** -(2 + 1e-3 * np.log(SIZES))))
    assert result.fit["bend"]["p"] < 0.001
    assert not result.codes


def test_round_off_keeps_its_sign(cli):
    result = cli("fit - --json", table([1e-16, 2e-16, 3e-16, 7e-16]))
    assert result.fit["alpha"] < 0
    assert "precision-floor" in result.codes
    assert "precision-floor" not in cli("fit - --json", table(1e-20 / SIZES)).codes


@pytest.mark.parametrize("text", [table([0.1, 0.01], [10, 100]), table(1 / SIZES)])
def test_an_exact_line_has_no_interval(cli, text):
    result = cli("fit - --json", text)
    assert (result.fit["alpha"], result.fit["ci"]) == (pytest.approx(1), None)
    assert result.codes == {"no-interval"}
    assert "--deterministic" in result.err
    assert "local exponent" in cli("fit -", text).out


@pytest.mark.parametrize("count", [3, 4, 6])
def test_a_wild_middle_point_is_flagged(cli, count):
    errors = SIZES[:count] ** -2 * np.where(np.arange(count) == count // 2, 30, 1)
    assert "outlier" in cli("fit - --json", table(errors)).codes


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1, 1e200])
def test_the_floor_is_found_at_any_scale(cli, scale):
    result = cli("fit - --floor --json", table(scale * (0.05 + SIZES**-0.5)))
    assert (result.fit["alpha"], result.fit["floor"] / scale) == pytest.approx((0.5, 0.05))
    assert (result.fit["ci"], result.codes) == (None, {"no-interval"})


def test_the_floor_is_found_far_from_size_one(cli):
    fit = cli(
        "fit - --floor --json", table([1.1, 0.2, 0.11, 0.101, 0.1001], 10 ** np.arange(3, 8))
    ).fit
    assert (fit["alpha"], fit["floor"], fit["constant"]) == pytest.approx((1, 0.1, 1000))


def test_seeds_that_disagree_give_a_wide_interval(cli):
    assert cli("fit - --json", seeded(0.5, 1, 1.5)).fit["ci"] == pytest.approx(
        [-0.24, 2.24], abs=0.005
    )


def test_bare_slopes_are_not_ranked(cli):
    text = "n,A,B\n1,1,1\n2,.55,.44\n4,.24,.24\n8,.13,.10\n"
    (pair,) = cli("compare - --error-column A,B --json", text).json["comparisons"]
    assert pair["verdict"] == "unresolved"
    assert "repeats would resolve it" in cli("compare - --error-column A,B", text).prose


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--min 0.7", 0),
        ("--min 0.7 --max 1.3", 0),
        ("--strict", 0),
        ("--min 1.3", 1),
        ("--max 0.7", 1),
        ("--min 0.9", 3),
        ("--min 0.7 --max 1.1", 3),
        ("--min 0.9 --level 0.5", 0),
    ],
)
def test_a_gate_judges_the_whole_interval(cli, flags, status):
    text = seeded(0.9, 1, 1.1)  # 0.75 to 1.25
    result = cli(f"fit - {flags} --json", text)
    assert result.json["gate"]["result"] == {0: "pass", 1: "fail", 3: "inconclusive"}[status]
    for form in "table", "csv", "markdown", "latex":
        other = cli(f"fit - {flags} --format {form}", text)
        assert other.status == result.status == status
        assert f"Gate: {result.json['gate']['result']}" in other.out + other.err


def test_an_inconclusive_gate_says_how_many_repeats_it_needs(cli):
    gate = cli("fit - --min 0.9 --json", seeded(0.9, 1, 1.1)).json["gate"]
    assert gate["repeats_needed"] == 10  # the tables' sample size for an effect of one deviation
    assert "about 10 repeats" in gate["reason"]


@pytest.mark.parametrize(
    ("row", "flags", "status"),
    [
        ("16,0,,ok", "--min 0.5", 3),
        ("16,0,,ok", "--min 0.5 --drop-invalid", 0),
        ("16,0,,ok", "--min 0.5 --strict", 3),
        ("16,0,,ok", "--strict", 3),
        ("16,0,,ok", "--strict --allow outlier,dropped-rows", 0),
        ("16,0,,ok", "--min 2 --strict", 3),
        ("16,0,,ok", "--min 2 --drop-invalid", 1),
        ("16,0,,diverged", "--min 0.5", 3),
        ("16,0,,diverged", "--strict --allow diverged", 3),
        ("16,0,,diverged", "--min 2", 3),
    ],
)
def test_a_doubt_stops_both_a_pass_and_a_failure(cli, row, flags, status):
    text = seeded(0.9, 1, 1.1).replace("\n", ",ok\n").replace("error,ok", "error,status")
    assert cli(f"fit - {flags}", text + row).status == status


def test_a_gate_bounds_every_curve(cli):
    statuses = [cli(f"fit {CURVES} --by model --min {bound}").status for bound in (0.5, 0.8, 0.95)]
    assert statuses == [0, 3, 1]
    lone = CURVES.read_text() + "other,64,0,1\n"
    assert cli("fit - --by model --min 0.5", lone).status == 3


def test_a_comparison_bounds_each_later_arms_difference_from_the_first(cli):
    for name, shift in ("old", 0), ("same", 0), ("better", 0.5), ("worse", -0.2):
        Path(name).write_text(seeded(0.9 + shift, 1 + 1.01 * shift, 1.1 + shift))
    assert cli("compare old better same --min -0.05").status == 0
    assert cli("compare old old --min -0.05").status == 0
    assert cli("compare old better worse --min -0.05").status == 1


@pytest.mark.parametrize(
    ("orders", "flags", "status", "codes"),
    [
        ([5, 1.95, 1.98, 1.99], "--min 1.9 --max 2.1 --strict", 0, set()),
        ([5, 1.95, 1.98, 1.99], "--min 2.5", 1, set()),
        ([5, 1.6, 1.98, 1.99], "--min 1.9", 3, {"not-settled"}),
        ([1.999, 2], "--min 1.9", 0, set()),
        ([1.98, 1.96], "--min 1.9", 3, {"not-settled"}),
        ([1.98, 1.96, 1.92], "--min 1.9", 3, {"not-settled"}),
        ([1.88, 1.94, 1.97], "--min 1.99", 3, set()),
        ([1.04, 0.97, 1.03], "--min 1.9", 1, {"not-settled"}),
        ([1.92, 1.99], "--min 1.9", 3, {"not-settled"}),
        ([2], "--min 1.9", 3, {"not-settled"}),
        ([2, 2, 2, 1], "--min 0.5", 3, {"flattening", "not-settled"}),
        ([1, 1.5, 2.2, 3], "--max 9", 3, {"exponential", "not-settled"}),
        ([2, 2, 2], "--min 2 --max 2", 0, set()),
    ],
)
def test_a_deterministic_gate_judges_the_last_settled_order(cli, orders, flags, status, codes):
    errors = 2.0 ** -np.cumsum([0, *orders])
    result = cli(f"fit - --deterministic {flags} --json", table(errors))
    assert (result.status, result.codes - {"outlier"}, result.fit["ci"]) == (status, codes, None)
    assert result.fit["local_orders"] == pytest.approx(orders)


def test_the_trapezoid_rule_passes_the_example_workflows_gate(cli, capsys):
    runpy.run_path(EXAMPLES / "trapezoid.py")
    Path("errors.txt").write_text(capsys.readouterr().out)
    command = (EXAMPLES / "workflow.yml").read_text().split(" ratecli ")[-1].split("|")[0]
    assert "Gate: pass" in cli(command).prose


@pytest.mark.parametrize("count", [4, 6])
def test_exponential_decay_has_no_headline_and_passes_no_upper_bound(cli, count):
    text = table(EXPONENTIAL[:count])
    alpha = cli("fit - --json", text).fit["alpha"]
    for form in "table", "markdown", "latex":
        assert f"{alpha:.2f}" not in cli(f"fit - --format {form}", text).out
    assert cli("fit - --max 1000", text).status == 3


def test_closely_spaced_sizes_do_not_let_an_exponential_settle(cli):
    sizes = np.arange(10, 26)
    assert cli("fit - --deterministic --max 30", table(np.exp(-sizes), sizes)).status == 3


@pytest.mark.slow
def test_a_sweeps_measurements_refit_to_its_exponent_and_warnings(cli):
    flags = "--activation relu --widths 4..32 --repeats 3 --steps 2 --truncate 0.1"
    direct = cli(f"fit --against width {flags} --json")
    assert direct.codes
    for piped in cli(f"approx {flags} --format csv").out, direct.out:
        refit = cli("fit - --json", piped).fit
        assert refit == direct.fit | {"theory": None, "activation": None, "settings": None}


LABELS = [
    "=1+1",
    "@x",
    "#1",
    "_a_ *b* `c` [d](e) <b>&amp;",
    "a|b\\",
    r"$\bad{ 5% ~^^M",
    'q",\x1b[2J\nz',
]


@pytest.fixture
def labelled():
    rows = ({"m": m, "n": n, "error": n**-1.0} for m in LABELS for n in (1, 2, 4))
    return json.dumps(list(rows))


@pytest.mark.slow
def test_labels_stay_text(cli, labelled):
    def shown(form):
        return cli(f"fit - --by m --format {form} --plot f.svg", labelled).out

    spelled = [label.replace("\x1b", r"\x1b").replace("\n", r"\n") for label in LABELS]
    assert [fit["label"] for fit in json.loads(shown("json"))["fits"]] == LABELS
    assert set(spelled) <= set(shown("table").splitlines())
    cells = [row["label"] for row in csv.DictReader(io.StringIO(shown("csv")))]
    assert cells == ["'" + label for label in LABELS[:3]] + spelled[3:]
    tokens = MarkdownIt("commonmark").enable("table").parse(shown("markdown"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert set(spelled) <= {children[0].content for children in inline if children}
    escaped = (
        r"\$\textbackslash{}bad\{ 5\% \textasciitilde{}\textasciicircum{}\textasciicircum{}M &"
    )
    assert escaped in shown("latex")
    assert "_a_ *b*" in Path("f.svg").read_text()
