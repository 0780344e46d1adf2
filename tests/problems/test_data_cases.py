"""Data sets that a plain random split, or a plain slope, gets wrong."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression

import ratecli

MODELS = """
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
def line(): return LinearRegression()
def nearest(): return KNeighborsRegressor(1)
"""


@pytest.fixture
def rng():
    return np.random.default_rng(28)


@pytest.fixture
def fit(cli):
    Path("m.py").write_text(MODELS)

    def run(columns, flags="", model="nearest", file="d.csv"):
        if columns is not None:
            pd.DataFrame(columns).to_csv(file, index=False)
        return cli(f"fit --data {file} --response y --model m.py:{model} --jobs 1 --json {flags}")

    return run


def assert_about_0(result, split="rows"):
    assert (result.status, result.fit["data"]["split"]) == (3, split)
    assert abs(result.fit["alpha"]) < 0.1
    assert "nothing-learned" in result.codes


@pytest.mark.parametrize("ids", [False, True])
def test_copies_stay_on_one_side(fit, rng, ids):
    rows = np.column_stack([rng.random((300, 3)), rng.normal(size=300)])[rng.permutation(1500) // 5]
    table = pd.DataFrame(rows, columns=list("abcy"))
    result = fit(table.assign(id=1000 + rng.permutation(1500)) if ids else table, "--min 0.1")
    assert_about_0(result)
    assert "1,200 rows" in result.out
    assert fit(None, "--group none").fit["errors"][-1] < 0.1  # as the user has declared


def test_an_id_with_gaps_is_no_input(fit, rng):
    ids, y = rng.integers(1, 4, 900).cumsum(), np.sort(rng.normal(size=900))
    result = fit({"id": ids, "a": rng.random(900), "y": y}, "--min 0.1")
    assert_about_0(result)
    assert result.fit["data"]["inputs"] == ["a"]


@pytest.mark.parametrize(
    "form", ["", "%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%y %I %p", "%d %b %Y %H:%M"]
)
def test_a_walk_is_measured_on_later_rows_however_its_time_is_written(fit, rng, form):
    seconds, y = 1_700_000_000 + 3600 * np.arange(900), rng.normal(size=900).cumsum()
    table = pd.DataFrame({"timestamp": seconds, "a": rng.random(900), "y": y})
    table = table.sample(frac=1, random_state=0)
    clean = fit(table, "--min 0.1 --repeats 4")
    assert_about_0(clean, "time")
    if form:
        table["timestamp"] = pd.to_datetime(table["timestamp"], unit="s").dt.strftime(form)
        assert fit(table, "--repeats 4").fit["errors"] == clean.fit["errors"]


def test_dates_that_can_be_read_two_ways_are_refused(fit, rng):
    dates = [f"{day}/{month}/2020" for day, month in rng.integers(1, 13, (200, 2))]
    result = fit({"date": dates, "a": rng.random(200), "y": rng.random(200)}, "--time date")
    assert (result.status, "day or the month" in result.err) == (2, True)


def test_subjects_are_new_and_stay_so_when_ignored(fit, rng):
    subject = np.repeat(np.arange(60), 10)
    table = pd.DataFrame(rng.random((60, 4))[subject], columns=list("abcy"))
    table += 0.002 * rng.normal(size=table.shape)
    for flags in "", "--ignore subject_id":
        result = fit(table.assign(subject_id=subject), f"{flags} --min 0.1")
        assert_about_0(result, "groups")
        assert result.fit["errors"][-1] > table["y"].var()
    undeclared = fit(table.assign(g=subject), "--min 0")
    assert (undeclared.status, undeclared.fit["data"]["other_split"]["flag"]) == (3, "--group g")
    assert fit(None, "--group g").fit["errors"] == result.fit["errors"]
    assert "split-undeclared" not in fit(None, "--group none").codes
    assert fit(table.sample(frac=1, random_state=0)).fit["data"]["other_split"]["ratio"] > 10


def test_a_line_has_the_exponent_1_above_its_noise(fit, rng):
    x = rng.random((3000, 3))
    table = pd.DataFrame(x, columns=list("abc")).assign(y=x @ [1, 2, 3] + rng.normal(0, 0.1, 3000))
    result = fit(table, "--min 0.5", "line")
    assert (result.status, result.fit["trusted"]) == (0, True)
    assert result.fit["ci"][0] < 1 < result.fit["ci"][1]
    assert result.fit["floor"] == pytest.approx(0.01, rel=0.1)
    assert fit(None, "--min 0.5 --samples 500..2000", "line").status == 3


def test_an_exponent_that_the_floor_hides_is_unknown_and_there_is_a_forecast():
    x, y = load_diabetes(return_X_y=True)
    report = ratecli.measure(data=(x[:200], y[:200]), model=LinearRegression())
    (fit,), (whole,) = report.fits, ratecli.measure(data=(x, y), model=LinearRegression()).fits
    assert not fit.trusted
    assert "Exponent  unknown" in str(report)
    assert str(report).startswith("Twice the rows should")
    assert report.to_dict()["fits"][0]["predictions"][0]["size"] == 2 * fit.sizes[-1]
    low, high = fit.predict(whole.sizes[-1]).ci
    assert low < whole.errors[-1] < high < 2 * low


@pytest.mark.parametrize(
    ("formula", "names"),
    [("b + c", "b and c"), ("a / 3 + d", "a and d"), ("b * c", "b and c"), ("c ** 3", "c")],
)
def test_inputs_that_give_the_response_are_named(fit, rng, formula, names):
    table = pd.DataFrame(rng.random((300, 2)), columns=["a", "d"])
    table["b"], table["c"] = rng.integers(1, 500, (2, 300))
    result = fit(table.assign(y=table.eval(formula)).round(4), "--min 0 --repeats 3", "line")
    assert (result.status, "exact-response" in result.codes) == (3, True)
    assert f"y follows exactly from {names}." in result.out


def test_dates_texts_and_gaps_are_inputs_and_no_row_is_lost(fit, rng):
    table = pd.DataFrame(
        {"id": range(120), "when": rng.permutation(pd.date_range("2021", periods=120))}
    )
    table["name"], table["x"], table["y"] = [f"item {k}" for k in range(120)], *rng.random((2, 120))
    table["z"] = [{7: "?", 47: "oops"}.get(k, rng.random()) for k in range(120)]
    found = fit(table, "--repeats 3 --samples 16,64").fit["data"]
    assert (found["inputs"], found["rows"]) == (["when", "name", "x", "z"], 120)
    assert "'oops' counts as a gap" in found["notes"][0]
    assert fit(None, "--repeats 3 --drop-invalid --ignore name").fit["data"]["rows"] == 118


def test_two_digit_years_that_span_a_century_s_end_are_refused(fit, rng):
    dates = pd.date_range("1965", "1998", 200).strftime("%m/%d/%y")
    result = fit({"date": dates, "a": rng.random(200), "y": rng.random(200)}, "--time date")
    assert (result.status, "century" in result.err) == (2, True)


def test_rows_without_a_response_are_counted_and_are_no_class(fit, rng):
    a = rng.normal(size=300)
    y = pd.Series(np.where(a > 0, "up", "down")).mask(rng.random(300) < 0.3)
    pd.DataFrame({"a": a, "y": y}).to_parquet("d.parquet")
    found = ratecli.train(data="d.parquet", response="y", model=LogisticRegression()).to_dict()
    assert (found["data"]["classes"], found["data"]["rows"]) == (["down", "up"], y.count())
    assert f"{y.isna().sum()} of 300 rows" in found["data"]["notes"][0]


def test_labels_stay_as_written(cli, rng):
    c, y = rng.choice(["Co", "CO", "t"], 300), rng.choice(["007", "7", "Fe", "FE"], 300)
    pd.DataFrame({"c": c, "y": y}).to_csv("d.csv", index=False)
    trained = ratecli.train(data="d.csv", response="y", steps=5)
    assert (trained.classes, trained.to_dict()["data"]["dim"]) == (["007", "7", "FE", "Fe"], 3)
    assert "'CO', 'Co' differ only in case" in " ".join(trained.to_dict()["data"]["notes"])
    with pytest.raises(ratecli.InputError, match="'T', and not one of"):
        trained.predict({"c": ["T"]})


def test_ids_of_19_digits_and_a_workbook_of_text_are_read(fit, rng):
    ids = [str(10**18 + k // 5) for k in range(200)]
    found = fit({"user_id": ids, "a": rng.random(200), "y": rng.random(200)}, "--repeats 3")
    assert found.fit["data"]["group"] == "user_id"
    pd.DataFrame(rng.choice(list("pqr"), (100, 2)), columns=["a", "y"]).to_excel(
        "d.xlsx", index=False
    )
    assert ratecli.train(data="d.xlsx", response="y", steps=5).classes == list("pqr")


def test_arff_is_refused_by_name(fit):
    Path("d.arff").write_text(
        "% toy\n@RELATION toy\n@attribute a real\n@attribute y real\n@data\n1,2\n"
    )
    assert "ARFF" in fit(None, file="d.arff").err


def test_parquet_gives_what_csv_does_without_its_index_and_lists(fit, rng):
    table = pd.DataFrame(rng.random((300, 2)), columns=["x", "y"], index=rng.permutation(900)[:300])
    table.assign(lst=[[k, 1] for k in range(300)]).to_parquet("d.parquet")
    result = fit(None, "--ignore lst --repeats 3", file="d.parquet")
    assert result.fit["data"]["inputs"] == ["x"]
    assert result.fit["errors"] == fit(table, "--repeats 3").fit["errors"]


def test_a_hidden_sheet_is_left_out(fit, rng):
    book = openpyxl.Workbook()
    for sheet in book.active, book.create_sheet("old"):
        for row in [["x", "y"], *rng.random((300, 2)).tolist()]:
            sheet.append(row)
    book["old"].sheet_state = "hidden"
    book.save("d.xlsx")
    found = fit(None, "--repeats 3", file="d.xlsx").fit["data"]
    assert (found["rows"], "Hidden sheets are left out: old." in found["notes"]) == (300, True)


def test_rounded_measurements_in_the_order_of_their_class_are_no_groups():
    found = ratecli.train(data=load_iris(return_X_y=True), model="kernel").to_dict()["data"]
    assert (found["split"], found["task"], found["dim"]) == ("rows", "classify", 4)


def test_a_subject_s_code_is_heeded_even_if_it_is_ignored(fit, rng):
    subject = rng.integers(0, 60, 1200)
    table = pd.DataFrame(rng.normal(size=(60, 4))[subject], columns=list("abcy"))
    table += 0.4 * rng.normal(size=table.shape)
    table["who"] = [f"V{k}" for k in subject]
    assert fit(table, "--repeats 3").fit["data"]["other_split"]["flag"] == "--group who"
    assert "split-undeclared" in fit(None, "--ignore who --repeats 3").codes
    table[list("abc")] = rng.normal(size=(1200, 3))  # nothing gives the subjects away now
    assert fit(table, "--ignore who --repeats 3").fit["data"]["split"] == "rows"


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("patientID", "groups"),
        ("Subject ID", "groups"),
        ("batch", "rows"),
        ("child", "rows"),
        ("category_id", "rows"),
        ("TS", "rows"),
    ],
)
def test_a_name_says_whether_a_column_is_an_input(fit, rng, name, split):
    table = {name: rng.integers(0, 15, 300), "a": rng.random(300), "y": rng.random(300)}
    found = fit(table, "--repeats 3").fit["data"]
    assert (found["split"], name in found["inputs"]) == (split, split == "rows")


def test_an_oversampled_class_is_not_remembered(fit, rng):
    table = pd.DataFrame(rng.integers(1, 6, (1500, 4)), columns=list("abcd"))
    rows = np.append(np.arange(75, 1500), rng.integers(0, 75, 1425))
    result = fit(table.iloc[rows].assign(y=1 * (rows < 75)), "--repeats 6")
    assert result.fit["errors"][-1] > 0.4


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["1", "2", "5+"]], ids=str)
def test_categories_stay_apart(rng, labels):
    which = rng.integers(0, 3, 300)
    frame = pd.DataFrame({"kind": pd.Series(labels).take(which), "a": rng.random(300)})
    y = (which == 1) + 0.01 * rng.normal(size=300)
    trained = ratecli.train(data=(frame, y), model=LinearRegression())
    assert trained.predict(frame) == pytest.approx(y, abs=0.05)


def test_labels_that_are_digits_as_text_come_back_so(rng):
    x = rng.normal(size=(200, 2))
    y = np.where(x.sum(1) > 0, "01", "02")
    assert np.mean(ratecli.train(data=(x, y), model=LogisticRegression()).predict(x) == y) > 0.9


@pytest.mark.parametrize(("cell", "cause"), [("", "no column 'y'"), ("n/a", "does not vary")])
def test_a_response_without_values_is_named(fit, rng, cell, cause):
    result = fit({"a": rng.random(100), "y": cell})
    assert (result.status, cause in result.err) == (2, True), result.err


def test_a_forecast_allows_for_the_luck_of_few_subjects(rng):
    """Each subject's rows are all right or all wrong, so 100 subjects count, and not 4,000 rows."""
    x = rng.normal(size=(100, 2))
    y, subject = x[:, 0] + rng.normal(size=100) > 0, np.arange(4000) // 40
    rows = x[subject] + 1e-3 * rng.normal(size=(4000, 2)), y[subject]
    settings = {"group": subject, "repeats": 150, "samples": [1400, 2800], "jobs": 1}
    (fit,) = ratecli.measure(data=rows, model=LogisticRegression(), **settings).fits
    error, (low, high) = fit.errors[-1], fit.predict(2800).ci
    assert np.log(high / low) > 2 * 1.96 * np.sqrt((1 - error) / (error * 100)) * 0.9


def test_a_row_of_units_changes_nothing(fit, rng):
    table = pd.DataFrame({"rooms": rng.integers(1, 6, 200), "area": rng.random(200)})
    clean = fit(table.assign(y=table.rooms + rng.normal(size=200)), model="line")
    Path("d.csv").write_text(Path("d.csv").read_text().replace("\n", "\n-,m2,$\n", 1))
    assert fit(None, model="line").fit["errors"] == clean.fit["errors"]
