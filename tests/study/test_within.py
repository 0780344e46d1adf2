"""Curves are compared within groups."""

from pathlib import Path

import numpy as np
import pytest

import ratecli

STUDY = """
target: sobolev
width: auto
samples: 64..512
repeats: 3
device: cpu
jobs: 1
vary:
  smoothness: [1, 2]
  activation: [relu, tanh]
"""
WITHIN_S = [(f"smoothness={s} relu", f"smoothness={s} tanh") for s in (1, 2)]


def pairs(result):
    return [(pair["a"], pair["b"]) for pair in result.json["comparisons"]]


def table(rates):
    rng, rows = np.random.default_rng(0), ["Task,model,n,seed,error"]
    for (task, model), rate in rates.items():
        for n, seed in ((n, seed) for n in (10, 20, 40, 80, 160) for seed in range(5)):
            rows.append(f"{task},{model},{n},{seed},{n**-rate * rng.lognormal(0, 0.01)}")
    return "\n".join(rows)


RATES = {("easy", "old"): 2, ("easy", "new"): 2.1, ("hard", "old"): 0.5, ("hard", "new"): 0.6}


def test_a_study_compares_activations_within_its_other_settings(cli):
    Path("s.yaml").write_text(STUDY)
    result = cli("run s.yaml --out run --json")
    assert pairs(result) == WITHIN_S
    for line in "compare run", "fit run", "report run", "compare --config s.yaml --out run":
        assert cli(f"{line} --json").json["comparisons"] == result.json["comparisons"]
    assert "smoothness=2 tanh - smoothness=2 relu" in cli("fit run").prose
    assert len(ratecli.load("run").comparisons) == 2
    assert len(pairs(cli("compare run --within none --json"))) == 6
    across = pairs(cli("run s.yaml --out run --within activation --json"))
    assert across == list(zip(*WITHIN_S, strict=True))
    assert pairs(cli("compare run --versus tanh --json")) == [pair[::-1] for pair in WITHIN_S]
    assert len(pairs(cli("compare run --versus 'smoothness=1 relu' --json"))) == 3
    assert len(pairs(cli("compare run run --within smoothness --json"))) == 4


def test_a_wrong_name_is_refused_before_any_work(cli):
    Path("s.yaml").write_text(STUDY)
    result = cli("run s.yaml --within smothness --out run")
    assert (result.status, "Did you mean smoothness" in " ".join(result.err.split())) == (2, True)
    assert not Path("run").exists()
    assert "No two curves agree" in cli("run s.yaml --within smoothness,activation").err


@pytest.mark.parametrize("flags", ["--by model --within task", "--by Task,model --within TASK"])
def test_a_gate_judges_each_group_of_a_table_by_its_own_first_arm(cli, flags):
    result = cli(f"compare - {flags} --min 0 --json", table(RATES))
    assert pairs(result) == [("easy / old", "easy / new"), ("hard / old", "hard / new")]
    assert result.status == 0
    assert cli(f"compare - {flags} --min 0", table(RATES | {("hard", "new"): 0.4})).status == 1
    assert cli("compare - --by task,model --min 0", table(RATES)).status == 1


def test_a_group_s_name_may_be_typed_loosely(cli):
    rows = table(RATES).replace("easy,old", "Easy ,old", 1)
    assert len(pairs(cli("compare - --by model --within task --json", rows))) == 2


def test_the_order_of_a_group_s_rows_does_not_turn_a_gate_round(cli):
    rates = {("a", "old"): 1, ("a", "new"): 1.2, ("b", "new"): 0.5, ("b", "old"): 0.8}
    line = "compare - --by model --within task --min 0.1"
    assert cli(line, table(rates)).status == 1
    result = cli(line, table(rates | {("c", "new"): 0.5, ("c", "other"): 0.8}))
    assert (result.status, "no one baseline" in " ".join(result.err.split())) == (2, True)
    assert "--within" in cli("compare - --by model --within tsk", table(rates)).err


def test_sources_are_still_compared_curve_by_curve(cli):
    Path("was.csv").write_text(table(RATES))
    Path("is.csv").write_text(table(RATES | {("hard", "new"): 0.5}))
    assert cli("compare was.csv is.csv --by model --within task --min -0.05").status == 1


def test_no_gate_passes_over_an_arm_that_has_no_rival(cli):
    rows = table(RATES | {("third", "new"): 0.1})
    assert len(pairs(cli("compare - --by model --within task --json", rows))) == 2
    result = cli("compare - --by model --within task --min 0", rows)
    assert (result.status, "leaves third / new alone" in result.err) == (2, True)


def test_a_case_selects_among_the_varied_values_and_has_a_panel_for_its_dimension(cli):
    cases = {
        "a": {"smoothness": 1, "noise": 0.3},
        "b": {"smoothness": 2},
        "c": {"smoothness": 2, "dim": 2, "activation": "tanh"},
    }
    settings = {"target": "sobolev", "width": "auto", "samples": [32, 64], "repeats": 2, "jobs": 1}
    report = ratecli.measure(vary={"case": cases, "activation": ["relu", "tanh"]}, **settings)
    assert [fit.label for fit in report.fits] == ["a relu", "a tanh", "b relu", "b tanh", "c tanh"]
    assert len(report.comparisons) == 2
    line, plane = (figure := report.plot()).axes
    assert (line.get_title(), plane.get_title()) == ("d = 1", "d = 2")
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names[:3] == ["relu", "tanh", "minimax rate"]
    (s, rate) = max((one.get_data() for one in line.lines), key=lambda data: len(data[0]))
    np.testing.assert_allclose(rate, 2 * np.array(s) / (2 * np.array(s) + 1))
