"""What earlier releases stored must still open. Never regenerate a fixture; add one instead."""

import csv
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import ratecli
from ratecli.runs.workers import measure

TESTS = Path(__file__).parents[1]
TRAIN = (
    "train --target fourier --dim 2 --noise 0.1 --activation tanh --width 3 --depth 3 --samples 64 "
    "--truncate 1 --norm l2 --bound 5 --solver adam --steps 50 --lr 0.01,0.04 --dtype float32 "
    "--weight-decay 2e-4,6e-4,2e-3,6e-3 --decay-growth -1 --init spread --select validation"
)


WRITTEN = [  # the command that made each run. What it printed lies beside the run
    (release, line)
    for release in ("0.1.0", "0.2.0", "0.3.0")
    for line in (TESTS / "fixtures" / release / "commands.txt").read_text().splitlines()
]


def rows_of(run):
    with Path(run, "measurements.csv").open() as file:
        return list(csv.DictReader(file))


def slope_in(run, label):
    rows = [(row["size"], row["error"]) for row in rows_of(run) if row["label"] == label]
    return -np.polyfit(*np.log(np.array(rows, float)).T, 1)[0]


@pytest.fixture(autouse=True)
def _copied(cli, monkeypatch):
    shutil.copytree(TESTS / "fixtures", ".", dirs_exist_ok=True)
    monkeypatch.setattr("ratecli.study.work.measure", lambda *_: pytest.fail("it trained"))


@pytest.mark.slow
@pytest.mark.parametrize("run", ["run-1", "construction-1", "training-1", "cases-1"])
def test_a_run_of_format_1_is_reported_whole(cli, run):
    expected = [(row["label"], float(row["error"])) for row in rows_of(run)]
    result = cli(f"report {run} --json")
    assert [(row["label"], row["error"]) for row in result.json["measurements"]] == expected
    assert "incomplete" not in result.codes


def test_a_run_of_format_1_is_refitted_and_resumed(cli):
    for line in "fit run-1", "run run-1.yaml --out run-1":
        alphas = [fit["alpha"] for fit in cli(f"{line} --json").json["fits"]]
        assert alphas == pytest.approx(
            [slope_in("run-1", f"against={a}") for a in ("samples", "width")]
        )
    assert cli("fit construction-1 --json").fit["alpha"] == pytest.approx(2)


@pytest.mark.slow
def test_cases_of_format_1_keep_their_names_kinds_and_averages(cli):
    for line in "report cases-1", "run cases-1.yaml --out cases-1":
        fits = cli(f"{line} --json").json["fits"]
        found = [(fit["case"], fit["average"], fit["method"]) for fit in fits]
        assert found == [("built", "log", "deterministic"), ("trained", "mean", "jackknife")]


def test_a_network_of_format_1_opens_and_is_the_one_that_is_saved_today(cli):
    load = runpy.run_path(TESTS.parent / "examples" / "load_network.py")["load"]
    errors = cli(f"{TRAIN} --out training-1 --save today.pt --json").json["errors"]
    assert errors["mse"] == pytest.approx(float(rows_of("training-1")[0]["error"]), rel=1e-4)
    old, new = (torch.load(name, weights_only=True) for name in ("network-1.pt", "today.pt"))
    torch.testing.assert_close(new.pop("state_dict"), old.pop("state_dict"), rtol=0, atol=0)
    assert old.items() <= new.items()
    assert load("network-1.pt")(torch.zeros(5, 2)).shape == (5, 1)


def stored_files():
    return {
        path: path.read_bytes()
        for path in Path().rglob("*.*")
        if path.is_file() and "report" not in path.parts
    }


