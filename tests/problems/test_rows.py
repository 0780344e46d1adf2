"""A user's own data set: how it is read, shared out, scaled and judged."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, root_mean_squared_error
from sklearn.model_selection import learning_curve

import ratecli
from ratecli.data.dataset import read_dataset
from ratecli.data.splits import Splitter
from ratecli.settings.curve import DataFile
from ratecli.subjects.defaults import resolve
from ratecli.usercode import afresh

LINEAR = """
import numpy as np
class Linear:
    def fit(self, x, y):
        self.w = np.linalg.lstsq(np.c_[x, np.ones(len(x))], y)[0]
    def predict(self, x):
        return np.c_[x, np.ones(len(x))] @ self.w
"""
FIT = "fit --data d.csv --response y --model m.py:Linear --jobs 1"


def write(x, y, name="d.csv"):
    header = ",".join([*(f"x{k}" for k in range(x.shape[1])), "y"])
    np.savetxt(name, np.column_stack([x, y]), "%.17g", ",", header=header, comments="")


@pytest.fixture
def plane(cli):
    """Noise of variance 0.25 about a plane, in inputs of very different units."""
    Path("m.py").write_text(LINEAR)
    rng = np.random.default_rng(5)
    x = rng.standard_normal((600, 3))
    y = 40 + x @ [1, -2, 0.5] + 0.5 * rng.standard_normal(600)
    write(x := x * [1, 1e3, 1e-3], y)
    return x, y


def test_an_estimator_s_errors_are_those_of_scikit_learn(cli):
    x, y = load_diabetes(return_X_y=True, scaled=False)
    write(x, y)
    report = ratecli.measure(data="d.csv", response="y", model=Ridge(0.3), repeats=3, jobs=1)
    sizes, splitter = report.fits[0].sizes, Splitter(np.arange(len(y)), 0.2)
    draws = [splitter.drawn(seed, splitter.shares.pool) for seed in range(3)]
    *_, scores = learning_curve(
        Ridge(0.3),
        x,
        y,
        train_sizes=sizes,
        cv=[(rows["sample"], rows["test"]) for rows in draws],
        scoring="neg_mean_squared_error",
    )
    assert list(sizes) == [19, 38, 77, 155, 310]
    assert [row["error"] for row in report.measurements] == pytest.approx(-scores.ravel(), 1e-10)


@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_other_metrics_are_those_of_scikit_learn(plane, metric):
    trained = ratecli.train(data=plane, model=Ridge(), metric=metric)
    x, y = (part[Splitter(np.arange(600), 0.2).drawn(0, 1)["test"]] for part in plane)
    truth = {"mae": mean_absolute_error, "rmse": root_mean_squared_error}[metric]
    assert trained.errors[metric] == pytest.approx(truth(y, trained.predict(x)))


@pytest.mark.slow
@pytest.mark.parametrize("select", ["validation", "holdout"])
@pytest.mark.parametrize("model", ["kernel", "network --steps 40 --width 8", "t.py:net --steps 20"])
def test_held_out_rows_reach_neither_scaling_nor_tuning(cli, plane, model, select):
    Path("t.py").write_text("import torch\ndef net(dim): return torch.nn.Linear(dim, 1)")
    line = f"generalize --data d.csv --response y --model {model} --select {select}"
    line += " --samples 64 --repeats 1 --jobs 1 --json"
    (before,) = cli(line).json["measurements"]
    (x, y), test = plane, Splitter(np.arange(600), 0.2).drawn(0, 64)["test"]
    x[test], y[test] = -3 * x[test], 7 - y[test]
    write(x, y)
    (after,) = cli(line).json["measurements"]
    learned = "norm_l2", "lr", "weight_decay", "scale", "penalty", "better_width"
    assert [after.get(name) for name in learned] == [before.get(name) for name in learned]
    assert before.get("norm_l2") or before["scale"]
    assert after["error"] > 5 * before["error"]


def test_inputs_are_scaled_by_the_training_rows_alone(plane):
    with afresh():  # or another test's file of this name would be remembered
        (subject,) = resolve([{"data": "d.csv", "response": "y", "model": "kernel"}])
    split = subject.split(0, 20)
    x, _ = split.drawn
    assert (list(x.min(0)), list(x.max(0))) == ([0] * 3, [1] * 3)
    assert split.probe("test").x.min() < 0 < 1 < split.probe("test").x.max()


@pytest.mark.slow
def test_the_excess_over_the_noise_is_that_of_least_squares(cli, plane):
    """With Gaussian inputs it is the variance times (1 + 1/n)(n - 2)/(n - d - 2), less that."""
    rng = np.random.default_rng(6)
    x, noise = rng.standard_normal((20_000, 3)), rng.standard_normal(20_000)
    write(x, x.sum(axis=1) + noise / noise.std())
    fit = cli(f"{FIT} --limit 1 --samples 12..48 --repeats 150 --average mean --json").fit
    exact = [(1 + 1 / n) * (n - 2) / (n - 5) - 1 for n in fit["sizes"]]
    assert fit["errors"] == pytest.approx(exact, rel=0.2)


@pytest.mark.slow
def test_the_output_says_what_the_errors_and_intervals_are(cli, plane):
    for form in "table", "markdown", "latex", "csv", "json":
        result = cli(f"{FIT} --no-floor --format {form}")
        text = " ".join((result.out + result.err).split())
        assert "over draws from the rows of d.csv alone" in text
        assert all(word in text for word in ("noise-floor", "--no-floor", "--limit"))
    assert "noise-floor" not in cli(f"{FIT} --json").codes
    assert cli(f"{FIT} --floor --json").fit == cli(f"{FIT} --json").fit
    assert {cli(f"{FIT} --no-floor {gate}").status for gate in ("--min -9", "--min 9")} == {3}
    assert not {"noise-floor", "near-limit"} & cli(f"{FIT} --limit 0.01 --json").codes
    below = cli(f"{FIT} --limit 0.6 --min -9 --json")
    assert (below.status, "near-limit" in below.codes) == (3, True)


@pytest.mark.slow
def test_a_run_knows_its_file_by_the_values_and_keeps_its_limit(cli, plane):
    first = cli(f"{FIT} --out run --limit 0.1 --json")
    Path("e.csv").write_text("My survey\n\n" + Path("d.csv").read_text().replace(",", ";"))
    assert "Found 120 of 120" in cli(f"{FIT.replace('d.csv', 'e.csv')} --out run --limit 0.1").err
    assert "Found 120 of 120" in cli(f"{FIT} --out run --limit 0.1").err
    x, y = plane
    y[17] += 1e-6
    write(x, y)
    refused = cli(f"{FIT} --out run")
    assert (refused.status, "has been edited" in refused.err) == (2, True)
    for file in "d.csv", "e.csv", "m.py":
        Path(file).unlink()
    for source in "run", "run/measurements.csv":
        assert cli(f"fit {source} --json").fit["ci"] == pytest.approx(first.fit["ci"])
    raw = [row["value"] for row in first.json["measurements"]]
    assert [row["error"] for row in cli("fit run --limit 0 --json").json["measurements"]] == raw
    assert "already distances" in cli("fit run/measurements.csv --limit 0.1").err
    assert cli("report run").status == 0
    assert "d.csv alone" in Path("run/report/report.md").read_text()


def test_a_study_finds_its_file_beside_it_and_can_measure_a_grid(cli, plane):
    Path("study").mkdir()
    Path("d.csv").rename("study/d.csv")
    keys = {"data": "d.csv", "response": "y", "against": "width,samples", "widths": [1, 2, 4]}
    Path("study/s.yaml").write_text(json.dumps(keys | {"samples": "16..64", "repeats": 2}))
    result = cli("run study/s.yaml --steps 20 --no-check --jobs 1 --json")
    assert len(result.fit["terms"]) == 2
    assert result.fit["floor"] is not None
    assert "noise-floor" not in result.codes


def test_a_file_s_columns_are_typed_and_nothing_is_left_out_unsaid(cli):
    rows = ["0,$1.5,red,no,1", "1,2.5, Red,yes,2", "2,NA,blue,no,3", "3,4,None,no,5", "4,5,,no,"]
    Path("d.csv").write_text("\n".join([",a,colour,used,y", *rows]))
    with afresh():
        found = read_dataset(DataFile("d.csv", response="Y"))
    assert found.x.fillna(-1).to_numpy().tolist() == [
        [1.5, "red", "no"],
        [2.5, "Red", "yes"],
        [-1, "blue", "no"],
        [4, "None", "no"],
    ]
    assert all(s in " ".join(found.notes) for s in ("name the rows", "'Red', 'red'", "1 of 5 rows"))


@pytest.mark.parametrize(
    ("last", "flags", "words"),
    [
        (
            "n1,2,oops",
            "--ignore name --task regress",
            ["must hold numbers", "'oops'"],
        ),
        ("Total,2,3", "--ignore name", ["sums up"]),
        ("", "--ignore name,y", ["names the response"]),
        ("", "--ignore name,a", ["no column left"]),
        ("", "--response name --task regress", ["must hold numbers"]),
        ("", "--response name", ["too many to be classes"]),
        ("", "--ignore name --task classify --metric mae", ["does not go with --task"]),
        ("", "--ignore name --metric acuracy", ["cannot be acuracy", "mean accuracy"]),
        ("", "--ignore name --solver lm", ["not classes"]),
        ("", "--ignore name --model spline", ["not classes"]),
        ("", "--ignore name --truncate 1", ["does not apply to classes"]),
        ("", "--ignore name --group y", ["names the response"]),
        ("", "--time name", ["no number or date", "--time order"]),
        ("", "--response z", ["no column 'z'", "name, a, y"]),
        ("", "--ignore name --samples 32,128", ["only 70 are left"]),
        ("", "--ignore name --held-out 0.8", ["too few"]),
        ("", "--ignore name --noise 0", ["--noise does not apply with --data"]),
        ("", "--ignore name --target cusp", ["--target does not apply with --data"]),
        ("", "--against width", ["cannot go against width"]),
        ("", "--metric h1", ["needs gradients"]),
        ("", "--select test", ["held-out rows"]),
    ],
)
def test_faults_are_named(cli, last, flags, words):
    rows = (f"n{k},{k % 17},{k % 5}" for k in range(100))
    Path("d.csv").write_text("\n".join(["name,a,y", *rows, last]))
    result = cli(f"fit --data d.csv --response y {flags}")
    assert result.status == 2
    assert [word for word in words if word not in result.err] == [], result.err


def test_flags_for_a_file_need_one(cli):
    assert "does not apply without --data" in cli("fit --response y").err
    assert "not for a target" in cli("fit --limit 0.01").err
