"""`ratecli.measure` and `ratecli.load`, against the commands, and as guests in a process."""

import json
import math
import pickle
import runpy
import subprocess
import sys
import threading
import time
from pathlib import Path
from signal import SIGINT, default_int_handler, pthread_kill, signal

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression

import ratecli

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"samples": [16, 32, 64], "width": 4, "steps": 20, "weight_decay": 1e-3, "repeats": 3}
FLAGS = "--samples 16..64 --width 4 --steps 20 --weight-decay 1e-3 --repeats 3 --json"
BOTH = {"activation": ["relu", "tanh"]}
UNGUARDED = """
import os, ratecli, ratecli.runs.local, torch
from pathlib import Path
ratecli.runs.local._WORTH_A_PROCESS = 1e-9
print("begun", flush=True)
def activation(z):
    Path(f"used-{os.getpid()}").touch()
    return torch.tanh(z)
settings = dict(target=lambda x: x[:, 0] ** 2, activation=activation, samples=[8, 16], steps=3)
settings["width"] = 64
two, one = (ratecli.measure(jobs=jobs, **settings).to_dict() for jobs in (2, 1))
print(one == two)
"""
CHANGED = """
import threading, ratecli, ratecli.runs.local, mine, helper
ratecli.runs.local._WORTH_A_PROCESS = 1e-9
helper.SCALE, lock = 100, threading.Lock()
for target in mine.f, lambda x: x[:, 0] + lock.locked():
    settings = dict(target=target, samples=[8, 16], steps=3, width=64, engine="torch")
    print(ratecli.measure(jobs=2, **settings).fits == ratecli.measure(jobs=1, **settings).fits)
"""


@pytest.mark.slow
def test_measure_gives_the_json_of_the_commands(cli):
    Path("s.yaml").write_text("vary: {activation: [relu, tanh]}")
    report, compared = ratecli.measure(vary=BOTH, **SMALL), cli(f"compare relu tanh {FLAGS}").json
    assert report.to_dict() == cli(f"run s.yaml {FLAGS}").json
    assert ratecli.measure(vary=BOTH, compare=True, **SMALL).to_dict() == compared
    assert [rate.alpha for rate in report.fits] == [fit["alpha"] for fit in compared["fits"]]
    assert report.comparisons == ratecli.compare(*report.fits)
    assert report.comparisons[0].difference == compared["comparisons"][0]["difference"]
    assert report.measurements == compared["measurements"]


@pytest.mark.slow
def test_load_reads_runs_and_tables_as_fit_does(cli):
    measured = ratecli.measure(out="run", min=-9, **SMALL)
    assert (measured.gate.result, measured.fits[0].trusted) == ("inconclusive", False)
    allowed = list(measured.fits[0].warnings)
    assert ratecli.load("run", min=-9, strict=True, allow=allowed).gate.result == "pass"
    assert ratecli.load(Path("run")).fits == measured.fits
    assert ratecli.load("run", range=(32, None)).to_dict() == cli("fit run --range 32: --json").json
    table = EXAMPLES / "learning_curves.csv"
    loaded = ratecli.load(table, by="model", floor=True, compare=True)
    assert loaded.to_dict() == cli(f"compare {table} --by model --floor --json").json
    assert f"{loaded}\n" == cli(f"compare {table} --by model --floor").out
    assert "| exponent |" in loaded._repr_markdown_()
    assert loaded.plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.slow
def test_curves_that_measure_different_things_are_not_compared():
    assert ratecli.measure(vary={"metric": ["l2", "linf"]}, **SMALL).comparisons == []


@pytest.mark.slow
def test_a_function_is_measured_as_its_formula_is():
    functions = [lambda x: np.sin(3 * x[:, 0]), lambda x: x[:, 0] ** 2]
    settings = SMALL | {"engine": "torch"}
    mine = ratecli.measure(vary={"target": functions}, activation=torch.sigmoid, **settings)
    formulas = {"target": ["sin(3*x1)", "x1^2"]}
    assert mine.fits[0].label == "target=<lambda>"
    assert [rate.errors for rate in mine.fits] == [
        rate.errors
        for rate in ratecli.measure(vary=formulas, activation="sigmoid", **settings).fits
    ]


