"""Simulate how often the joint law's 95% intervals cover, and print it as Markdown.

python benchmarks/joint.py [--tables 1000] [--seed 0]

The law is 1.8 + 480 a^-0.35 + 2100 b^-0.37, near Chinchilla's, and each size spans a factor of 100.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from ratecli.stats.joint import JointFit
from ratecli.stats.options import Options
from ratecli.stats.table import Axis, Second, Table

TRUTH = 0.35, 0.37, 0.37 / 0.72  # the two exponents, and the allocation


class Design(NamedTuple):
    points: int  # a square, for a grid
    noise: float  # in the log error; with several seeds, as much again for each seed
    scattered: bool = False  # and then correlated
    seeds: int = 1
    outliers: float = 0  # the share of runs that are 5 to 20 deviations too high
    floor: bool = True


DESIGNS = {
    "4 by 4 grid": Design(16, 0.01),
    "5 by 5 grid": Design(25, 0.005),
    "5 by 5 grid, no floor": Design(25, 0.05, floor=False),
    "5 by 5 grid, 3 seeds": Design(25, 0.01, seeds=3),
    "8 by 8 grid, 5% outliers": Design(64, 0.01, outliers=0.05),
    "40 scattered": Design(40, 0.005, scattered=True),
    "200 scattered, 5% outliers": Design(200, 0.01, scattered=True, outliers=0.05),
}


def covers(design: Design, rng: np.random.Generator) -> list[bool]:
    """Whether each interval does; then, without --floor, the first, and whether one is found."""
    places = np.array(list(product(np.linspace(0, 1, round(design.points**0.5)), repeat=2)))
    if design.scattered:
        places = rng.random((design.points, 2)) @ [[1, 0.3], [0, 0.7]]
    a, b = np.tile([5e7, 1e9] * 100**places, (design.seeds, 1)).T
    seed = np.repeat(np.arange(design.seeds), design.points)
    noise = rng.normal(size=len(a)) + rng.normal(size=design.seeds)[seed] * (design.seeds > 1)
    noise += (rng.random(len(a)) < design.outliers) * rng.uniform(5, 20, len(a))
    errors = (1.8 * design.floor + 480 * a**-0.35 + 2100 * b**-0.37) * np.exp(design.noise * noise)
    table = Table("", Axis("a"), "loss", a, errors, seed, second=Second(Axis("b"), b))
    fit = JointFit(table, Options(floor=design.floor))
    intervals = [one.interval(0.95) for one in (*(t.estimate for t in fit.terms), fit.allocation)]
    unasked = JointFit(table, Options()).with_floor_if_shown()
    intervals.append(unasked.terms[0].estimate.interval(0.95))
    truths = *TRUTH, TRUTH[0]
    covered = [bool(ci and ci[0] <= x <= ci[1]) for ci, x in zip(intervals, truths, strict=True)]
    return [*covered, unasked.floor_found]


def simulate(name: str, tables: int, seed: int) -> str:
    rng = np.random.default_rng([seed, list(DESIGNS).index(name)])
    shares = np.mean([covers(DESIGNS[name], rng) for _ in range(tables)], axis=0)
    return f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    print("| Design | First exponent | Second | Allocation | First, unasked | Floors found |")
    print("|---|" + "---:|" * 5)
    with ProcessPoolExecutor() as pool:
        for row in pool.map(partial(simulate, **vars(parser.parse_args())), DESIGNS):
            print(row, flush=True)
