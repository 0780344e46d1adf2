"""Simulate how often each 95% interval covers the true exponent, and print it as Markdown.

python benchmarks/intervals.py [--tables 2000] [--seed 0] [GROUP...]
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import signal, special, stats

import ratecli
from ratecli.stats.fit import Fit
from ratecli.stats.options import Options
from ratecli.study.pipeline import repeats_for
from ratecli.study.request import FIRST_REPEATS

Array = NDArray[np.float64]
Interval = tuple[float, float] | None

SIZES = 32 * 2 ** np.arange(6)
X = np.log(SIZES) - np.log(SIZES).mean()
SLOPE = X / (X @ X)
FALLING_SD, RISING_DF = np.geomspace(0.8, 0.1, 6), np.geomspace(2, 64, 6)
SCENARIOS = "LN", "HET", "CHI3", "CHI1", "CHIDF", "RI", "RS", "NEST", "OUT"
DEPARTURES = {"exponential", "flattening", "steepening", "irregular", "rising", "stalled"}
CORRELATIONS = 0, 0.3, 0.6, 0.9, 0.97
FLOORS = 0, 0.3, 1, 3
FLOOR_DESIGNS = (5, 6, 0.05), (3, 9, 0.02), (10, 9, 0.1), (1, 9, 0.01), (1, 20, 0.03)
_SETTLING = 300  # steps, after which correlated noise has forgotten its start


def draw(scenario: str, repeats: int, rng: Generator) -> Array:
    """Errors that fall as 1/n, with a row for each seed."""
    shape = repeats, len(SIZES)

    def normal(sd: float | Array, per_seed: bool = False) -> Array:
        return sd * rng.standard_normal((repeats, 1) if per_seed else shape)

    match scenario:
        case "LN":
            noise = np.exp(normal(0.3))
        case "HET":
            noise = np.exp(normal(FALLING_SD))
        case "CHI1" | "CHI3" | "CHIDF":
            df = {"CHI1": 1, "CHI3": 3, "CHIDF": RISING_DF}[scenario]
            noise = rng.chisquare(df, shape) / df
        case "RI":
            noise = np.exp(normal(0.5, True) + normal(0.2))
        case "RS":
            noise = np.exp(normal(0.5, True) + normal(0.1, True) * X + normal(0.15))
        case "NEST":
            added = rng.standard_normal((5, *shape)) * np.sqrt(np.diff(SIZES, prepend=0))
            noise = (added.cumsum(2) ** 2).sum(0) / SIZES
        case "OUT":
            failures = np.where(rng.random(shape) < 0.03, 10 ** rng.uniform(1, 2, shape), 1)
            noise = np.exp(normal(0.3)) * failures
    return noise / SIZES


def truth(scenario: str, average: str = "log") -> float:
    """Where the noise changes shape with the size, the two averages have different exponents."""
    if scenario == "CHIDF" and average == "log":
        return 1 - SLOPE @ (special.digamma(RISING_DF / 2) - np.log(RISING_DF / 2))
    if scenario == "HET" and average == "mean":
        return 1 - SLOPE @ (FALLING_SD**2 / 2)
    return 1


def linregress(errors: Array, rng: Generator) -> Interval:
    line = stats.linregress(np.tile(X, len(errors)), -np.log(errors).ravel())
    half = special.stdtrit(errors.size - 2, 0.975) * line.stderr
    return line.slope - half, line.slope + half


def bootstrap(errors: Array, rng: Generator) -> Interval:
    """Percentiles of the slope over resampled seeds."""
    slopes = rng.choice(-np.log(errors) @ SLOPE, (1000, len(errors))).mean(1)
    return tuple(np.quantile(slopes, [0.025, 0.975]))


def ours(
    errors: Array, rng: Generator, labels: bool = True, missing: float = 0, **options: object
) -> ratecli.Rate:
    seeds, sizes = np.meshgrid(range(len(errors)), SIZES, indexing="ij")
    kept = rng.random(errors.shape) >= missing
    return ratecli.fit(sizes[kept], errors[kept], seeds[kept] if labels else None, **options)


def floored(errors: Array, rng: Generator) -> ratecli.Rate:
    """With a floor as high as the last size's error."""
    return ours(errors * (1 + SIZES / SIZES[-1]), rng, floor=True)