def test_a_stored_run_knows_a_function_by_its_values(cli):
    first = ratecli.measure(target=lambda x: x[:, 0] ** 2, out="run", **SMALL)
    assert (
        ratecli.measure(target=lambda t: t[:, 0] * t[:, 0], out="run", **SMALL).fits == first.fits
    )
    with pytest.raises(ratecli.InputError, match="another experiment"):
        ratecli.measure(target=lambda x: x[:, 0] ** 3, out="run", **SMALL)
    assert cli("fit run --json").fit["alpha"] == first.fits[0].alpha


def test_an_edited_file_is_loaded_again(cli):
    Path("mine.py").write_text("import helper\ndef f(x): return helper.SCALE * x[:, 0]")
    errors = []
    for scale in "1", "1000":
        Path("helper.py").write_text(f"SCALE = {scale}")
        errors.append(ratecli.measure(target="mine.py:f", **SMALL).fits[0].errors[-1])
    assert errors[1] > 100 * errors[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weight_decay": -1}, "^weight_decay must be at least 0"),
        ({"widht": 3}, "Did you mean width"),
        ({"depth": [2, 3]}, "list them under vary"),
        ({"depth": math.sin}, "takes no function"),
        ({"target": lambda x: 1 / 0}, "ZeroDivisionError"),
        ({"activation": np.tanh}, "torch operations"),
        ({"activation": "<lambda>"}, "given in Python"),
    ],
)
def test_bad_input_is_named_as_python_spells_it(settings, message):
    with pytest.raises(ratecli.InputError, match=message):
        ratecli.measure(**SMALL | settings)


@pytest.mark.slow
def test_torch_is_left_as_it_was_and_its_modes_change_no_number():
    def state():
        rng = torch.get_rng_state().tolist()
        tiny = (torch.tensor(1e-40) * 1).item()
        return torch.get_num_threads(), torch.get_float32_matmul_precision(), rng, tiny

    settings, threads = SMALL | {"engine": "torch"}, torch.get_num_threads()
    expected = ratecli.measure(**settings).fits
    torch.set_num_threads(3)
    torch.set_float32_matmul_precision("medium")
    try:
        before = state()
        with torch.no_grad():
            assert ratecli.measure(**settings).fits == expected
        assert state() == before
    finally:
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision("highest")


def test_an_interrupt_returns_to_the_caller_and_stops_the_work():
    workers = []

    def endless(z):
        if z.numel() > 100 and threading.current_thread() is not threading.main_thread():
            workers.append(threading.current_thread())
            pthread_kill(threading.main_thread().ident, SIGINT)
            while True:
                time.sleep(0.01)
        return torch.tanh(z)

    handler = signal(SIGINT, default_int_handler)  # a shell's & ignores it
    with pytest.raises(KeyboardInterrupt):
        ratecli.measure(activation=endless, jobs=1, **SMALL)
    signal(SIGINT, handler)
    workers[0].join(60)
    assert not workers[0].is_alive()


