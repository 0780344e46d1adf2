"""Score the forecasts of --predict and --reach, and print the results as Markdown.

python benchmarks/forecasts.py [--tables 400] [--seed 0] [PUBLISHED.csv...]

Without files, it simulates. The files are those of Alabdulmohsin, Neyshabur and Zhai, "Revisiting
Neural Scaling Laws in Language and Vision" (NeurIPS 2022), with the columns Domain, Task, Model,
Seen Examples, Loss and Training; or curves of LCDB, with openmlid, learner, n and e0 to e4.
"""

import argparse
import csv
import math
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import ratecli

SIZES = 32.0 * 2 ** np.arange(6)
LAWS = {
    "pure law": lambda n: n**-0.7,
    "floor": lambda n: n**-0.7 + 1024**-0.7,
    "low floor": lambda n: n**-0.7 + 8192**-0.7,
    "slow start": lambda n: (n + 100) ** -0.7,
}
# The seeds, and the deviations of the log error for each seed and for each run.
DESIGNS = (5, 0.3, 0.2), (5, 0, 0.05), (1, 0, 0.1), (1, 0, 0.02)


def simulate(law: str, design: tuple[int, float, float], tables: int, seed: int) -> str:
    """The coverage of predictions at 2 and 8 times the last size, then of the sizes reached."""
    (seeds, between, within), truth = design, LAWS[law]
    rng, covered = np.random.default_rng([seed, list(LAWS).index(law), DESIGNS.index(design)]), []
    for _ in range(tables):
        noise = rng.normal(0, between, (seeds, 1)) + rng.normal(0, within, (seeds, len(SIZES)))
        errors = truth(SIZES) * np.exp(noise)
        rate, far = ratecli.fit(SIZES, errors if seeds > 1 else errors[0]), SIZES[-1] * np.r_[2, 8]
        predicted = [(rate.predict(n).ci, truth(n)) for n in far]
        reached = [(rate.reach(truth(n)).ci, n) for n in far]
        covered.append(
            [bool(low and low <= x <= (high or math.inf)) for (low, high), x in predicted + reached]
        )
    return "{:.0f}, {:.0f}; {:.0f}, {:.0f}".format(*100 * np.mean(covered, axis=0))


def report_simulation(tables: int, seed: int) -> None:
    print(f"| Seeds | Seeds' noise | Runs' noise | {' | '.join(LAWS)} |\n|{'---:|' * 7}")
    with ProcessPoolExecutor() as pool:
        for design in DESIGNS:
            cells = pool.map(partial(simulate, design=design, tables=tables, seed=seed), LAWS)
            print("|", " | ".join([*map(str, design), *cells]), "|", flush=True)


def score(rows: list[dict[str, str]]) -> tuple[float, float, float, float]:
    """The RMSLE, the share covered, the median half-width, and the seconds for one forecast."""
    size, loss, known = (
        np.array([row[name] for row in rows], float)
        for name in ("Seen Examples", "Loss", "Training")
    )
    started = time.perf_counter()
    rate = ratecli.fit(size[known == 1], loss[known == 1])
    rate.predict(size.max())
    seconds = time.perf_counter() - started
    forecasts = map(rate.predict, size[known == 0])
    error, low, high = np.log([(one.error, *one.ci) for one in forecasts]).T
    actual = np.log(loss[known == 0])
    covered = np.mean((low <= actual) & (actual <= high))
    return np.sqrt(np.mean((error - actual) ** 2)), covered, np.median(high - low) / 2, seconds


def report_published(paths: list[Path]) -> None:
    curves, scores = defaultdict(list), defaultdict(list)
    for path in paths:
        for row in csv.DictReader(path.read_text().splitlines()):
            curves[row["Domain"], row["Task"], row["Model"]].append(row)
    score(next(iter(curves.values())))  # to load the libraries
    for (domain, *_), rows in curves.items():
        scores[domain].append(score(rows))
    scores["All"] = [one for own in scores.values() for one in own]
    print("| Domain | Curves | Mean RMSLE | Covered | Half-width over RMSLE | Most seconds |")
    print("|---|" + "---:|" * 5)
    for domain, own in scores.items():
        rmsle, covered, half, seconds = np.transpose(own)
        print(
            f"| {domain} | {len(own)} | {rmsle.mean():.4f} | {covered.mean():.0%} | "
            f"{np.median(half) / np.median(rmsle):.1f} | {seconds.max():.2f} |"
        )


def report_classifiers(path: Path) -> None:
    curves = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines()):
        curves[row.pop("openmlid"), row.pop("learner")].append(list(row.values()))
    print("| Times the size | Median miss | Of the last value | Covered | Highest |")
    print("|---:" * 5 + "|")
    for factor in 4, 16:
        found = []
        for sizes, *errors in (np.array(rows, float).T for rows in curves.values()):
            known, actual = np.array(errors)[:, sizes <= sizes[-1] / factor], np.mean(errors, 0)[-1]
            _, error, ci = ratecli.fit(sizes[: known.shape[1]], known).predict(sizes[-1])
            misses = abs(error - actual), abs(known[:, -1].mean() - actual)
            found.append((*misses, ci[0] <= actual <= ci[1], error))
        ours, last, covered, forecasts = np.transpose(found)
        figures = f"{np.median(ours):.4f} | {np.median(last):.4f} | {covered.mean():.0%}"
        print(f"| {factor} | {figures} | {forecasts.max():.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", nargs="*", type=Path)
    parser.add_argument("--tables", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.published and arguments.published[0].read_text().startswith("openmlid"):
        report_classifiers(arguments.published[0])
    elif arguments.published:
        report_published(arguments.published)
    else:
        report_simulation(arguments.tables, arguments.seed)