@pytest.mark.parametrize(
    ("release", "line"), WRITTEN, ids=[f"{r} {c.split()[-1]}" for r, c in WRITTEN]
)
def test_a_release_s_run_opens_whole_and_gives_what_that_release_printed(
    cli, monkeypatch, release, line
):
    monkeypatch.chdir(release)
    run, before = line.split()[-1], stored_files()
    printed = json.loads(Path(f"{run}.json").read_text())
    result = cli(f"report {run} --json")
    assert (result.json["measurements"] is not None, "incomplete" in result.codes) == (True, False)
    for old, new in zip(printed["measurements"], result.json["measurements"], strict=True):
        assert old.pop("stderr", "") == ""  # a column that never held anything
        assert old.items() <= new.items()
    for old, new in zip(printed["fits"], result.json["fits"], strict=True):
        assert (old["settings"] or {}).items() <= (new["settings"] or {}).items()
        for key in "label", "sizes", "activation":
            assert new.get(key) == old.get(key)
        was, now = old["theory"] or {}, new["theory"] or {}
        assert {*was.pop("unmet", ())} <= {*now.pop("unmet", ())}  # it names more assumptions
        assert now == was
        for key in old.get("data", {}).keys() - {"notes"}:
            assert new["data"][key] == old["data"][key]
        assert [new["alpha"], *new["errors"]] == pytest.approx([old["alpha"], *old["errors"]])
    assert stored_files() == before


@pytest.mark.parametrize("line", [line for release, line in WRITTEN if release == "0.2.0"])
def test_the_command_that_made_a_run_finds_all_its_jobs(cli, monkeypatch, line):
    monkeypatch.chdir("0.2.0")
    plan = cli(f"{line} --dry-run --json").json
    assert plan["stored"] == plan["jobs"]


def test_a_module_that_a_release_rounded_otherwise_is_not_taken_for_changed_code(cli, monkeypatch):
    monkeypatch.chdir("0.2.0")
    monkeypatch.setattr("ratecli.study.work.measure", measure)
    monkeypatch.setattr("ratecli.study.recheck._SAME", 1e-9)  # as many more steps would differ
    result = cli(next(line for _, line in WRITTEN if line.endswith("models")) + " --json")
    warned = [f["label"] for f in result.json["fits"] if "stored-unchecked" in str(f["warnings"])]
    assert warned == ["own.py:module"]


@pytest.mark.parametrize(
    ("line", "printing"),
    [
        (WRITTEN[0][1].replace("--out ", "--out 0.1.0/"), "compare 0.1.0/samples"),
        (
            "fit --against width --depth 3 --activation relu --steps 1 --no-check --repeats 1 "
            "--out deep-1",
            "fit deep-1",
        ),
        (f"{TRAIN} --seed 1 --out training-1", "report training-1"),
    ],
    ids=["a new grid", "new widths", "one job"],
)
def test_a_command_whose_defaults_have_changed_is_refused_with_one_that_prints(cli, line, printing):
    before, result = stored_files(), cli(line)
    assert (result.status, result.err.rstrip().rpartition("run: ")[2]) == (2, f"ratecli {printing}")
    assert cli(printing).status == 0
    assert stored_files() == before


def test_a_run_of_a_replaced_solver_is_in_doubt_and_is_not_extended(cli):
    line = "fit --against width --depth 3 --activation relu --steps 1 --no-check --out deep-1"
    result = cli(f"{line} --widths 4,6,8,12,16 --repeats 1 --json")
    assert result.fit["alpha"] == pytest.approx(slope_in("deep-1", "relu"))
    assert "local-optimum" in result.codes
    assert "measures it differently" in cli(f"{line} --widths 4,6,8,12,16 --repeats 2").err


@pytest.mark.parametrize("name", ["network", "estimator", "module", "classes"])
def test_a_release_s_model_of_a_data_set_predicts_as_it_did(name):
    model = ratecli.load_model(f"0.3.0/{name}.pt", allow_pickle=name in ("estimator", "module"))
    expected = json.loads(Path("0.3.0/predictions.json").read_text())[name]
    assert model.predict(pd.read_csv("0.3.0/rows.csv").head(5)).tolist() == pytest.approx(expected)
