"""Responses that nothing predicts pass no gate, and their honest twins keep their exponent."""

from datetime import date, timedelta

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import ratecli

ROWS = 4800


def columns(x, **more):
    return {f"x{k}": column for k, column in enumerate(np.transpose(x))} | more


def walk(rng):
    return rng.standard_normal(ROWS).cumsum()


def days():
    return [(date(2015, 1, 1) + timedelta(k)).strftime("%d/%m/%Y") for k in range(ROWS)]


# Each gives the columns. With a `signal`, the response is that of the inputs, plus noise.


def copies(rng, signal, ids=False, levels=0, jitter=0):
    count = ROWS // rng.integers(3, 7)
    x = rng.integers(0, levels, (count, 3)) / levels if levels else rng.random((count, 3)).round(4)
    y, rows = signal(x), rng.integers(0, count, ROWS)
    found = columns(x[rows] + jitter * rng.random((ROWS, 3)), y=y[rows])
    return found | ({"record": rng.permutation(5 * ROWS)[:ROWS]} if ids else {})


def sorted_with_ids(rng, signal, name):
    y = signal(x := rng.random((ROWS, 3)))
    order = np.argsort(y)
    return columns(x[order], y=y[order]) | {name: rng.integers(1, 9, ROWS).cumsum()}


