"""Is the plateau of dense networks in the KAN paper the network's, or the optimizer's?

python benchmarks/plateau.py

Its four targets (Liu et al., arXiv 2404.19756, section 3.1) are moved from [-1,1] to [0,1]. The
same tanh networks of depth 3 get 1,800 steps of L-BFGS from torch's start, and our own
Levenberg-Marquardt from the structured and from the usual start.
"""

from pathlib import Path

import numpy as np
from results import ratecli_json
from scipy.special import j0

FLAGS = "--depth 3 --widths 6,12,24 --norm none --repeats 2 --no-check --seed 3001"
SOLVERS = "lbfgs --init torch --steps 1800", "lm --polish", "lm --init descent"
TARGETS = {
    "J0(20x)": f"{Path(__file__)}:bessel",
    "exp(sin πx + y²)": "exp(sin(pi*(2*x1-1))+(2*x2-1)^2)",
    "xy": "(2*x1-1)*(2*x2-1)",
    "four inputs": "exp((sin(pi*((2*x1-1)^2+(2*x2-1)^2))+sin(pi*((2*x3-1)^2+(2*x4-1)^2)))/2)",
}


def bessel(x: np.ndarray) -> np.ndarray:
    return j0(20 * (2 * x[:, 0] - 1))


if __name__ == "__main__":
    for name, target in TARGETS.items():
        for solver in SOLVERS:
            flags = f"--target {target} --activation tanh {FLAGS} --solver {solver}"
            result = ratecli_json("approx", *flags.split())
            (fit,) = result["fits"]
            errors = ", ".join(f"{error:.1e}" for error in fit["errors"])
            print(f"| {name} | {solver} | {errors} | {fit['alpha_parameters']:.2f} |", flush=True)