def single(errors: Array, rng: Generator) -> ratecli.Rate:
    return ours(errors[:1], rng, labels=False)


def single_floored(errors: Array, rng: Generator) -> ratecli.Rate:
    return ours(errors[:1] * (1 + SIZES / SIZES[-1]), rng, labels=False, floor=True)


Method = Callable[[Array, Generator], ratecli.Rate | Interval]
GROUPS: dict[str, dict[str, Method]] = {
    "main": {"ratecli": ours, "linregress": linregress, "bootstrap": bootstrap},
    "designs": {
        "20% missing": partial(ours, missing=0.2),
        "no labels": partial(ours, labels=False),
        "no labels, 20% missing": partial(ours, labels=False, missing=0.2),
        "one value per size": single,
        "one value per size, floor": single_floored,
    },
    "options": {
        "mean": partial(ours, average="mean"),
        "mean, 20% missing": partial(ours, average="mean", missing=0.2),
        "floor": floored,
    },
}


def simulate(
    method: Method, scenario: str, repeats: int, tables: int, seed: int, average: str = "log"
) -> tuple[float, float | None]:
    """The percentages of intervals that cover, and of tables with an alarm about their shape."""
    key = [seed, SCENARIOS.index(scenario), repeats]  # so every method sees the same tables
    data, rng = np.random.default_rng(key).spawn(2)
    covered, alarms, alpha = [], [], truth(scenario, average)
    for _ in range(tables):
        result = method(draw(scenario, repeats, data), rng)
        if isinstance(result, ratecli.Rate):
            alarms.append(bool(DEPARTURES & result.warnings.keys()))
            result = result.ci
        if result:
            covered.append(result[0] <= alpha <= result[1])
    return 100 * np.mean(covered), 100 * np.mean(alarms) if alarms else None


def report(methods: dict[str, Method], tables: int, seed: int) -> None:
    print(f"\n| Method | Repeats | {' | '.join(SCENARIOS)} |\n|---|---:|{'---:|' * len(SCENARIOS)}")
    with ProcessPoolExecutor() as pool:
        for name, method in methods.items():
            average = "mean" if name.startswith("mean") else "log"
            for repeats in (1,) if name.startswith("one") else (3, 5, 10):
                cell = partial(simulate, method, repeats=repeats, tables=tables, seed=seed)
                cells = [
                    f"{covered:.1f}" + ("" if alarms is None else f" ({alarms:.1f})")
                    for covered, alarms in pool.map(partial(cell, average=average), SCENARIOS)
                ]
                print(f"| {name} | {repeats} | {' | '.join(cells)} |", flush=True)


