"""Learning curves on data sets: the figures of docs/data.md.

python benchmarks/data.py floors|real|million [--seed N]

`real` needs statsmodels, for some of its data sets.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit
from sklearn import datasets, model_selection
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import ratecli

Array = np.ndarray
Held = tuple[bool, float, bool]  # the forecast, the ratio of its ends, and the gain


def forecast_holds(x: Any, y: Any, whole: ratecli.Rate, seed: int, **settings: Any) -> Held:
    """Forecast from a file with a quarter of the rows, and check that on the whole file."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(y))[: len(y) // 4])
    report = ratecli.measure(data=(x[rows], y[rows]), seed=seed, quiet=True, **settings)
    (part,), (fields,) = report.fits, report.to_dict()["fits"]
    low, high = part.predict(whole.sizes[-1]).ci
    twice = {"samples": [part.sizes[-1], 2 * part.sizes[-1]], "metric": fields["metric"]}
    later = ratecli.measure(data=(x, y), seed=seed + 1, repeats=60, quiet=True, **settings | twice)
    gain, (least, most) = -np.diff(later.fits[0].errors)[0], fields["gain"]["ci"]
    return low <= whole.errors[-1] <= high, high / low, least <= gain <= most


def summarise_forecasts(found: list[Held]) -> None:
    held, ratios, gains = np.transpose(found)
    print(
        f"\nForecasts from a quarter hold {held.sum():.0f} of {len(held)} times. The median ratio "
        f"of their ends is {np.median(ratios):.2f}. The gains hold {gains.sum():.0f} times."
    )


# Simulated files, whose exponents are known.


class RootNeighbours:
    """The mean of the nearest sqrt(n) points, whose variance falls as n^-1/2."""

    def fit(self, x: Array, y: Array) -> None:
        self.tree, self.y = KDTree(x), y

    def predict(self, x: Array) -> Array:
        return self.y[self.tree.query(x, round(len(self.y) ** 0.5))[1]].mean(axis=1)


