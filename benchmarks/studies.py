"""Rerun the studies of docs/paper.md: redraw its figures, and print its numbers as Markdown.

python benchmarks/studies.py [STUDY...] [--out FOLDER]
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import matplotlib
import yaml
from matplotlib.figure import Figure
from results import interval, ratecli_json, remarks

import ratecli

ROOT = Path(__file__).parents[1]
FIGURES = ROOT / "docs" / "figures"


def measure(study: str, runs: Path) -> None:
    started, run, file = time.perf_counter(), runs / study, ROOT / "examples" / f"{study}.yaml"
    result = ratecli_json("run", file, "--out", run, "--plot", FIGURES / f"{study}.png")
    print(f"\n`{study}` ({time.perf_counter() - started:.0f} s)\n")
    print(
        "| Curve | Exponent | In parameters | Theory | Errors | Check | Warnings |\n" + "|---" * 7
    )
    digits = 3 if study == "theorem" else 2
    for fit in result["fits"]:
        check, theory = fit["optimizer_check"], fit["theory"]
        cells = [
            fit["label"],
            interval(fit["alpha"], fit["ci"], digits),
            f"{alpha:.2f}" if (alpha := fit.get("alpha_parameters")) else "",
            f"{theory['alpha']:.2f}" if theory else "",
            " ".join(f"{error:.1e}" for error in fit["errors"]),
            f"{check['shift']:+.2f}" if check else "",
            ", ".join(remarks(fit)),
        ]
        print("|", " | ".join(cells), "|")
    for pair in result["comparisons"]:
        difference = interval(pair["difference"], pair["ci"], digits)
        print(f"| {pair['b']} - {pair['a']} | {difference} | | | | | {pair['verdict']} |")
    if study == "tradeoff":
        against_bound(result)
    sys.stdout.flush()


def against_bound(result: dict[str, Any]) -> None:
    """At the largest width, the exponent in the bound, over those that limit the error."""
    bounds = {
        fit["label"]: fit["settings"]["bound"]
        for fit in result["fits"]
        if any(warning["code"] == "bound-active" for warning in fit["warnings"])
    }
    width = max(row["size"] for row in result["measurements"])
    rows = [
        (bounds[row["label"]], row["error"], row["seed"])
        for row in result["measurements"]
        if row["label"] in bounds and row["size"] == width
    ]
    rate = ratecli.fit(*zip(*rows, strict=True))
    print(f"\n{list(bounds)} at W = {width}, in B: {interval(rate.alpha, rate.ci)}", *rate.warnings)


def summarise(runs: Path) -> None:
    """The README's figure, from three of the studies."""

    def stored(study: str, **selection: str) -> ratecli.Report:
        settings = yaml.safe_load((ROOT / "examples" / f"{study}.yaml").read_text("utf-8"))
        return ratecli.measure(**settings, **selection, out=runs / study)

    with matplotlib.rc_context({"font.size": 9, "axes.titlesize": "medium"}):
        figure = Figure(figsize=(9.6, 3.4), dpi=170, layout="constrained")
        approximation, depth, learning = figure.subplots(1, 3)
        stored("deep").plot(approximation)
        approximation.set(title="Approximation at depth 3", ylim=(1, 11), yticks=[2, 4, 6, 8])
        stored("depth").plot(depth)
        depth.set(title="ReLU's ceiling rises with depth (s = 3)", ylim=(1, 6.5))
        stored("theorem", case="s1,s2,s3,s4").plot(learning)
        learning.set(title="Learning at depth 2")
        learning.plot([2, 4.2], [0.8, 0.8], ":", color="0.25", lw=0.9)
        learning.text(4.2, 0.796, "expected for relu", ha="right", va="top", size="small")
        learning.get_legend().set_loc("lower right")
        figure.savefig(FIGURES / "summary.png")


if __name__ == "__main__":
    studies = sorted(path.stem for path in ROOT.glob("examples/*.yaml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=studies, help=", ".join(studies))
    parser.add_argument("--out", type=Path, default=ROOT / "runs", help="where the runs resume")
    arguments = parser.parse_args()
    for name in arguments.studies:
        measure(name, arguments.out)
    if {"deep", "depth", "theorem"} <= set(arguments.studies):
        summarise(arguments.out)
