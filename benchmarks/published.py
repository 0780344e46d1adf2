"""Our networks beside published ones, with no more parameters than those have.

python benchmarks/published.py

The targets are moved from [-1,1] to [0,1], which the first layer absorbs. An error is the geometric
mean of three starts.
"""

import math
from itertools import count, takewhile

from results import ratecli_json

FLAGS = "--norm none --steps 128 --repeats 3 --no-check --seed 3001"
# Test RMSE by parameters, from pykan's first example.
KAN = {15: 6.6e-3, 30: 4.2e-4, 60: 4.5e-5, 150: 1.0e-5, 300: 8.2e-6}
# L2 error on (-1,1) by neurons, from Siegel et al., Journal of Computational Physics 484, 112084.
GREEDY = {16: 7.9e-4, 64: 8.5e-6, 256: 1.2e-7, 1024: 1.8e-9}
MOST_NEURONS = 256  # a step of Levenberg-Marquardt grows as their cube


def widest(budget: int, dim: int, depth: int) -> int:
    def parameters(width: int) -> int:
        return width * (dim + 2) + (depth - 2) * width * (width + 1) + 1

    return max(takewhile(lambda width: parameters(width) <= budget, count(1)))


def row(target: str, activation: str, depth: int, widths: list[int], scale: float = 1) -> None:
    flags = f"--target {target} --activation {activation} --depth {depth} {FLAGS} --widths"
    result = ratecli_json("approx", *flags.split(), ",".join(map(str, widths)))
    parameters = {row["size"]: row["parameters"] for row in result["measurements"]}
    (fit,) = result["fits"]
    cells = (
        f"{scale * e:.1e} ({parameters[w]})" for w, e in zip(widths, fit["errors"], strict=True)
    )
    codes = ", ".join(warning["code"] for warning in fit["warnings"])
    print(f"| {activation}, depth {depth} | {' | '.join(cells)} | {codes}", flush=True)


if __name__ == "__main__":
    print("| pykan |", " | ".join(f"{error:.1e} ({n})" for n, error in KAN.items()), "|")
    for activation, depth in ("tanh", 2), ("tanh", 3), ("relu", 3):
        widths = [widest(budget, 2, depth) for budget in KAN]
        row("exp(sin(pi*(2*x1-1))+(2*x2-1)^2)", activation, depth, widths)
    print("\n| greedy |", " | ".join(f"{error:.1e} ({3 * n})" for n, error in GREEDY.items()), "|")
    for activation in (
        "relu2",
        "tanh",
    ):  # our L2 norm is a mean, and theirs an integral over length 2
        widths = [n for n in GREEDY if n <= MOST_NEURONS]
        row("cos(pi*(2*x1-1))", activation, 2, widths, math.sqrt(2))
