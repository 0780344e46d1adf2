"""Tables and figures that can go into a paper as they are."""

import re
from pathlib import Path

import numpy as np
import pytest

import ratecli

CURVES = Path(__file__).parents[2] / "examples" / "learning_curves.csv"
COMPARE = f"compare {CURVES} --by model"


def texts(figure):
    figure.draw_without_rendering()
    return [t.get_text() for t in figure.findobj(lambda artist: hasattr(artist, "get_text"))]


def test_an_error_is_set_beside_its_spread_with_a_power_of_ten(cli):
    text = "n,seed,error\n8,0,0.002\n8,1,0.008\n16,0,0.001\n16,1,0.0016"
    deviation = np.std([2, 8], ddof=1)
    assert (
        rf"$(4.00 \pm {deviation:.2f}) \times 10^{{-3}}$" in cli("fit - --format latex", text).out
    )
    assert f"(4.00 ± {deviation:.2f})\u00d710⁻³" in cli("fit - --format markdown", text).out


@pytest.mark.parametrize("name", ["markdown", "latex"])
def test_such_a_table_is_read_back(cli, name):
    written = cli(f"{COMPARE} --format {name}").out.split("\n\n")[0]
    again = cli("fit - --error-column linear,kernel --json", written).json["fits"]
    for fit, first in zip(again, cli(f"{COMPARE} --json").json["fits"], strict=True):
        assert fit["errors"] == pytest.approx(first["errors"], rel=0.005)


def test_tables_have_words_and_no_codes(cli):
    out = cli(f"{COMPARE} --format latex").out
    assert "kernel is faster" in out
    assert not re.search(r"b-faster|\de[-+]\d", out)


@pytest.mark.parametrize("labels", ["'Ridge,1e-03 λ'", "'kernel=1e-03 λ,linear=Ridge'"])
def test_labels_are_the_user_s_and_stay_text(cli, labels):
    line = f"{COMPARE} --labels {labels} --size-label Rows --versus kernel"
    result = cli(f"{line} --json").json
    assert [fit["label"] for fit in result["fits"]] == ["Ridge", "1e-03 λ"]
    assert result["comparisons"][0]["a"] == "1e-03 λ"
    assert "| Rows | Ridge | 1e-03 λ |" in cli(f"{line} --format markdown").out


@pytest.mark.parametrize("labels", ["one", "a,a", "linear=kernel", "nobody=a"])
def test_labels_that_do_not_fit_are_refused(cli, labels):
    result = cli(f"{COMPARE} --labels {labels}")
    assert result.status == 2
    assert "--labels" in result.err


def test_a_figure_has_no_folder_and_no_code(cli):
    Path("some/folder").mkdir(parents=True)
    for name, last in ("old", 0.9), ("new", 0.01):
        errors = (f"{2**k},{e}" for k, e in enumerate([1, 0.5, 0.25, 0.12, 0.06, 0.03, last]))
        Path(f"some/folder/{name}.csv").write_text("\n".join(["n,error", *errors]))
    names = {"size_label": "rows", "error_label": "risk", "title": "Two $runs$"}
    report = ratecli.load("some/folder/old.csv", "some/folder/new.csv", **names)
    found = texts(report.plot())
    assert {*names.values(), "10⁻¹"} <= set(found)
    assert any(re.fullmatch("old: exponent .*; in doubt", text, re.DOTALL) for text in found)
    assert not re.search("|".join(["folder", *report.fits[0].warnings]), " ".join(found))


def test_a_study_s_table_marks_a_theory_that_does_not_apply(cli):
    Path("s.yaml").write_text(
        "vary: {activation: [relu, tanh]}\nsamples: 16,32\nsteps: 2\nrepeats: 2"
    )
    out = cli("run s.yaml --width 2 --no-check --labels relu=ReLU --format markdown").out
    assert re.search(r"\| ReLU \|.*\| 1.00 \(not proved\)", out)


def test_many_spreads_are_stacked_to_fit_a_page(cli):
    rows = (f"m{m},{n},{r},{(m + r + 1) / n}" for m in range(4) for n in (1, 2) for r in (0, 1))
    out = cli("fit - --by model --format latex", "\n".join(["model,n,seed,error", *rows])).out
    assert re.findall(r"^n &.*", out, re.MULTILINE) == [r"n & m0 & m1 & m2 \\", r"n & m3 \\"]
