"""Rerun the constructions in docs/paper.md, and print them as Markdown.

python benchmarks/constructions.py [ACTIVATION...]
"""

import sys

from results import ratecli_json

SINES = {
    1: "sin(2*pi*x1+0.3)",
    2: "sin(pi*x1+0.3)*cos(pi*x2-0.2)",
}
CASES = [  # target, dimension, smoothness, metric and cells
    *(
        (SINES[1], 1, s, metric, "4,6,8,12,16" if s < 4 else "4,6,8,12")
        for metric in ("l2", "linf")
        for s in (1, 2, 3, 4)
    ),
    (SINES[2], 2, 2, "l2", "2,3,4,6,8"),
    (SINES[2], 2, 2, "linf", "2,3,4,5"),
]


def measure(activation: str, target: str, dim: int, s: float, metric: str, cells: str) -> str:
    flags = f"--activation {activation} --target {target} --dim {dim} --smoothness {s}"
    flags += f" --metric {metric} --cells {cells}"
    (fit,) = ratecli_json("construct", *flags.split())["fits"]
    return f"{fit['alpha_cells']:.2f}, {fit['alpha']:.2f}, {fit['errors'][-1]:.1e}"


if __name__ == "__main__":
    activations = sys.argv[1:] or ["tanh", "gelu"]
    print(f"| d | s | Metric | K | Theory | {' | '.join(activations)} |")
    print("|---" * (5 + len(activations)) + "|")
    for case in CASES:
        _, dim, s, metric, cells = case
        setting = (
            f"{dim} | {s} | {metric} | {cells.replace(',', ', ')} | {2 * s:g}, {2 * s / dim:.3g}"
        )
        results = (measure(activation, *case) for activation in activations)
        print(f"| {setting} | {' | '.join(results)} |", flush=True)
