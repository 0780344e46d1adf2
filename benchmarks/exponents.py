"""Rerun the exponents in docs/paper.md that no study has, and print them as Markdown.

python benchmarks/exponents.py [GROUP...]
"""

import argparse
import shlex
import sys
import time

from results import interval, ratecli_json, remarks

SEED = 3001  # which had no part in choosing any default
WIDTH = "--against width"
DEEP = f"{WIDTH} --repeats 3 --no-check"
DESCENT = "--init descent --widths 8,12,16,24,32"
POISSON, NORMS = "--problem poisson --repeats 4", ("l2", "h1", "h2")
EACH_S = "--vary smoothness=1,2,3,4"
GROUPS = {
    "seeds": [f"compare relu tanh --seed {SEED + more}" for more in range(10)],
    "gap": ["compare relu tanh --width 256"],
    "descent": [
        f"compare {WIDTH} --model spline --widths 97,193,321,673,1153 {EACH_S}",  # as at depth 3
        f"compare tanh {DEEP} --depth 3 {DESCENT} {EACH_S}",
        f"compare relu {DEEP} --depth 3 {DESCENT} {EACH_S}",
    ],
    "relu": [
        f"compare relu {DEEP} --widths 48,64,96 --vary depth=3,4,5",
    ],
    "dimensions": [
        f"compare relu tanh {WIDTH} --depth 3 --dim 2 --smoothness 2",
        f"compare relu tanh {WIDTH} --depth 3 --dim 2 --smoothness 4",
        f"fit {WIDTH} --depth 3 --activation tanh --dim 3 --smoothness 3",
    ],
    "deep": [
        f"compare sigmoid silu softplus {DEEP} --depth 3 --smoothness 2",
        f"compare sin gaussian mish elu {DEEP} --depth 3 --smoothness 3",
        f"fit {DEEP} --depth 3 --activation tanh --target lacunary",
        f"compare tanh {DEEP} --depth 3 --smoothness 3 --vary bound=10,100",
        f"fit {DEEP} --depth 3 --activation tanh --smoothness 3 --norm l2",
        f"fit {DEEP} --depth 7 --activation tanh --smoothness 2 --metric linf",
    ],
    "shallow-solvers": [f"compare tanh gelu relu2 {POISSON} --metric {metric}" for metric in NORMS],
    "plane-solvers": [
        f"fit {POISSON} --activation tanh --depth 3 --dim 2 --metric {metric}" for metric in NORMS
    ],
    "limited": ["fit --activation tanh --init torch --steps 500"],
}


def measure(command: str) -> None:
    started = time.perf_counter()
    command += "" if "--seed" in command else f" --seed {SEED}"
    result = ratecli_json(*shlex.split(command))
    print(f"\n`ratecli {command}` ({time.perf_counter() - started:.0f} s)\n")
    print("| Curve | Exponent | In parameters | Last error | Check | Warnings |\n" + "|---" * 6)
    for fit in result["fits"]:
        codes = ", ".join(remarks(fit))
        in_parameters = f"{alpha:.2f}" if (alpha := fit.get("alpha_parameters")) else ""
        cells = interval(fit["alpha"], fit["ci"]), in_parameters, f"{fit['errors'][-1]:.2e}"
        shift = f"{check['shift']:+.3f}" if (check := fit["optimizer_check"]) else ""
        print("|", " | ".join([fit["label"], *cells, shift, codes]), "|")
    for pair in result["comparisons"]:
        difference = interval(pair["difference"], pair["ci"])
        print(f"| {pair['b']} - {pair['a']} | {difference} | | | | {pair['verdict']} |")
    sys.stdout.flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    for group in parser.parse_args().groups:
        for line in GROUPS[group]:
            measure(line)
