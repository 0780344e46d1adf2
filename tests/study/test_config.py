"""Config files and studies."""

from pathlib import Path

import pytest
import yaml

SMALL = "samples: 16..64\nwidth: 4\nsteps: 20\nweight-decay: 1e-3\nrepeats: 3\n"
CASES = "vary: {case: {plain: , other: {width: 3, select: test, average: mean}}}"
BOMB = "a: &a0 [x, x]\n" + "".join(f"a{k}: &a{k} [*a{k - 1}, *a{k - 1}]\n" for k in range(1, 60))


@pytest.fixture
def planned(cli):
    def plan(text, line="run s.yaml"):
        Path("s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli(f"{line} --dry-run --json")

    return plan


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("lr: 1e-3\nnoise: 1E-2\nbound: 1.0e3", "--lr 0.001 --noise 0.01 --bound 1000"),
        ("lr: [1e-3, 0.01]\nsamples:\n  - 16\n  - 1e2", "--lr 0.001,0.01 --samples 16,100"),
        ("weight-decay: 0\nwidth_growth: .5", "--weight-decay 0 --width-growth 0.5"),
        ("seed: 010\nsamples: 8..32", "--seed 10 --samples 8,16,32"),
        ("no-check: yes\ntruncate: null\nquiet: false", "--no-check"),
        ("check: false\nnorm: none", "--no-check --norm none"),
        ("width: &w 8\nrepeats: *w", "--width 8 --repeats 8"),
        ("inputs: beta(2,5)\ntarget: x1**2 # a remark", "--inputs 'beta(2,5)' --target 'x1**2'"),
        ("\ufeffdepth: 3\r\n".encode(), "--depth 3"),
        ("depth: 3\n".encode("utf-16"), "--depth 3"),
        ('{"depth": 3, "lr": [0.1]}', "--depth 3 --lr 0.1"),
    ],
)
def test_a_file_means_what_its_flags_mean(cli, planned, text, flags):
    expected = cli(f"fit {flags} --dry-run --json").json
    assert planned(text).json == planned(text, "fit --config s.yaml").json == expected


@pytest.mark.parametrize("axis", ["samples", "width"])
def test_resolved_settings_are_a_config_file(cli, planned, axis):
    plan = cli(f"fit --against {axis} --dry-run --json").json
    assert planned(yaml.safe_dump(plan["settings"])).json == plan


def test_flags_and_arguments_win(planned):
    text = "depth: 3\nactivation: elu\nformat: csv\nvary:\n  width: [4, 8]\n  noise: [0, 1]"
    plan = planned(text, "run s.yaml --depth 4 --width 5").json
    assert (plan["settings"]["depth"], plan["settings"]["width"]) == (4, 5)
    assert [curve["label"] for curve in plan["curves"]] == ["width=5 noise=0", "width=5 noise=1"]
    arms = planned("activation: elu", "compare relu tanh --config s.yaml").json["curves"]
    assert [curve["label"] for curve in arms] == ["relu", "tanh"]


def test_fit_options_and_gates_apply_to_a_table(cli):
    Path("s.yaml").write_text("range: 20:40\ndeterministic: on\nmin: 3")
    result = cli("fit - --config s.yaml --json", "n,error\n10,9\n20,4\n30,2\n40,1\n80,1\n")
    assert (result.fit["sizes"], result.json["settings"]["min"]) == ([20, 30, 40], 3)


