"""Frames and arrays go in, and models come back in the user's units."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

import ratecli

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def frame():
    rng = np.random.default_rng(4)
    found = pd.DataFrame({"year": 2000 + 20 * rng.random(400), "always": 7})
    found["mass"], found["colour"] = 1e-3 * rng.random(400), rng.choice(["red", "Blue", "tan"], 400)
    exact = 500 + found["year"] - 8e3 * found["mass"] + 5 * (found["colour"] == "red")
    return found.assign(y=exact + 0.1 * rng.standard_normal(400))


def errors(data, **settings):
    return (
        ratecli.measure(data=data, model=LinearRegression(), repeats=3, **settings).fits[0].errors
    )


def test_every_form_gives_the_errors_of_the_file(cli, frame):
    frame.to_csv("d.csv", index=False)
    expected, (x, y) = errors("d.csv", response="y"), (frame.drop(columns="y"), frame["y"])
    plain = frame.to_dict("list")
    for data in frame, frame.convert_dtypes(), pl.DataFrame(plain), plain, frame.to_records(False):
        assert errors(data, response="y") == expected
    for pair in (x, y), (x.to_numpy(), y.to_numpy()[:, None]), (x.to_numpy().tolist(), list(y)):
        assert errors(pair) == expected
    assert errors((torch.tensor(x[["year"]].to_numpy()), y)) == errors((x["year"], y))


def test_an_index_of_dates_and_arrays_of_groups_split_the_rows(frame):
    def split(data, **settings):
        return ratecli.train(data=data, model=LinearRegression(), **settings).to_dict()["data"]

    drifting = frame.assign(y=frame["y"] + np.arange(400) / 9)
    assert (
        split(drifting.set_index(pd.date_range("2020", periods=400)), response="y")["split"]
        == "time"
    )
    periods = pd.period_range("2020", periods=400, freq="M")
    assert split(drifting.set_index(periods), response="y")["split"] == "time"
    found = split((frame[["year"]], frame["y"]), group=np.arange(400) // 8)
    assert (found["split"], found["inputs"]) == ("groups", ["year"])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (np.ones((50, 2)), "a pair"),
        ((np.ones((50, 2)), np.ones(49)), r"y has the shape \(49, 1\)"),
        ((np.ones((50, 2)), np.ones((50, 2))), "one value for each row"),
        (({"y": [1, 2]}, [1, 2]), "Take the response out"),
        (pd.DataFrame({"a": [1, 2]}), "needs the column to learn"),
    ],
)
def test_faults_are_named(data, words):
    with pytest.raises(ratecli.InputError, match=words):
        ratecli.measure(data=data)


def test_a_table_of_errors_may_be_a_frame():
    path = EXAMPLES / "learning_curves.csv"
    expected, frame = ratecli.load(path, by="model").fits, pd.read_csv(path, comment="#")
    for table in frame, frame.to_dict("list"), pl.DataFrame(frame.to_dict("list")):
        assert [f.ci for f in ratecli.load(table, by="model").fits] == [f.ci for f in expected]
    one, other = (part for _, part in list(frame.groupby("model"))[:2])
    assert len(ratecli.load(one, other).comparisons) == 1


def test_a_report_draws_into_the_user_s_axes():
    left, right = (figure := Figure()).subplots(1, 2)
    assert ratecli.load(EXAMPLES / "learning_curves.csv", by="model").plot(right) is figure
    assert (len(figure.axes), len(left.lines), right.get_yscale()) == (2, 0, "log")
    assert len(right.lines) > 3


@pytest.mark.slow
@pytest.mark.parametrize("model", ["network", "kernel", "m.py:plain", "m.py:Neighbours"])
def test_a_model_predicts_in_the_user_s_units_and_loads_without_their_code(cli, frame, model):
    Path("m.py").write_text((EXAMPLES / "models.py").read_text())
    trained = ratecli.train(data=frame, response="y", model=model, save="model.pt")
    found = trained.predict(frame[frame.columns[::-1]])
    test = trained._one.split.places["test"]
    assert np.mean((found - frame["y"]).iloc[test] ** 2) == pytest.approx(
        trained.errors["mse"], 0.02
    )
    assert trained.errors["mse"] < 0.1 * frame["y"].var()
    assert trained.predict(frame.drop(columns="y").to_numpy()) == pytest.approx(found)
    assert pickle.loads(pickle.dumps(trained)).predict(frame) == pytest.approx(found)
    encoded = np.column_stack(
        [frame.iloc[:, :3], frame[["colour"]].to_numpy() == ["blue", "red", "tan"]]
    )
    encoded[:, 3] = frame["colour"] == "Blue"
    if isinstance(module := trained.model, torch.nn.Module):
        assert module(torch.tensor(encoded).float())[:, 0].detach() == pytest.approx(found, 1e-5)
    else:
        assert trained.model.predict(encoded) == pytest.approx(found)
    Path("m.py").unlink()
    row = frame.iloc[:1].to_dict("list")
    loaded = f"ratecli.load_model('model.pt', {model != 'network'})"
    code = f"import ratecli; print(*{loaded}.predict({row}))"
    assert float(subprocess.check_output([sys.executable, "-c", code])) == pytest.approx(found[0])
    if model != "network":
        with pytest.raises(ratecli.InputError, match="allow_pickle"):
            ratecli.load_model("model.pt")


def test_rows_that_a_model_cannot_take_are_named(frame):
    trained = ratecli.train(data=frame, response="y", model=LinearRegression())
    for rows, words in [
        (frame.drop(columns="mass"), "lacks the column mass"),
        (frame.assign(colour="green"), "'green', and not one of Blue, red, tan"),
        (frame.assign(year=np.nan), "row 1: year"),
        (np.ones((3, 2)), r"shape \(n, 4\)"),
    ]:
        with pytest.raises(ratecli.InputError, match=words):
            trained.predict(rows)


def test_the_command_saves_no_model_over_its_data(cli, frame):
    frame.to_csv("d.csv", index=False)
    assert "overwrite the data" in cli("train --data d.csv --response y --save ./d.csv").err
    assert "--plot" in cli("train --data d.csv --response y --plot a.png").err
    with pytest.raises(ratecli.InputError, match="no model that train has saved"):
        ratecli.load_model("d.csv")


@pytest.mark.parametrize("name", ["network", "kernel"])
def test_a_model_of_format_1_opens(name):
    model = ratecli.load_model(EXAMPLES.parent / f"tests/fixtures/data-{name}-1.pt", True)
    period = model.predict({"length": [1.0], "angle": [10], "planet": ["Earth"]})
    assert period == pytest.approx(2 * np.pi / 9.81**0.5, rel=0.05)
