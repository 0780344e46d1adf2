"""How often a wrong exponent against n is trusted, and a right one is in doubt.

python benchmarks/misses.py [SEED]

Each case is judged against a cubic smoothing spline on the same draws, tuned on the same points.
The width and the steps are left at their defaults, so a run may mend itself.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.interpolate import make_smoothing_spline
from scipy.optimize import minimize_scalar

import ratecli
from ratecli.arrays import stream
from ratecli.problems.samples import TargetSample
from ratecli.subjects.defaults import resolve
from ratecli.targets.base import Recipe, Target
from ratecli.targets.catalog import make_target
from ratecli.usercode import Carried

TARGETS = ("sobolev", 1), ("sobolev", 2), ("sobolev", 3), ("cusp", 1.5), ("lacunary", 1.5)
NOISES = 0, 0.01, 0.3
ACTIVATIONS = "relu", "tanh", "gelu"
UNITS = (1, 0), (1e-4, 0), (30, 0), (1, 100)  # a factor and an offset
SWEEP = {"samples": "64..512", "repeats": 4, "seed": int(sys.argv[1]) if sys.argv[1:] else 0}


@cache
def drawn(family: str, s: float) -> Target:
    return make_target(family, Recipe(1, s), stream(SWEEP["seed"], "benchmark"))


def in_units(family: str, s: float, factor: float, offset: float, x: np.ndarray) -> np.ndarray:
    return factor * drawn(family, s)(x) + offset


def spline_error(sample: TargetSample) -> float:
    x, y = sample.drawn
    order = np.argsort(x[:, 0])

    def error(log_penalty: float, purpose: str) -> float:
        spline = make_smoothing_spline(x[order, 0], y[order], lam=10.0**log_penalty)
        points = sample.probe(purpose)
        return points.weights @ (spline(points.x[:, 0]) - points.values) ** 2

    bounds = (-9, 1) if sample.is_noisy else (-18, -5)
    best = minimize_scalar(error, bounds=bounds, args=("validation",), options={"xatol": 0.15})
    return error(best.x, "test")


@cache
def spline_exponent(family: str, s: float, noise: float) -> float:
    target = Carried(f"<{family} {s}>", drawn(family, s))
    (e,) = resolve([SWEEP | {"target": target, "noise": noise}])
    errors = [[spline_error(e.split(seed, n)) for n in e.job_sizes] for seed in e.seeds]
    return ratecli.fit(e.job_sizes, errors).alpha


def judge(k: int, case: tuple[tuple[str, float], float, str]) -> tuple[bool, bool, bool]:
    """Whether the exponent is wrong, whether it is right, and whether ratecli trusts it."""
    (family, s), noise, activation = case
    factor, offset = UNITS[k % 4]
    if activation == "relu" and s > 2:  # where theory does not allow it the spline's rate
        activation = "silu"
    settings = SWEEP | {"noise": noise * factor, "activation": activation}
    target = partial(in_units, family, s, factor, offset)
    (rate,) = ratecli.measure(target=target, jobs=1, quiet=True, **settings).fits
    truth = spline_exponent(family, s, noise)
    slack = truth / 5 if truth > 1 else 0.15
    wrong, right = rate.ci[1] < truth - slack, rate.alpha > truth - slack / 3
    print(
        f"{family:8} s={s:<3} noise={noise:<4} {activation} x{factor:<6g}+{offset:<3}",
        *(f"{one['setting']}->{one['to']}" for one in rate.mended),
        f"{rate.alpha:5.2f} up to {rate.ci[1]:5.2f}, spline {truth:4.2f}:",
        "wrong" if wrong else "right" if right else "unclear",
        *rate.warnings,
        flush=True,
    )
    return wrong, right, rate.trusted


if __name__ == "__main__":
    cases = list(product(TARGETS, NOISES, ACTIVATIONS))
    with ProcessPoolExecutor() as pool:
        wrong, right, trusted = np.transpose(list(pool.map(judge, range(len(cases)), cases)))
    print(f"Of {len(cases)} exponents, {sum(wrong)} are wrong and {sum(right)} right.")
    print(f"Wrong, but trusted: {sum(wrong & trusted)}.")
    print(f"Right, but in doubt: {sum(right & ~trusted)}.")