def kinds(rng: np.random.Generator, n: int) -> Iterator[tuple[str, float, Array, Array, dict]]:
    """Each with its exponent, its rows and its settings."""
    noise: Callable[[], Array] = lambda: rng.standard_normal(n)  # noqa: E731
    line, nearest = {"model": LinearRegression()}, {"model": KNeighborsRegressor(1)}
    for d in 2, 5, 20:
        x = rng.standard_normal((n, d)) if d == 5 else rng.random((n, d))
        yield f"least squares, d = {d}", 1, x, x @ rng.normal(size=d) + 0.3 * noise(), line
    x = rng.integers(0, 4, (n, 3))
    yield "least squares, discrete inputs", 1, x, x @ [1, -1, 0.5] + noise(), line
    x, rows = rng.random((n // 3, 3)), rng.integers(0, n // 3, n)
    yield "least squares, copied rows", 1, x[rows], (x.sum(1) + noise()[: len(x)] / 4)[rows], line
    x, cubic = rng.random((n, 1)), make_pipeline(PolynomialFeatures(3), LinearRegression())
    yield "a cubic", 1, x, 4 * x[:, 0] ** 3 + 0.2 * noise(), {"model": cubic}
    for d in 1, 2, 3:
        x = rng.random((n, d))
        yield (
            f"nearest neighbour, d = {d}",
            2 / d,
            x,
            np.cos(4 * x).sum(1) + 0.03 * noise(),
            nearest,
        )
    x = rng.random((n, 1))
    yield "sqrt(n) neighbours", 0.5, x, x[:, 0] + 0.5 * noise(), {"model": RootNeighbours}
    x = rng.standard_normal((n, 4))
    labels = (rng.random(n) < expit(x.sum(axis=1))).astype(int)
    yield (
        "logistic, log loss",
        1,
        x,
        labels,
        {"model": LogisticRegression(C=300), "metric": "log-loss"},
    )


def floors(seed: int) -> None:
    rng, results, forecasts = np.random.default_rng(seed), {}, []
    for n in (300, 1000, 3000, 20_000) * 3:
        for name, alpha, x, y, settings in kinds(rng, n):
            (fit,) = ratecli.measure(data=(x, y), seed=seed, quiet=True, **settings).fits
            holds = fit.trusted and fit.ci[0] <= alpha <= fit.ci[1]
            for key in name, f"{n:,} rows", "All":
                results.setdefault(key, []).append((fit.trusted, holds))
            forecasts.append(forecast_holds(x, y, fit, seed, **settings))
    print("| Files | In all | Trusted | Of those, hold the exponent |\n|---|---:|---:|---:|")
    for key, found in sorted(results.items()):
        print(f"| {key} | {len(found)} | {' | '.join(map(str, np.sum(found, axis=0)))} |")
    summarise_forecasts(forecasts)


# Real data sets, beside scikit-learn's learning curves.


def real_sets() -> Iterator[tuple[str, bool, Array, Array]]:
    """Each with whether it has classes."""
    from statsmodels import datasets as more

    for name in "diabetes", "digits", "breast_cancer", "wine":
        yield name, name != "diabetes", *getattr(datasets, f"load_{name}")(return_X_y=True)
    responses = {"anes96": "vote", "fair": "affairs", "randhie": "mdvis", "engel": "foodexp"}
    for name, response in (responses | {"star98": "PCTAF", "modechoice": "choice"}).items():
        frame = getattr(more, name).load_pandas().data.drop(columns="individual", errors="ignore")
        x = frame.drop(columns=response).to_numpy(float)
        yield name, response in ("vote", "choice"), x, frame[response].to_numpy()


def estimators(classes: bool) -> list[Any]:
    if classes:
        return [
            make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
            KNeighborsClassifier(3),
            RandomForestClassifier(30),
        ]
    return [Ridge(0.1), KNeighborsRegressor(3), RandomForestRegressor(30, min_samples_leaf=3)]


def real(seed: int) -> None:
    forecasts, gaps, times = [], [], []
    print("| Data | Model | Our error | Theirs | z | Our seconds | Theirs | Forecast held |")
    print("|---|---|---:|---:|---:|---:|---:|---|")
    ratecli.measure(
        data=datasets.load_iris(return_X_y=True), model=LogisticRegression(), quiet=True
    )
    for name, classes, x, y in real_sets():
        for model in estimators(classes):
            settings = {"model": model, "group": "none"}  # as their splits are
            start = time.perf_counter()
            report = ratecli.measure(data=(x, y), seed=seed, quiet=True, **settings)
            (fit,), seconds = report.fits, [time.perf_counter() - start]
            ours = np.reshape([row["error"] for row in report.measurements], (len(fit.sizes), -1))
            splits = getattr(model_selection, f"{'Stratified' * classes}ShuffleSplit")(
                fit.repeats, test_size=report.measurements[0]["held_out_rows"], random_state=seed
            )
            seeded = {"random_state": seed} if "random_state" in model.get_params() else {}
            for jobs in 1, 2:
                start = time.perf_counter()
                *_, scores = model_selection.learning_curve(
                    clone(model).set_params(**seeded),
                    *(x, y),
                    train_sizes=fit.sizes,
                    cv=splits,
                    scoring="accuracy" if classes else "neg_mean_squared_error",
                    n_jobs=jobs,
                )
                seconds.append(time.perf_counter() - start)
            times.append(seconds)
            theirs = 1 - scores if classes else -scores
            z = (ours - theirs).mean(1) / np.sqrt((ours.var(1) + theirs.var(1)) / (fit.repeats - 1))
            gaps += [(classes, size > 100, one) for size, one in zip(fit.sizes, z, strict=True)]
            forecasts.append(forecast_holds(x, y, fit, seed, **settings))
            print(
                f"| {name} | {type(model).__name__} | {ours[-1].mean():.4g} | "
                f"{theirs[-1].mean():.4g} | {z[-1]:+.1f} | {seconds[0]:.2f} | {seconds[1]:.2f}, "
                f"{seconds[2]:.2f} | {forecasts[-1][0]} |",
                flush=True,
            )
    for kind in product((False, True), repeat=2):
        z = np.array([gap[2] for gap in gaps if gap[:2] == kind])
        print(
            f"{('Regression', 'Classes')[kind[0]]}, {('up to', 'over')[kind[1]]} 100 rows: "
            f"{np.sum(abs(z) < 2)} of {len(z)} gaps are within two standard errors. Their mean is "
            f"{z.mean():+.1f}."
        )
    print("Seconds in all: ours {:.0f}, theirs {:.0f} and {:.0f}.".format(*np.sum(times, axis=0)))
    summarise_forecasts(forecasts)


def million(seed: int) -> None:
    """The whole command, on a CSV with every digit."""
    rng = np.random.default_rng(seed)
    with (
        tempfile.TemporaryDirectory() as folder,
        (path := Path(folder, "rows.csv")).open("w") as file,
    ):
        print(*(f"x{k}" for k in range(1, 21)), "y", sep=",", file=file)
        for _ in range(100):
            x = rng.random((10_000, 20))
            y = (
                np.sin(3 * x[:, 0] + x[:, 1])
                + x[:, 2] * x[:, 3]
                + 0.1 * rng.standard_normal(10_000)
            )
            np.savetxt(file, np.column_stack([x, y]), "%.17g", ",")
        file.flush()
        start, command = time.perf_counter(), ["fit", "--data", path, "--response", "y", "--json"]
        done = subprocess.run([sys.executable, "-m", "ratecli", *command], stdout=subprocess.PIPE)
        seconds, megabytes = time.perf_counter() - start, path.stat().st_size / 1e6
    (fit,), peak = json.loads(done.stdout)["fits"], resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{megabytes:.0f} MB: {seconds:.0f} s, {peak.ru_maxrss / 1e6:.2f} GB at most")
    for key in "sizes", "errors", "alpha", "ci", "floor", "optimizer_check", "warnings":
        print(key, fit[key])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["floors", "real", "million"])
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    globals()[arguments.part](arguments.seed)
