"""A user's model gets the user's own rows, and so has the errors that scikit-learn finds."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import torch
from scipy import sparse
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import learning_curve
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC
from torch import nn
from torch.utils.data import TensorDataset

import ratecli

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
Y = X @ [1, -2, 0.5] + RNG.normal(size=300)
FRAME = pd.DataFrame(
    {"a": np.where(X[:, 2] > 1, np.nan, X[:, 0]), "kind": RNG.choice(list("pqr"), 300)}
)
TEXTS = [
    f"{'good' if y > 0 else 'poor'} item {k} of {RNG.integers(9)}"
    for k, y in enumerate(Y + X[:, 0])
]
DIGITS = datasets.load_digits()
IMAGES = DIGITS.images[:400], DIGITS.target[:400]
BY_NAME = make_column_transformer((SimpleImputer(), ["a"]), (OneHotEncoder(), ["kind"]))
FLATTEN = FunctionTransformer(lambda images: images.sum(axis=2))
QUICK = {"repeats": 3, "jobs": 1, "quiet": True}


def worst(y_true, y_pred):
    return np.quantile(abs(y_true - y_pred), 0.9)


CASES = {
    "wine": (KNeighborsClassifier(), datasets.load_wine(return_X_y=True), "accuracy"),
    "names": (make_pipeline(BY_NAME, Ridge()), (FRAME, Y), "neg_mean_absolute_error"),
    "texts": (make_pipeline(TfidfVectorizer(), LogisticRegression()), (TEXTS, Y > 0), "roc_auc"),
    "images": (make_pipeline(FLATTEN, KNeighborsClassifier(1)), IMAGES, "f1_macro"),
    "sparse": (Ridge(), (sparse.coo_matrix(X * (X > 0)), Y), "r2"),
    "codes": (CategoricalNB(min_categories=3), (np.digitize(X, [-1, 1]), Y > 0), "neg_log_loss"),
    "margins": (LinearSVC(), (X, 1 + (Y > 0)), "roc_auc"),
    "positive": (LogisticRegression(), (X, 1 + (Y > 0)), "f1"),
    "polars": (
        make_pipeline(make_column_transformer(("passthrough", ["b"])), Ridge()),
        (pl.DataFrame({"a": X[:, 0], "b": X[:, 1]}), Y),
        "r2",
    ),
    "a loss": (make_pipeline(FunctionTransformer(np.log1p), Ridge()), (np.exp(X), Y), worst),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_each_error_is_scikit_learn_s_on_the_same_rows(case):
    model, (x, y), metric = CASES[case]
    report = ratecli.measure(
        data=(x, y), model=model, metric=metric, samples=[40, 100], group="none", **QUICK
    )
    (subject,) = report._analysis.subjects
    places = (subject.split(seed, 100).places for seed in subject.seeds)
    *_, scores = learning_curve(
        *(model, x, y),
        train_sizes=[40, 100],
        cv=[(rows["sample"], rows["test"]) for rows in places],
        scoring=make_scorer(metric) if callable(metric) else metric,
    )
    found = [row["error" if callable(metric) else "value"] for row in report.measurements]
    assert found == pytest.approx(scores.ravel(), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("case", ["names", "texts", "images", "polars"])
def test_a_saved_model_takes_rows_as_it_was_given_them(tmp_path, case):
    model, (x, y), _ = CASES[case]
    (trained := ratecli.train(data=(x, y), model=model)).save(tmp_path / "m.pt")
    loaded = ratecli.load_model(tmp_path / "m.pt", allow_pickle=True)
    assert np.array_equal(loaded.predict(x), trained.model.estimator.predict(x))


def cnn():
    return nn.Sequential(
        nn.Unflatten(1, (1, 8)), nn.Conv2d(1, 8, 3), nn.Flatten(), nn.Linear(288, 10)
    )


@pytest.mark.slow
@pytest.mark.parametrize("data", [IMAGES, TensorDataset(*map(torch.tensor, IMAGES))], ids=type)
def test_a_module_gets_images(data):
    trained = ratecli.train(data=data, model=cnn, steps=60, check=False)
    assert trained.errors["error-rate"] < 0.2
    assert np.mean(trained.predict(IMAGES[0]) == IMAGES[1]) > 0.8


@pytest.mark.slow
def test_a_module_that_has_seen_the_rows_is_reset():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 150)), rng.integers(0, 2, 200)
    module = nn.Linear(150, 1, bias=False)
    module.weight.data = torch.tensor(
        LogisticRegression(C=1e4, fit_intercept=False).fit(x, y).coef_
    ).float()
    assert (
        ratecli.train(data=(x, y), model=module, steps=5, check=False).errors["error-rate"] > 0.25
    )
    module.extra = nn.Parameter(torch.ones(1))
    with pytest.raises(ratecli.InputError, match="Pass a function"):
        ratecli.train(data=(x, y), model=module)


@pytest.mark.slow
@pytest.mark.parametrize("model", [PoissonRegressor(), KNeighborsRegressor(100)], ids=str)
def test_a_model_that_invented_rows_would_not_suit_is_stored_and_resumed(tmp_path, capsys, model):
    settings = QUICK | {"model": model, "samples": [110, 200], "out": tmp_path, "quiet": False}
    first, again = (ratecli.measure(data=(X, np.exp(Y / 3)), **settings) for _ in range(2))
    assert first.measurements == again.measurements
    assert "Found 6 of 6" in capsys.readouterr().err


@pytest.mark.slow
def test_a_model_with_workers_of_its_own_repeats():
    model = VotingRegressor([(name, RandomForestRegressor(3)) for name in "ab"], n_jobs=2)
    first, again = (ratecli.measure(data=(X, Y), model=model, **QUICK) for _ in range(2))
    assert first.measurements == again.measurements


def test_scikit_learn_s_configuration_reaches_the_jobs():
    model = make_pipeline(SimpleImputer(), make_column_transformer(("passthrough", ["a"])), Ridge())
    with sklearn.config_context(transform_output="pandas"):
        trained = ratecli.train(data=(FRAME[["a"]], Y), model=model)
    assert "encoded" not in str(trained)


def test_imbalanced_classes_get_a_metric_that_shows_the_skill():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 2))
    y = rng.random(3000) < 1 / (1 + np.exp(2.9 - 0.85 * x[:, 0]))
    settings = {"data": (x, y), "model": LogisticRegression(), "samples": "128..2048", "jobs": 1}
    report = ratecli.measure(**settings, repeats=8, reach=0.6, max_error=0.55)
    (fit,), prose = report.to_dict()["fits"], " ".join(str(report).split())
    assert (fit["metric"], "imbalanced" in prose, bool(report.gate)) == ("roc_auc", True, True)
    assert "nothing-learned" not in report.fits[0].warnings
    assert " n 1 - roc_auc " in prose
    assert report.fits[0].reach(0.6).size == fit["reach"]["size"]
    assert "already reach 0.6." in fit["answer"]
    assert fit["predictions"][0]["value"] == pytest.approx(0.72, abs=0.05)
    assert ratecli.measure(**settings, repeats=3, max_error=0.05).gate.result == "inconclusive"


def test_the_answer_comes_first_and_has_the_gain_of_least_squares():
    x = (rng := np.random.default_rng(0)).normal(size=(430, 30))
    report = ratecli.measure(data=(x, x.sum(1) + rng.normal(size=430)), model=LinearRegression())
    (fit,) = report.to_dict()["fits"]
    assert " ".join(str(report).split()).startswith(fit["answer"])
    assert fit["answer"].endswith("on new rows like these.")
    n, (low, high) = fit["gain"]["size"], fit["gain"]["ci"]
    assert low < 31 / (n - 32) - 31 / (2 * n - 32) < high < 0.2


@pytest.mark.parametrize("as_files", [False, True])
def test_the_user_s_own_test_rows(cli, as_files):
    table = pd.DataFrame(X, columns=list("abc")).assign(y=Y)
    data, test = table[:200], table[200:][["y", "c", "a", "b"]]
    if as_files:
        data.to_csv("d.csv", index=False)
        test.to_csv("t.csv", index=False)
    sources = {"data": "d.csv", "test": "t.csv"} if as_files else {"data": data, "test": test}
    trained = ratecli.train(**sources, response="y", model=LinearRegression())
    assert trained.to_dict()["data"]["held_out_rows"] == 100
    assert trained.errors["mse"] == pytest.approx(np.mean((trained.predict(test) - Y[200:]) ** 2))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["network", "boosting"])
def test_our_own_models_take_any_table_and_can_be_saved(tmp_path, model):
    when = pd.Timestamp("2020") + pd.to_timedelta(
        np.random.default_rng(0).integers(0, 10**8, 300), "s"
    )
    table = FRAME.assign(text=TEXTS, when=when.astype(str), b=X[:, 1], y=Y)
    table.loc[::9, ["text", "when", "kind"]] = None
    trained = ratecli.train(data=table, response="y", model=model, save=tmp_path / "m.pt")
    assert (trained.errors["mse"] < Y.var() / 2, trained.to_dict()["data"]["rows"]) == (True, 300)
    loaded = ratecli.load_model(tmp_path / "m.pt", allow_pickle=True)
    assert loaded.predict(table[:3]) == pytest.approx(trained.predict(table)[:3], abs=1e-4)


def test_a_module_is_saved_at_its_own_size_and_a_cut_file_is_refused(tmp_path):
    def deep(dim):
        return nn.Sequential(
            nn.Linear(dim, 64), *(nn.Linear(64, 64) for _ in range(20)), nn.Linear(64, 1)
        )

    ratecli.train(data=(X, Y), model=deep, steps=2, check=False, save=(file := tmp_path / "m.pt"))
    assert file.stat().st_size < 600_000
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(ratecli.InputError, match="damaged"):
        ratecli.load_model(file)


def test_a_model_that_asks_for_the_column_of_the_split_is_told_why_it_lacks_it():
    frame = pd.DataFrame({"a": X[:, 0], "date": pd.date_range("2020", periods=len(X))})
    model = make_pipeline(
        make_column_transformer(("drop", ["date"]), ("passthrough", ["a"])), Ridge()
    )
    with pytest.raises(ratecli.InputError, match="does not get date, which splits the rows"):
        ratecli.train(data=(frame, Y), model=model)
