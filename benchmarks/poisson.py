"""Solvers of Poisson's equation side by side, on one core. It needs the extra `benchmark`.

python benchmarks/poisson.py

A network's time includes its tuning, and that of finite elements their assembly. Both include
evaluating f, and neither includes starting Python.
"""

import math
import os
import time
from typing import Any

import numpy as np
import skfem
from skfem.models.poisson import laplace

import ratecli
from ratecli.targets.base import Recipe, Target
from ratecli.targets.catalog import Data

SEED = 3001
FIRST_REPEAT = 100_000 * SEED
WIDTH = 24
SOLUTIONS = [
    {"target": "sobolev", "dim": 1, "smoothness": 3},
    {"target": "sobolev", "dim": 2, "smoothness": 4},
    {"target": "exp(sin(pi*x1)+x2^2)", "dim": 2},
]
SOLVERS = {"default": {}, "Adam, 5,000 steps": {"solver": "adam", "steps": 5000, "points": 3}}
ELEMENTS = {
    1: [skfem.ElementLineP1(), skfem.ElementLineP2(), skfem.ElementLinePp(3)],
    2: [skfem.ElementTriP1(), skfem.ElementTriP2(), skfem.ElementTriP3()],
}


def network(**settings: Any) -> tuple[int, dict[str, float], float]:
    started = time.perf_counter()
    found = ratecli.train(problem="poisson", no_check=True, seed=SEED, device="cpu", **settings)
    count = sum(parameter.numel() for parameter in found.model.parameters())
    return count, found.errors, time.perf_counter() - started


def finite_elements(u: Target, degree: int, unknowns: int) -> tuple[int, float, float]:
    """On an even mesh with about so many unknowns."""

    def at(function: Any, x: np.ndarray) -> np.ndarray:
        return function(np.asarray(x).reshape(u.dim, -1).T).reshape(x.shape[1:])

    started = time.perf_counter()
    edges = np.linspace(0, 1, round((unknowns ** (1 / u.dim) - 1) / degree) + 1)
    mesh = skfem.MeshLine(edges) if u.dim == 1 else skfem.MeshTri.init_tensor(edges, edges)
    basis = skfem.Basis(mesh, ELEMENTS[u.dim][degree - 1], intorder=30 if u.dim == 1 else 8)
    source = -at(u.laplacian, basis.global_coordinates())
    load = skfem.LinearForm(lambda v, _: source * v).assemble(basis)
    known, outside = basis.zeros(), basis.get_dofs().all()
    known[outside] = at(u, basis.doflocs[:, outside])
    solved = skfem.solve(*skfem.condense(laplace.assemble(basis), load, x=known, D=outside))
    seconds = time.perf_counter() - started
    squares = (basis.interpolate(solved) - at(u, basis.global_coordinates())) ** 2
    return basis.N, math.sqrt(np.sum(squares * basis.dx)), seconds


def show(name: str, count: int, error: float, seconds: float) -> None:
    print(f"| {name} | {count:,} | {error:.1e} | {seconds:.2g} |", flush=True)


if __name__ == "__main__":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    network(width=2)  # which loads torch
    for solution in SOLUTIONS:
        print(f"\n{solution}\n\n| Solver | Unknowns | L2 error | Seconds |\n" + "|---" * 4)
        for name, settings in SOLVERS.items():
            shape = {"activation": "tanh", "depth": 3, "width": WIDTH}
            count, errors, seconds = network(**solution, **shape, **settings)
            show(f"tanh, {name}", count, errors["l2"], seconds)
        recipe = Recipe(solution["dim"], solution.get("smoothness"))
        u = Data(solution["target"], recipe, "uniform").draw_target(FIRST_REPEAT)
        for degree, times in (1, 1), (2, 1), (3, 1), (3, 64 if u.dim > 1 else 4):
            show(f"Elements of degree {degree}", *finite_elements(u, degree, times * count))

    print("\nThe published problems\n")
    for width in 16, 64, 256:  # our L2 norm is a mean, and theirs an integral over length 2
        count, errors, seconds = network(target="cos(pi*(2*x1-1))", activation="relu2", width=width)
        show(f"relu2, {width} neurons", count, 2**0.5 * errors["l2"], seconds)
    count, errors, seconds = network(**SOLUTIONS[2], activation="tanh", depth=3, width=37)
    show(f"tanh, largest error {errors['linf']:.1e}", count, errors["l2"], seconds)