@pytest.mark.slow
def test_a_script_needs_no_guard_for_lambdas_in_two_processes(cli):
    Path("script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "begun\nTrue\n"), done.stderr
    assert len(list(Path().glob("used-*"))) == 2


@pytest.mark.slow
def test_a_function_that_another_process_would_not_see_stays_here(cli):
    Path("mine.py").write_text("import helper\ndef f(x): return helper.SCALE * x[:, 0]")
    Path("helper.py").write_text("SCALE = 1")
    done = subprocess.run([sys.executable, "-c", CHANGED], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\nTrue\n", "")


def test_a_case_is_selected_and_arrays_are_lists():
    cases = {"case": {"a": {"depth": 3}, "b": {}}}
    report = ratecli.measure(vary=cases, case="a", **SMALL | {"samples": torch.tensor([8, 16])})
    assert [(rate.label, rate.sizes) for rate in report.fits] == [("a", [8, 16])]


def test_a_user_s_own_flags_in_an_error_are_left_as_they_are():
    with pytest.raises(ratecli.InputError, match="'solve --width 3' has no"):
        ratecli.measure(command="solve --width 3", sizes=[1, 2])
    with pytest.raises(ratecli.InputError, match=r"^bound does not apply with norm none\."):
        ratecli.measure(norm="none", bound=3)
    with pytest.raises(ratecli.InputError, match=r"^level must"):
        ratecli.fit([1, 2], [2, 1], level=3)


def test_a_curve_without_an_exponent_fails_as_on_the_command_line_and_loses_nothing(cli):
    command = "test {size} = 1 && echo 0.5"
    with pytest.raises(ratecli.RunError, match="Too many runs") as caught:
        ratecli.measure(command=command, sizes=[1, 2, 4])
    result = cli(f"sweep '{command}' --sizes 1,2,4 --json")
    assert (result.status, str(caught.value) in result.err) == (4, True)
    assert caught.value.report.to_dict() == json.loads(result.out)


@pytest.mark.parametrize(
    "settings",
    [{"truncate": 0.5, "depth": 3}, {"against": "width"}, {"activation": torch.atan}],
    ids=["truncated", "against width", "own activation"],
)
def test_train_gives_a_module_that_has_the_reported_error(settings):
    with torch.no_grad():
        trained = ratecli.train(target="sin(4*x1)", width=4, steps=9, no_check=True, **settings)
    x = (np.arange(4000) + 0.5) / 4000
    assert np.mean((trained.predict(x) - np.sin(4 * x)) ** 2) == pytest.approx(
        trained.errors["mse"], rel=0.01
    )
    inputs = torch.tensor(x[:, None]).to(next(trained.model.parameters()))
    assert trained.model(inputs).detach()[:, 0].numpy() == pytest.approx(
        trained.predict(x), abs=1e-5
    )


def test_train_does_what_the_command_does(cli):
    trained = ratecli.train(samples=64, width=4, steps=20, save="a.pt")
    line = "train --samples 64 --width 4 --steps 20"
    assert trained.to_dict() == cli(f"{line} --save b.pt --json").json
    assert f"{trained}\n" == cli(line).out
    torch.testing.assert_close(*(torch.load(name)["state_dict"] for name in ("a.pt", "b.pt")))
    with pytest.raises(ratecli.InputError, match=r"shape \(n, 5\), not \(5,\)"):
        trained.predict(np.zeros(5))


def test_a_kernel_can_be_pickled_and_predicts_from_any_array():
    trained, x = (
        ratecli.train(model="kernel", target="x1^2", noise=0, samples=64),
        np.linspace(0, 1, 5),
    )
    assert pickle.loads(pickle.dumps(trained.model)).predict(x[:, None]) == pytest.approx(
        x**2, abs=1e-3
    )
    for points in x[::-1], torch.tensor(x[::-1].copy(), requires_grad=True):
        assert trained.predict(points) == pytest.approx(x[::-1] ** 2, abs=1e-3)


def test_a_shard_of_a_grid_is_reported_as_incomplete(cli):
    report = ratecli.measure(
        against="width,samples", widths="2..8", samples="8..32", steps=2, shard="0/9", out="run"
    )
    assert all("incomplete" in rate.warnings for rate in report.fits)
    assert len(report.measurements) == len(list(Path("run/jobs").iterdir()))


def test_train_gives_back_a_user_s_estimator_or_module():
    line = ratecli.train(target="3*x1 - x2", noise=0, model=LinearRegression())
    assert line.model.coef_ == pytest.approx([3, -1])
    assert line.predict([[1, 2]]) == pytest.approx([1])
    layer = ratecli.train(
        target="3*x1 - x2", noise=0, model=torch.nn.Linear(2, 1), steps=400, weight_decay=0
    )
    assert layer.model.weight[0].tolist() == pytest.approx([3, -1], abs=0.02)


@pytest.mark.slow
def test_the_example_forecasts_and_then_measures(monkeypatch, capsys):
    measure = ratecli.measure
    monkeypatch.setattr(ratecli, "measure", lambda **given: measure(**given, steps=5, repeats=2))
    found = runpy.run_path(EXAMPLES / "predict.py")
    assert found["low"] < found["error"] < found["high"]
    assert f"{found['later'].errors[-1]:.2e}" in capsys.readouterr().out


@pytest.mark.slow
def test_the_example_measures_and_draws(cli):
    assert len(runpy.run_path(EXAMPLES / "measure.py")["report"].comparisons) == 1
    assert Path("rates.png").stat().st_size > 10_000