def one_log(steps: int, rho: float, tables: int, seed: int, rerun: bool) -> tuple[float, float]:
    """The percentages of logs with an interval that misses, and with any, under correlated noise.

    With `rerun`, one step is measured again, and gives nearly the same error.
    """
    rng, sizes = np.random.default_rng([seed, steps, round(100 * rho)]), np.arange(1, steps + 1)
    shocks = rng.normal(0, 0.1, (tables, _SETTLING + steps))
    noise = signal.lfilter([(1 - rho**2) ** 0.5], [1, -rho], shocks)[:, _SETTLING:]
    if rerun:
        sizes = np.append(sizes, sizes[steps // 2])
        noise = np.column_stack([noise, noise[:, steps // 2] + rng.normal(0, 0.002, tables)])
    intervals = list(filter(None, (ratecli.fit(sizes, np.exp(own) / sizes).ci for own in noise)))
    missed = sum(not low <= 1 <= high for low, high in intervals)
    return 100 * missed / tables, 100 * len(intervals) / tables


def report_logs(tables: int, seed: int) -> None:
    print("\nIntervals that miss, and in brackets all intervals, in percent of the logs.\n")
    print(f"| Steps | One rerun | {' | '.join(map(str, CORRELATIONS))} |\n|{'---:|' * 7}")
    with ProcessPoolExecutor() as pool:
        for steps, rerun in product((5, 10, 20, 50, 200), (False, True)):
            cell = partial(one_log, steps, tables=tables, seed=seed, rerun=rerun)
            cells = ("{:.1f} ({:.0f})".format(*both) for both in pool.map(cell, CORRELATIONS))
            print(f"| {steps} | {'yes' if rerun else 'no'} | {' | '.join(cells)} |", flush=True)


def unasked_floor(design: tuple[int, int, float], floor: float, tables: int, seed: int) -> Array:
    """The percentages of tables that are given a floor, and that have no interval that misses.

    `floor` is in units of the power law's last value.
    """
    (seeds, count, noise), found = design, []
    rng, sizes = np.random.default_rng([seed, seeds, count]), np.geomspace(32, 8192, count)
    for _ in range(tables):
        alpha = rng.uniform(0.3, 1.5)
        errors = ((sizes / 8192) ** -alpha + floor) * rng.lognormal(0, noise, (seeds, count))
        rate = ratecli.fit(sizes, errors if seeds > 1 else errors[0])
        covers = not rate.ci or rate.ci[0] <= alpha <= rate.ci[1]
        found.append((rate.floor is not None, covers))
    return 100 * np.mean(found, axis=0)


def report_floors(tables: int, seed: int) -> None:
    print("\nCoverage, and in brackets the tables that are given a floor, by the true floor.\n")
    print(f"| Seeds | Sizes | Noise | {' | '.join(map(str, FLOORS))} |\n|{'---:|' * 7}")
    with ProcessPoolExecutor() as pool:
        for design in FLOOR_DESIGNS:
            cells = pool.map(partial(unasked_floor, design, tables=tables, seed=seed), FLOORS)
            texts = (f"{covered:.1f} ({floored:.1f})" for floored, covered in cells)
            print("|", " | ".join([*map(str, design), *texts]), "|", flush=True)


def precise(scenario: str, ideal: int, tables: int, seed: int) -> str:
    """The coverage with --precision, and its repeats over the `ideal` for a known spread."""
    rng = np.random.default_rng([seed, SCENARIOS.index(scenario), ideal])
    goal = 1.96 * np.std(np.log(draw(scenario, 10**5, rng)) @ SLOPE) / ideal**0.5
    covered, counts = [], []
    for _ in range(tables):
        errors = draw(scenario, FIRST_REPEATS, rng)
        while True:
            data = ratecli.fit(SIZES, errors)._fit.data
            low, high = Fit(data, Options(first_repeats=FIRST_REPEATS)).interval
            if high - low <= 2 * goal:
                break
            more = repeats_for(goal, (high - low) / 2, len(errors)) - len(errors)
            errors = np.vstack([errors, draw(scenario, more, rng)])
        covered.append(low <= truth(scenario) <= high)
        counts.append(len(errors))
    return f"{100 * np.mean(covered):.1f} ({np.mean(counts) / ideal:.2f})"


def report_precision(tables: int, seed: int) -> None:
    print(f"\n| Ideal repeats | {' | '.join(SCENARIOS)} |\n|{'---:|' * (1 + len(SCENARIOS))}")
    with ProcessPoolExecutor() as pool:
        for ideal in 20, 40:
            cells = pool.map(partial(precise, ideal=ideal, tables=tables, seed=seed), SCENARIOS)
            print(f"| {ideal} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    reports = {name: partial(report, methods) for name, methods in GROUPS.items()}
    reports |= {"logs": report_logs, "floors": report_floors, "precision": report_precision}
    names = list(reports)
    parser.add_argument("groups", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("Coverage in percent, and in brackets the alarms about the shape.")
    for group in arguments.groups:
        reports[group](arguments.tables, arguments.seed)
