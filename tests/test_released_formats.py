"""What earlier releases stored must still open. Never regenerate a fixture; add one instead."""

import csv
import runpy
import shutil
from pathlib import Path

import pytest
import torch

TESTS = Path(__file__).parent
TRAIN = (
    "train --target fourier --dim 2 --noise 0.1 --activation tanh --width 3 --depth 3 --samples 64 "
    "--truncate 1 --norm l2 --bound 5 --solver adam --steps 50 --lr 0.01,0.04 --dtype float32 "
    "--weight-decay 2e-4,6e-4,2e-3,6e-3 --decay-growth -1 --init spread --select validation"
)


@pytest.fixture(autouse=True)
def _copied(cli, monkeypatch):
    shutil.copytree(TESTS / "fixtures", ".", dirs_exist_ok=True)
    monkeypatch.setattr("ratecli.app.work.measure", lambda *_: pytest.fail("it trained"))


@pytest.mark.parametrize("run", ["run-1", "construction-1", "training-1", "cases-1"])
def test_a_run_of_format_1_is_reported_whole(cli, run):
    with Path(run, "measurements.csv").open() as file:
        expected = [(row["label"], float(row["error"])) for row in csv.DictReader(file)]
    result = cli(f"report {run} --json")
    assert [(row["label"], row["error"]) for row in result.json["measurements"]] == expected
    assert "incomplete" not in result.codes


def test_a_run_of_format_1_is_refitted_and_resumed(cli):
    for line in "fit run-1", "run run-1.yaml --out run-1":
        alphas = [fit["alpha"] for fit in cli(f"{line} --json").json["fits"]]
        assert alphas == pytest.approx([0.8580593482383887, 1.3917528249277147], rel=1e-12)
    assert cli("fit construction-1 --json").fit["alpha"] == pytest.approx(2)


def test_cases_of_format_1_keep_their_names_kinds_and_averages(cli):
    for line in "report cases-1", "run cases-1.yaml --out cases-1":
        fits = cli(f"{line} --json").json["fits"]
        found = [(fit["case"], fit["average"], fit["method"]) for fit in fits]
        assert found == [("built", "log", "deterministic"), ("trained", "mean", "jackknife")]


def test_a_network_of_format_1_opens_and_is_the_one_that_is_saved_today(cli):
    load = runpy.run_path(TESTS.parent / "examples" / "load_network.py")["load"]
    errors = cli(f"{TRAIN} --out training-1 --save today.pt --json").json["errors"]
    assert errors["mse"] == pytest.approx(0.0178296, rel=1e-4)
    old, new = (torch.load(name, weights_only=True) for name in ("network-1.pt", "today.pt"))
    torch.testing.assert_close(new.pop("state_dict"), old.pop("state_dict"), rtol=0, atol=0)
    assert old.items() <= new.items()
    assert load("network-1.pt")(torch.zeros(5, 2)).shape == (5, 1)


def test_a_run_of_a_replaced_solver_prints_its_result_and_is_not_extended(cli):
    before = {path: path.read_bytes() for path in Path("deep-1").rglob("*.*")}
    line = "fit --against width --depth 3 --activation relu --steps 1 --no-check --out deep-1"
    result = cli(f"{line} --repeats 1 --json")
    assert result.fit["sizes"] == [4, 6, 8, 12, 16]  # the default of its release
    assert result.fit["alpha"] == pytest.approx(2.017079502661224, rel=1e-12)
    assert "local-optimum" in result.codes
    assert "measures it differently" in cli(f"{line} --repeats 2").err
    assert {path: path.read_bytes() for path in Path("deep-1").rglob("*.*")} == before
