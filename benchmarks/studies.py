"""Rerun the studies of docs/paper.md: redraw its figures, and print its numbers as Markdown.

python benchmarks/studies.py [STUDY...] [--out FOLDER]
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import torch
import yaml
from matplotlib.figure import Figure
from results import interval, ratecli_json, remarks

import ratecli
from ratecli.arrays import stream
from ratecli.nets import mirrored, starts
from ratecli.nets.task import Task
from ratecli.subjects.defaults import resolve

ROOT = Path(__file__).parents[1]
FIGURES = ROOT / "docs" / "figures"
STYLE = {"font.size": 9, "axes.titlesize": "medium", "legend.frameon": False}


def jacobian_ranks(width: int) -> list[int]:
    """Count the directions in which the usual and the mirrored start can move, to 1e-8."""
    (subject,) = resolve([{"against": "width", "depth": 3, "activation": "tanh", "device": "cpu"}])
    task = Task.of(subject.setup(0, width))
    thetas = starts.spread(task.architecture, task.loss, stream(0, "start")), mirrored.start(task)
    return [int(torch.linalg.matrix_rank(mirrored.jacobian(task, t), rtol=1e-8)) for t in thetas]


def by_start(result: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(9.6, 3.4), dpi=170, layout="constrained")
    usual, from_mirrored, rank = figure.subplots(1, 3)
    from_mirrored.sharey(usual)
    for fit in result["fits"]:
        axes = from_mirrored if fit["settings"]["init"] == "mirrored" else usual
        axes.loglog(
            fit["sizes"], fit["errors"], "o-", ms=3, label=f"{fit['alpha']:.2f} {fit['case']}"
        )
    widths = np.array(result["fits"][0]["sizes"])
    ranks = np.array([jacobian_ranks(width) for width in widths.tolist()])
    print("\nRanks from the usual and the mirrored start:", *ranks.T)
    rank.loglog(widths, widths**2 + 4 * widths + 1, ":", color="0.3", label="all the weights")
    rank.loglog(widths, ranks[:, 1], "ko-", ms=3, label="mirrored start")
    rank.loglog(widths, ranks[:, 0], "ks--", ms=3, label="usual start")
    usual.set(title="From the usual start", ylabel="L2 error")
    from_mirrored.set(title="From the mirrored start")
    rank.set(title="Directions in which a start can move", ylabel="rank of the Jacobian")
    for axes in figure.axes:
        axes.set_xticks(widths, map(str, widths))
        axes.set_xticks([], minor=True)
        axes.set_xlabel("width W")
        axes.legend(fontsize="x-small", loc="upper left" if axes is rank else "lower left")
    return figure


def in_parameters(result: dict[str, Any]) -> Figure:
    axes = Figure(figsize=(4.6, 3.4), dpi=170, layout="constrained").subplots()
    for fit in result["fits"]:
        k, widths = fit["settings"]["intrinsic_dim"], np.array(fit["sizes"])
        counts, squares = widths * (widths + k + 3) + 1, np.square(fit["errors"])
        label = f"k = {k}: {2 * fit['alpha_parameters']:.2f}, for 4/k = {4 / k:.2f}"
        (dots,) = axes.loglog(counts, squares, "o", ms=4, label=label)
        law = counts ** (-4 / k)
        axes.plot(counts, law * np.exp(np.log(squares / law).mean()), ":", color=dots.get_color())
    axes.set(xlabel="parameters N", ylabel="mean squared error", title="Dotted: the slope 4/k")
    axes.legend(fontsize="small", loc="lower left")
    return axes.figure


OWN_FIGURES = {"optimizers": by_start, "teacher": in_parameters}


def measure(study: str, runs: Path) -> None:
    started, run, file = time.perf_counter(), runs / study, ROOT / "examples" / f"{study}.yaml"
    result = ratecli_json("run", file, "--out", run, "--plot", FIGURES / f"{study}.png")
    if draw := OWN_FIGURES.get(study):
        with matplotlib.rc_context(STYLE):
            draw(result).savefig(FIGURES / f"{study}.png")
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

    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9.6, 3.4), dpi=170, layout="constrained")
        approximation, trained, learning = figure.subplots(1, 3)
        stored("deep").plot(approximation)
        approximation.set(title="Built at depth 3", ylim=(1, 11), yticks=[2, 4, 6, 8])
        stored("trained").plot(trained)
        trained.set(title="Trained at depth 3, from the mirrored start", ylim=(1, 8))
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
    if {"deep", "trained", "theorem"} <= set(arguments.studies):
        summarise(arguments.out)
