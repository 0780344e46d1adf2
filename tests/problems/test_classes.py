"""Classification, by every kind of model."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from torch import nn

import ratecli
from ratecli.data.splits import Splitter


def blobs(classes, rows=1500):
    """With each row's true chances."""
    rng = np.random.default_rng(classes)
    centres, y = 1.5 * rng.standard_normal((classes, 2)), rng.integers(0, classes, rows)
    x = centres[y] + rng.standard_normal((rows, 2))
    return x, y, softmax(-((x[:, None] - centres) ** 2).sum(2) / 2, axis=1)


@pytest.mark.parametrize(
    ("model", "metric", "scoring"),
    [
        (make_pipeline(MinMaxScaler(), SVC(class_weight={"b": 3})), "error-rate", "accuracy"),
        (make_pipeline(MinMaxScaler(), LogisticRegression()), "log-loss", "neg_log_loss"),
    ],
)
def test_errors_are_those_of_scikit_learn(model, metric, scoring):
    x, codes = load_wine(return_X_y=True)
    y, splitter = np.array(list("abc"))[codes], Splitter(np.arange(len(x)), 0.2, codes)
    report = ratecli.measure(data=(x, y), model=model, metric=metric, repeats=4, jobs=1)
    draws = [splitter.drawn(seed, splitter.shares.pool) for seed in range(4)]
    *_, scores = learning_curve(
        *(model, x, y),
        train_sizes=report.fits[0].sizes,
        cv=[(rows["sample"], rows["test"]) for rows in draws],
        scoring=scoring,
    )
    errors = (scoring == "accuracy") - scores
    assert [row["error"] for row in report.measurements] == pytest.approx(errors.ravel(), 1e-6)
    if metric == "error-rate":
        assert errors.min() == 0
        assert report.fits[0].errors == pytest.approx(errors.mean(axis=1))


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"engine": "torch", "steps": 200, "depth": 3, "width": 16, "check": False},
        {"model": "kernel", "samples": 400},
        {"model": lambda dim, classes: nn.Linear(dim, classes if classes > 2 else 1)},
    ],
    ids=["network", "deep", "kernel", "module"],
)
def test_every_model_nears_the_best_possible(classes, settings):
    x, y, chances = blobs(classes)
    trained = ratecli.train(data=(x, 10 * y - 5), **settings)
    assert trained.classes == [10 * k - 5 for k in range(classes)]
    assert np.mean(trained.predict(x) == 10 * chances.argmax(1) - 5) > 0.92
    assert abs(trained.predict_proba(x) - chances).mean() < 0.06
    best = -np.log(chances[np.arange(len(y)), y]).mean()
    assert trained.errors["log-loss"] == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", ["cat", " Cat", "dog"], "classify"),
        ("y", ["yes", "no"], "classify"),
        ("y", [str(k) for k in range(10)], "classify"),
        ("y", ["1.0", "1", "0"], "classify"),
        ("label", [str(k) for k in range(40)], "classify"),
        ("y", [str(k) for k in range(40)], "regress"),
        ("species_richness", [str(k) for k in range(40)], "regress"),
        ("visit_count", ["0", "1", "2"], "regress"),
        ("y", ["0.5", "1.5"], "regress"),
    ],
)
def test_the_task_is_found_from_the_response(cli, name, values, task):
    rng = np.random.default_rng(0)
    Path("d.csv").write_text(f"a,{name}\n" + "".join(f"{rng.random()},{v}\n" for v in values * 40))
    found = cli(f"train --data d.csv --response {name} --steps 2 --no-check --json").json
    assert found["data"]["task"] == task
    assert found["settings"]["metric"] == ("mse" if task == "regress" else "error-rate")


def test_a_model_or_a_metric_settles_what_whole_numbers_are():
    data = blobs(3, 200)[:2]
    for settings in {"model": Ridge()}, {"model": "kernel", "metric": "mae"}:
        assert "mse" in ratecli.train(data=data, **settings).errors
    with pytest.raises(ratecli.InputError, match="can only regress"):
        ratecli.train(data=data, model=Ridge(), task="classify")
    with pytest.raises(ratecli.InputError, match="no predict_proba"):
        ratecli.train(data=data, model=SVC(), metric="log-loss")
    with pytest.raises(ratecli.InputError, match="some regress"):
        ratecli.measure(data=data, vary={"model": [Ridge(), SVC()]}, compare=True)
    assert list(ratecli.train(data=data, model=SVC()).errors) == ["error-rate"]


def test_a_run_of_error_rates_is_refitted_alike_and_drawn(cli):
    x, y = load_wine(return_X_y=True)
    first = ratecli.measure(data=(x, y), model=SVC(), out="run", plot="a.png", repeats=6)
    for source in "run", "run/measurements.csv":
        (again,) = ratecli.load(source).fits
        assert (again.errors, again.ci) == (first.fits[0].errors, first.fits[0].ci)
    assert first.plot().axes[0].get_ylim()[0] > 1e-4