@pytest.mark.slow
def test_a_study_has_the_exponent_of_each_combination(cli):
    Path("s.yaml").write_text(SMALL + "vary:\n  activation: [relu, tanh]\n  bound: [0.5, 1e3]\n")
    study = cli("run s.yaml --json --out run").json
    assert study["settings"]["vary"] == {"activation": ["relu", "tanh"], "bound": [0.5, 1000]}
    assert [pair["b"] for pair in study["comparisons"]] == ["tanh bound=0.5", "tanh bound=1e3"]
    alone = [
        cli(f"fit --config s.yaml --activation {name} --bound {bound} --json").fit["ci"]
        for name in ("relu", "tanh")
        for bound in (0.5, 1000)
    ]
    assert [fit["ci"] for fit in study["fits"]] == alone
    assert len(cli("compare run --within none --json").json["comparisons"]) == 6
    assert "activation bound exponent 95% interval theory" in cli("fit run").prose


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("run", "vary: {metric: [l2, linf], truncate: [null, 2]}\n" + SMALL),
        ("run", "vary: {lr: [[0.01, 0.04], 0.1]}\n" + SMALL),
        ("run", "vary: {norm: [l2, none], bound: [1, 100]}\n" + SMALL),
        ("generalize --config", "against: samples\nvary:\n  depth: 2, 3\n" + SMALL),
        ("construct --config", "activation: relu\ncells: [2, 4]\nvary: {depth: [2, 3]}"),
    ],
)
def test_any_setting_can_be_varied_and_shown(cli, command, text):
    Path("s.yaml").write_text(text)
    labels = [fit["label"] for fit in cli(f"{command} s.yaml --out run --json").json["fits"]]
    assert len(set(labels)) == len(labels) > 1
    for form in "table", "csv", "markdown", "latex":
        assert cli(f"{command} s.yaml --out run --format {form}").status == 0
    assert cli("report run").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("vary", "flag"),
    [
        ("target: [fourier, cusp]", "--target cusp"),
        ("engine: [fused, torch]", "--engine torch"),
        ("bound: [1e3, 2]", "--bound 1000"),
        ("inputs: [uniform, beta(2,3)]", "--inputs 'beta(2,3)'"),
    ],
)
def test_a_flag_selects_a_part_of_a_stored_study(cli, vary, flag):
    Path("s.yaml").write_text(f"{SMALL}vary: {{{vary}}}")
    cli("run s.yaml --out run")
    plan = cli(f"run s.yaml --out run {flag} --dry-run --json").json
    assert plan["jobs"] == plan["stored"] == 9


@pytest.mark.slow
def test_extending_a_part_leaves_the_other_curves(cli):
    text = "width: 4\nsteps: 9\nrepeats: 2\nvary: {depth: [2, 3], samples: [[8, 16], [8, 32]]}"
    Path("s.yaml").write_text(text)
    cli("run s.yaml --out run")
    cli("run s.yaml --out run --depth 2 --repeats 3")
    found = [(fit["sizes"][-1], fit["repeats"]) for fit in cli("fit run --json").json["fits"]]
    assert found == [(16, 3), (32, 3), (16, 2), (32, 2)]


@pytest.mark.slow
def test_studies_are_compared_by_their_values(cli):
    for run, values in {"a": "[0.1, 1]", "b": "[1e-1, 1.0]"}.items():
        Path("s.yaml").write_text(f"{SMALL}vary: {{noise: {values}}}")
        cli(f"run s.yaml --out {run}")
    assert [pair["difference"] for pair in cli("compare a b --json").json["comparisons"]] == [0, 0]


def test_a_setting_without_effect_makes_no_second_curve(planned):
    curves = planned("vary: {norm: [l2, none], bound: [1, 9]}").json["curves"]
    assert [c["label"] for c in curves] == ["norm=l2 bound=1", "norm=l2 bound=9", "norm=none"]


def test_curves_on_different_default_targets_share_a_dimension(planned):
    curves = planned("vary: {against: [samples, width]}").json["curves"]
    assert [curve["settings"]["dim"] for curve in curves] == [5, 5]


def test_a_target_may_stand_beside_a_file(planned):
    Path("d.csv").write_text("x,y\n" + "".join(f"{k * k % 97},{k % 7}\n" for k in range(300)))
    curves = planned("response: y\nvary: {data: [null, d.csv]}").json["curves"]
    assert [curve["label"] for curve in curves] == ["data=default", "data=d.csv"]