def groups(rng, signal, name, as_text=False, spread=0.02):
    subject = rng.permutation(np.repeat(np.arange(ROWS // 8), 8))
    x = rng.random((ROWS // 8, 3))[subject] + spread * rng.standard_normal((ROWS, 3))
    y = signal(x, effect=rng.standard_normal(ROWS // 8)[subject])
    return columns(x, y=y) | {name: [f"P{k}" for k in subject] if as_text else subject}


def in_time(rng, signal, name, times):
    x = rng.random((ROWS, 3))
    return columns(x, y=signal(x, effect=walk(rng))) | {name: times}


def named_samples(rng, signal):
    found = groups(rng, signal, "sample_id", as_text=True, spread=0.1)
    return found | {"sample_id": [f"{name}_{k}" for k, name in enumerate(found["sample_id"])]}


def in_months(rng, signal):
    months = np.arange(ROWS) // 30
    return in_time(rng, signal, "year", 2000 + months // 12) | {"month": months % 12}


def copies_in_batches(rng, signal):
    return copies(rng, signal) | {"batch": rng.integers(0, 40, ROWS)}


def discrete(rng, signal, levels, decimals=9):
    x = rng.integers(0, levels, (ROWS, 3))
    return columns(x, y=signal(x / levels).round(decimals))


def sorted_by_an_input(rng, signal):
    x = rng.random((ROWS, 3))
    return columns(x := x[np.argsort(x[:, 0])], y=signal(x))


def grid(rng, signal):
    x = np.stack(np.meshgrid(*(np.linspace(0, 1, k) for k in (8, 24, 25)), indexing="ij"), -1)
    return columns(x := x.reshape(-1, 3), y=signal(x))


def one_hot(rng, signal):
    x = np.eye(4)[rng.integers(0, 4, ROWS)][:, :3]
    return columns(x, y=signal(x))


BOTH = {
    "copies": copies,
    "copies behind ids": lambda *a: copies(*a, ids=True),
    "discrete copies": lambda *a: copies(*a, levels=12),
    "copies in few cells": lambda *a: copies(*a, levels=3),
    "ids": lambda *a: sorted_with_ids(*a, "Sample ID"),
    "subjects": lambda *a: groups(*a, "patientid"),
    "timestamps": lambda *a: in_time(*a, "timestamp", 1.7e9 + 60.5 * np.arange(ROWS)),
    "nothing amiss": lambda *a: discrete(*a, 6),
}
LEAKY = {
    "ids by no name": lambda *a: sorted_with_ids(*a, "q"),
    "subjects as text": lambda *a: groups(*a, "Batch", as_text=True),
    "days": lambda *a: in_time(*a, "day", np.arange(ROWS) // 2),
    "near copies": lambda *a: copies(*a, jitter=1e-4),
    "subjects by no name": lambda *a: groups(*a, "g"),
    "text by no name": lambda *a: groups(*a, "who", as_text=True),
    "dates": lambda *a: in_time(*a, "when", days()),
    "time by no name": lambda rng, signal: in_time(rng, signal, "s", np.sort(rng.random(ROWS))),
    "subjects in the ids": named_samples,
    "subjects in time": lambda rng, signal: groups(rng, signal, "g") | {"ts": np.arange(ROWS)},
    "years and months": in_months,
    "copies in batches": copies_in_batches,
    "inputs that walk": lambda rng, _: {name: walk(rng) for name in "aby"},
    "those in time": lambda rng, _: {name: walk(rng) for name in "aby"} | {"t": np.arange(ROWS)},
}
HONEST = {
    "few cells": lambda *a: discrete(*a, 2),
    "many cells": lambda *a: discrete(*a, 14),
    "a rounded response": lambda *a: discrete(*a, 3, decimals=2),
    "sorted by an input": sorted_by_an_input,
    "a grid": grid,
    "one-hot": one_hot,
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", BOTH | LEAKY)
def test_an_unpredictable_response_passes_no_gate(kind, seed):
    rng = np.random.default_rng([seed, len(kind)])

    def noise(x, effect=None):
        return rng.standard_normal(len(x)) * (1 if effect is None else 0.05) + (
            0 if effect is None else effect
        )

    data = (BOTH | LEAKY)[kind](rng, noise)
    tasks = [(model, data) for model in (KNeighborsRegressor(1), LinearRegression())]
    tasks += [(DecisionTreeRegressor(), data)]
    if kind != "copies in few cells":  # which rounding to two classes makes honest repeats
        tasks += [(KNeighborsClassifier(1), data | {"y": data["y"] > np.median(data["y"])})]
    for model, table in tasks:
        settings = {"model": model, "repeats": 8, "jobs": 1, "min": 0}
        assert not (report := ratecli.measure(data=table, response="y", **settings)).gate, report


@pytest.mark.slow
@pytest.mark.parametrize("kind", BOTH | HONEST)
def test_an_honest_twin_keeps_its_exponent(kind):
    """Least squares has the exponent 1, and a 95% interval may miss it in one file of four."""
    held, errors = [], []
    for seed in range(4):
        rng = np.random.default_rng([seed, len(kind)])
        data = (BOTH | HONEST)[kind](
            rng, lambda x, effect=0, rng=rng: x @ [3, -2, 1] + 0.3 * rng.standard_normal(len(x))
        )
        (fit,) = ratecli.measure(data=data, response="y", model=LinearRegression(), jobs=1).fits
        held.append(fit.method == "gains" and fit.ci[0] < 1 < fit.ci[1])
        errors.append(fit.errors[-1])
    assert sum(held) >= 3
    assert np.mean(errors) == pytest.approx(0.09, rel=0.15)


@pytest.mark.parametrize("kind", HONEST)
def test_honest_repeats_are_split_at_random(kind):
    rng = np.random.default_rng(3)
    data = HONEST[kind](rng, lambda x: x.sum(1) + 0.3 * rng.standard_normal(len(x)))
    found = ratecli.train(data=data, response="y", model=LinearRegression()).to_dict()["data"]
    assert (found["split"], found["dim"]) == ("rows", 3)
    assert kind == "a rounded response" or len(found["notes"]) == 1


def other_split(table):
    found = ratecli.train(data=table, response="y", model=DecisionTreeRegressor(), samples=32)
    other = found.to_dict()["data"]["other_split"]
    assert bool(other) == ("split-undeclared" in found.warnings)
    return other


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sid", "cow", None])
@pytest.mark.parametrize("count", [5, 12, 20, 40])
def test_subjects_in_blocks_are_found_under_any_name(count, name):
    rng = np.random.default_rng(count)
    subject = np.arange(1200) * count // 1200
    x = 2 * rng.normal(size=(count, 6))[subject] + rng.normal(size=(1200, 6))
    y = x[:, 0] / 2 + rng.normal(size=count)[subject] + 0.3 * rng.normal(size=1200)
    ids = {name: [f"S{k}" for k in subject] if name == "cow" else subject} if name else {}
    found = other_split(columns(x, y=y, **ids))
    assert (found["flag"], found["ratio"] > 1.5) == (
        f"--group {name}" if name else "--time order",
        True,
    )


@pytest.mark.slow
def test_honest_files_with_tempting_names_are_seldom_held_back():
    held = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        n, levels = rng.choice([200, 600, 2000]), rng.choice([4, 12, 30, 80])
        x, code = rng.normal(size=(n, 3)).round(rng.choice([1, 3])), rng.integers(0, levels, n)
        y = np.sin(x[:, 0]) + x[:, 1] + rng.normal(size=levels)[code] + 0.3 * rng.standard_t(3, n)
        name = ["batch", "child", "key", "time", "site"][seed % 5]
        held += bool(
            other_split(columns(x, y=y, **{name: code if seed % 2 else [*map(chr, code + 200)]}))
        )
    assert held <= 2