def test_a_file_is_found_beside_its_study(cli):
    Path("studies").mkdir()
    Path("studies/mine.py").write_text("def f(x): return x[:, 0]")
    Path("studies/s.yaml").write_text("target: mine.py:f")
    plan = cli("run studies/s.yaml --dry-run --json").json
    assert plan["settings"]["target"] == "studies/mine.py:f"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("depth: 2\nwidth: 4\ndepth: 3", "line 3: depth is already on line 1"),
        ("weight-decay: 0\nweight_decay: 1", "line 2: weight_decay is already on line 1"),
        ("vary:\n  depth: [2]\n  depth: [3]", "line 3: depth is already on line 2"),
        ("\nwitdh: 4", "line 2: Unknown key witdh. Did you mean width?"),
        ("vary:\n  smothness: [1]", "line 2: Unknown key smothness"),
        ("cells: 4", "line 1: --cells does not apply without --construct"),
        ("save: x.pt", "line 1: save does not apply to run"),
        ("steps: 1\ndepth: two", "line 2: --depth must be a whole number, not two"),
        ("vary:\n  activation: [relu, tahn]", "line 2: Unknown activation tahn"),
        ("noise: .nan", "line 1: --noise must be a finite number"),
        ("activation: [relu, tanh]", "list them under vary"),
        ("depth: {a: 1}", "takes a plain value"),
        ("floor: maybe", "is a switch"),
        ("depth: 2\nvary: {depth: [2, 3]}", "both set and varied"),
        ("vary: {depth: []}", "has no values"),
        ("vary: {depth: [2, 2]}", "same depth"),
        ("vary: {bound: [1000, 1e3]}", "same bound"),
        ("vary: {level: [0.9, 0.95]}", "changes no measurement"),
        ("vary: {average: [log, mean]}", "varies only by case"),
        ("vary: {case: [a, b]}", "case maps names to settings"),
        ("vary:\n  case:\n    a:\n    a:", "line 4: Give each case a name of its own"),
        ("vary: {case: {a: 3}}", "Expected names with values"),
        ("vary: {case: {a: {level: 0.9}}}", "level cannot differ by case"),
        ("vary: {case: {a: {average: median}}}", "--average cannot be median"),
        ("vary: {depth: [2, 3], case: {a: {depth: 4}}}", "both set and varied"),
        ("vary: {case: {a: {solver: lm, lr: 1}, b: }}", "--lr does not apply"),
        ("vary: [depth]", "maps settings to lists"),
        ("vary: {" + "".join(f"{n}: {[*range(2, 40)]}, " for n in ("dim", "seed")) + "}", "1,444"),
        ("config: other.yaml", "cannot name another"),
        (BOMB, "expand without end"),
        ("lr: &a [*a]", "expand without end"),
        ("lr: " + "[" * 5000, "nested too deeply"),
        ("lr: !!python/object/apply:os.getcwd []", "are not read"),
        ("depth: 2\n\twidth: 3", "line 2: not YAML"),
        ("depth: 2\n---\ndepth: 3", "single document"),
        ("- depth", "Expected names with values"),
        ("# nothing", "holds no settings"),
        (b"\xff\x00\x01", "is not text"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(planned, text, expected):
    result = planned(text)
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert expected in result.err


@pytest.mark.slow
def test_each_case_is_the_command_that_it_spells_out(cli):
    Path("s.yaml").write_text(SMALL + CASES)
    study = cli("run s.yaml --out run --json").json
    assert study["settings"]["vary"] == {"case": ["plain", "other"]}
    flags = "--samples 16..64 --steps 20 --weight-decay 1e-3 --repeats 3"
    alone = [
        cli(f"fit {flags} --width 4 --json").fit,
        cli(f"fit {flags} --width 3 --select test --average mean --json").fit,
    ]
    for fit, expected, name in zip(study["fits"], alone, ["plain", "other"], strict=True):
        assert fit == expected | {"label": name, "case": name}
    assert cli("run s.yaml --case other --out run --json").fit == study["fits"][1]
    assert "geometric or arithmetic mean" in cli("run s.yaml --out run").prose
    assert cli("report run --json").json["fits"] == study["fits"]
    for line in "fit run", "run s.yaml --out run --average log":
        assert [fit["average"] for fit in cli(f"{line} --json").json["fits"]] == ["log", "log"]


def test_flags_win_over_cases_and_cases_over_the_rest_of_the_file(planned):
    text = "depth: 3\nvary:\n  case: {a: {depth: 4, width: 5}, b: {}, c: {depth: null}}"
    curves = planned(text, "run s.yaml --width 6").json["curves"]
    found = [(c["label"], c["settings"]["depth"], c["settings"]["width"]) for c in curves]
    assert found == [("a", 4, 6), ("b", 3, 6), ("c", 2, 6)]


@pytest.mark.slow
def test_a_stored_case_may_be_renamed_or_repeated_but_not_confused(cli):
    def labels(cases, flags=""):
        Path("s.yaml").write_text(f"{SMALL}vary: {{case: {{{cases}}}}}")
        assert cli(f"run s.yaml --out run {flags}").status == 0
        return [(fit["label"], fit["repeats"]) for fit in cli("fit run --json").json["fits"]]

    assert labels("a: {}, b: {depth: 3}") == [("a", 3), ("b", 3)]
    assert labels("a: {}, c: {depth: 3}") == [("a", 3), ("c", 3)]
    three = "a: {}, c: {depth: 3}, d: {average: mean}"
    assert labels(three) == [("a", 3), ("c", 3), ("d", 3)]
    assert labels(three, "--case d --repeats 4") == [("a", 3), ("c", 3), ("d", 4)]
    Path("s.yaml").write_text(SMALL + "vary: {case: {c: {}}}")
    assert "holds another experiment" in cli("run s.yaml --out run --case c").err


@pytest.mark.slow
def test_cases_may_be_run_one_at_a_time(cli):
    cases = "a: {samples: [16, 32]}, b: {}, c: {lr: 0.1}, d: {samples: [32, 64]}"
    Path("s.yaml").write_text(f"{SMALL}vary: {{case: {{{cases}}}}}")
    alone = [cli(f"run s.yaml --out run --case {case} --json").fit for case in "abcd"]
    assert cli("run s.yaml --out run --case d,b --json").json["fits"] == alone[1::2]
    assert cli("fit run --json").json["fits"] == alone


def test_a_case_owes_nothing_to_the_others(planned):
    text = "against: width\nsteps: 9\nvary: {case: {a: , b: {depth: 3}, c: {construct: true}}}"
    whole = planned(text).json["curves"]
    assert [curve["settings"]["widths"] for curve in whole[:2]] == [
        [8, 16, 32, 64, 128],
        [8, 10, 12, 16, 20],
    ]
    assert [planned(text, f"run s.yaml --case {c}").json["curves"][0] for c in "abc"] == whole
    assert planned(text, "run s.yaml --case a --metric h1").status == 0


@pytest.mark.slow
def test_cases_that_differ_in_their_engine_keep_their_own_jobs(cli):
    Path("s.yaml").write_text(SMALL + "vary: {case: {a: {engine: fused}, b: {engine: torch}}}")
    cli("run s.yaml --out run --no-check")
    engines = [fit["settings"]["engine"] for fit in cli("fit run --json").json["fits"]]
    assert engines == ["fused", "torch"]


@pytest.mark.slow
def test_a_study_sets_a_construction_beside_a_trained_network(cli):
    text = "against: width\nactivation: relu\ntarget: quadratic\nwidths: 4,8\nrepeats: 2\n"
    Path("s.yaml").write_text(text + "vary: {case: {built: {construct: true, cells: [4, 8]}, b: }}")
    built, trained = cli("run s.yaml --json").json["fits"]
    assert built["errors"] == pytest.approx([4**-2 / 180**0.5, 8**-2 / 180**0.5])
    assert trained["errors"] == pytest.approx(built["errors"], rel=0.01)
    assert trained["lower_bounds"] == pytest.approx([5**-2 / 180**0.5, 9**-2 / 180**0.5])
    assert (built["repeats"], trained["repeats"]) == (1, 2)


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        (CASES, "run s.yaml --case otter", "no case otter. Did you mean other?"),
        ("depth: 3", "run s.yaml --case a", "This study has none"),
        (CASES, "compare --config s.yaml", "must agree in average"),
        ("construct: true\nsteps: 5", "run s.yaml", "line 2: --steps does not apply"),
        ("construct: true\nagainst: samples", "run s.yaml", "sees no samples"),
        ("construct: true\nnorm: l2", "run s.yaml", "has no bound"),
        ("construct: true\ncells: 4", "run s.yaml", "Give --cells a list"),
        (
            "vary: {case: {a: {construct: true}, b: }}",
            "run s.yaml --case a --steps 5",
            "--steps does not",
        ),
        ("vary: {case: {a: {construct: true, norm: l2}, b: }}", "run s.yaml", "has no bound"),
        ("vary: {case: {a: {construct: true}, b: {cells: 4}}}", "run s.yaml", "--cells does not"),
        (
            "vary: {case: {a: {depth: 3}, b: }}",
            "compare --against width --config s.yaml",
            "--widths",
        ),
        ("vary:\n case:\n  a: {steps: 0}\n  b: {steps: 5}", "run s.yaml", "line 3 or 4: --steps"),
        ("construct: true", "fit --config s.yaml", "does not apply to fit"),
    ],
)
def test_cases_and_constructions_that_cannot_run(planned, text, line, expected):
    result = planned(text, line)
    assert (result.status, result.out) == (2, "")
    assert expected in result.err
