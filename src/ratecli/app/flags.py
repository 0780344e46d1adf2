"""Every flag, declared once. Values stay text here; the subjects read and check them."""

from collections import ChainMap
from collections.abc import MutableMapping
from typing import Any, NamedTuple

from ratecli.activations import ACTIVATIONS


class Flag(NamedTuple):
    metavar: str | None  # None for a switch
    help: str


HIDDEN = "Extensions"  # which choose from a registry, and are left out of --help

_GROUPS = {
    "Data": {
        "target": Flag(
            "TARGET",
            "fourier, sobolev, lacunary, cusp, compositional, quadratic, a formula in x1..xd, a "
            "saved target, or file.py:function. Default: fourier, or sobolev against width.",
        ),
        "dim": Flag(
            "D",
            "Input dimension. Default: 5 for fourier and compositional against samples, else 1. "
            "For a table of unknowns or cells: give the order in h = size^(-1/D).",
        ),
        "smoothness": Flag(
            "S",
            "The target's number of derivatives, s. Default: 4 for sobolev, 2 for compositional, "
            "1.5 for lacunary and cusp. fourier has infinitely many.",
        ),
        "frequency_scale": Flag("F", "Multiply the frequencies of fourier by this. Default: 1."),
        "intrinsic_dim": Flag("K", "The directions in which compositional varies. Default: 1."),
        "noise": Flag(
            "SD",
            "Standard deviation of the Gaussian noise. Default: 0.1. With 0, the defaults become "
            "--solver lm --norm none --width 16 --width-growth 1 --samples 32..512.",
        ),
        "inputs": Flag("LAW", "uniform (default) or beta(a,b), for training and for the error."),
    },
    "Your own data": {
        "data": Flag("FILE", "Learn from the rows of this table, in place of a target."),
        "response": Flag("COLUMN", "The column to learn from all the others."),
        "ignore": Flag("COLUMN,...", "Columns that are no inputs."),
        "held_out": Flag(
            "SHARE", "Of the rows, to measure the error on. Default: 0.2, or 0.4 from 10,000 rows."
        ),
    },
    "Program": {
        "sizes": Flag("N,...", "The sizes to fill in, as in 10,30,100 or 16..256, which doubles."),
        "step_sizes": Flag(
            "H,...", "Instead, steps with which the error shrinks, as in 0.1,0.05 or 1/8..1/128."
        ),
        "timeout": Flag("SECONDS", "End a run that takes longer, and count it as failed."),
    },
    "Network": {
        "model": Flag(
            "NAME",
            "network (default), spline, kernel, or file.py:function that returns a torch module "
            "or an object with fit and predict.",
        ),
        "activation": Flag(
            "NAME", f"{', '.join(ACTIVATIONS)}, or file.py:function. Default: gelu."
        ),
        "activation_smoothness": Flag("K", "Declare that of your own activation: inf if smooth."),
        "depth": Flag("L", "Number of affine maps; 2 (default) is one hidden layer."),
        "width": Flag("W", "Neurons in each hidden layer. Default: 64."),
        "norm": Flag(
            "NORM", "The norm in which all parameters are bounded: linf (default), l2, none."
        ),
        "bound": Flag("B", "The bound on that norm. Default: 1000."),
        "truncate": Flag("F", "Clamp the network's output between -F and F."),
    },
    "Sweep": {
        "against": Flag(
            "AXIS",
            "samples (default) for generalization, width for approximation, or width,samples "
            "for one law in both.",
        ),
        "samples": Flag(
            "N,...", "Sample sizes. Default: 128..2048, which doubles from 128 to 2048."
        ),
        "widths": Flag(
            "W,...",
            "Widths. Default: 8..128. Beyond depth 2, 8,12,16,24,32; or 4,6,8,12,16 with another "
            "solver or start, or a penalty. For a grid, 4..64.",
        ),
        "points": Flag(
            "P",
            "Fitting points per parameter, against width. "
            "Default: 3 in one dimension, 8 in more, 12 for linf.",
        ),
        "repeats": Flag(
            "R", "Independent draws of target, data and start. Default: 8, or 6 against width."
        ),
        "precision": Flag(
            "H",
            "From 10 repeats or more, add repeats until each interval is within ±H; in a "
            "comparison, that of each difference.",
        ),
        "max_repeats": Flag("R", "The most that --precision may run. Default: 200."),
        "seed": Flag("SEED", "Decides every random draw. Default: 0."),
        "width_growth": Flag("P", "Multiply the width by (n/128)^P."),
        "bound_growth": Flag("P", "Multiply the bound by (n/128)^P."),
    },
    "Construction": {
        "construct": Flag(None, "Build the explicit networks, and do not train."),
        "cells": Flag(
            "K,...", "K^2 cells on each axis; for relu, pieces per layer. Default: by size."
        ),
        "degree": Flag(
            "Q", "Of the polynomials. Default: ceil(s) - 1, or 1 if s is not finite or known."
        ),
    },
    "Training": {
        "solver": Flag("NAME", "adam, or lm (Levenberg-Marquardt), the default against width."),
        "init": Flag(
            "NAME", "The starting weights: spread (default) evenly over the inputs, or torch's."
        ),
        "steps": Flag("T", "Steps of the solver. Default: 1500 for adam, 32 for lm."),
        "lr": Flag("RATE,...", "Learning rates to tune over. Default: 0.01,0.04."),
        "weight_decay": Flag(
            "L2,...",
            "L2 coefficients to tune over. Default: 1.4e-4,3e-4,7e-4 times min(d,5); 0 against "
            "width; 1e-22,1e-18,1e-14,1e-10 for lm with --noise 0.",
        ),
        "decay_growth": Flag(
            "P", "Multiply those by (n/128)^P. Default: -1, or 0 if --weight-decay is given."
        ),
        "extend": Flag(
            "GRID,...",
            "The grids that tuning may go beyond: lr, weight-decay or none. Default: those that "
            "you do not give.",
        ),
        "select": Flag(
            "DATA",
            "What picks the winner: validation (default; noiseless points), holdout (a fifth of "
            "the samples) or test (optimistic).",
        ),
        "no_check": Flag(
            None, "Skip the checks that more optimization or width would change little."
        ),
    },
    "Error": {
        "metric": Flag("NAME", "mse, l2, linf or h1. Default: mse, or l2 against width."),
    },
    "Table": {
        "size_column": Flag(
            "NAME,...",
            "The size, with which the error falls, or two for the joint law. "
            "Default: found by name.",
        ),
        "step_column": Flag("NAME,...", "Instead, a step such as h or dt, with which it shrinks."),
        "error_column": Flag("NAME,...", "The error; in a wide table, one column for each curve."),
        "seed_column": Flag(
            "NAME,...", "Which rows share a seed. Default: seed or run, if present."
        ),
        "repeat_columns": Flag("NAME,...", "Columns that repeat one curve. A * matches any text."),
        "by": Flag("NAME,...", "Make a curve of each group of rows."),
        "best_of": Flag(
            "NAME,...", "Columns that were tuned: at each size, keep their best setting."
        ),
        "deterministic": Flag(None, "Nothing is random: judge the last local order instead."),
        "drop_invalid": Flag(
            None, "Leave out, and say so, rows with a cell that is missing or invalid."
        ),
    },
    "Fit": {
        "level": Flag("LEVEL", "Confidence level of the intervals. Default: 0.95."),
        "range": Flag("LO:HI", "Fit only these sizes, inclusive. Either end may be empty."),
        "floor": Flag(
            None,
            "Fit floor + C size^-alpha; for a rising score, floor - C size^-alpha. Default: only "
            "where falling errors show a floor, which then passes no gate.",
        ),
        "no_floor": Flag(None, "Fit the plain power law, whatever the errors show."),
        "limit": Flag(
            "L",
            "The value that a table's column, a command's result or the error on --data "
            "approaches. The error is then the distance from it.",
        ),
        "average": Flag("NAME", "Average the repeats' log errors (log, default) or errors (mean)."),
        "predict": Flag("SIZE,...", "Forecast the error at these sizes; for the joint law, A:B."),
        "reach": Flag("ERROR", "Forecast the size at which the error falls to this."),
    },
    "Comparison": {
        "details": Flag(None, "Also show each arm's errors, shape, theory and checks."),
        "versus": Flag(
            "ARM", "Compare each arm with this one only. A gate bounds those differences."
        ),
        "max_ratio": Flag(
            "R",
            "A gate on the level: at each shared size, an arm's error may be at most R times the "
            "first's. With --min alone, an error that is clearly over twice the first's fails.",
        ),
    },
    "Gate": {
        "min": Flag("A", "Exit 0 if the interval is above A, 1 if below, and 3 if in doubt."),
        "max": Flag(
            "A",
            "Likewise for an upper bound. compare bounds each curve's exponent minus that of "
            "the first curve, or of --versus.",
        ),
        "strict": Flag(None, "Let no warning pass: exit 3 instead of 0."),
        "allow": Flag(
            "CODE,...",
            "The warnings that --strict lets pass, even if they put an exponent in doubt.",
        ),
    },
    "Machine": {
        "device": Flag("NAME", "auto (default), cpu, cuda, cuda:N or mps."),
        "dtype": Flag("NAME", "float32, or float64, the default against width and for lm."),
        "engine": Flag("NAME", "auto (default), torch, or fused (compiled Adam on the CPU)."),
        "jobs": Flag("J", "Cores to use, which changes no number. Default: all, or 1 with a GPU."),
        "scheduler": Flag("ADDRESS", "Send the jobs to a running Dask scheduler."),
        "shard": Flag("I/N", "Do only part I of N, from 0, into a shared --out, and fit nothing."),
    },
    "Runs": {
        "config": Flag("FILE", "Read flags from this YAML file. Those given here win."),
        "case": Flag("NAME", "Run only this case of a study."),
        "out": Flag("RUN", "Store each job in this folder, from which the command resumes."),
        "dry_run": Flag(None, "Print the settings, the jobs, and the time and memory they need."),
    },
    HIDDEN: {
        "kind": Flag("NAME", "A subject in subjects/registry.py."),
        "command": Flag("TEXT", "What sweep takes as its argument."),
        "law": Flag("NAME", "A law in stats/law.py."),
    },
    "Names": {
        "labels": Flag("NAME,...", "New names for the curves, in order or as OLD=NEW."),
        "size_label": Flag("TEXT,...", "A name for the size, or for each of the two."),
        "error_label": Flag("TEXT", "A name for the error."),
        "title": Flag("TEXT", "The figure's title, or none. Default: the target and the network."),
    },
    "Output": {
        "format": Flag("NAME", "table (default), json, csv, markdown or latex."),
        "json": Flag(None, "Short for --format json."),
        "plot": Flag("FILE", "Draw a figure: .png, .pdf or .svg."),
        "save": Flag("FILE", "Save it to this file."),
        "quiet": Flag(None, "Show no progress and no notes."),
        "traceback": Flag(None, "Show Python's traceback with an error."),
    },
}
ALL = {name: (group, flag) for group, flags in _GROUPS.items() for name, flag in flags.items()}

READING, FIT, GATE, NAMES = (tuple(_GROUPS[group]) for group in ("Table", "Fit", "Gate", "Names"))
COMPARISON = tuple(_GROUPS["Comparison"])
TABLE = tuple(name for name in READING if name != "drop_invalid")  # which --data takes too
DATA = *_GROUPS["Your own data"], "drop_invalid"
PROGRAM = *_GROUPS["Program"], "command"
PRECISION = "precision", "max_repeats"
FIT += ("law",)
CONSTRUCTION = *_GROUPS["Construction"], "kind"
RUNNING = "jobs", "scheduler", "shard", "out", "dry_run"
_NO_SETTINGS = "Table", "Fit", "Comparison", "Gate", "Names", "Output", HIDDEN
VARIABLE = tuple(
    name
    for name, (group, _) in ALL.items()
    if (group not in _NO_SETTINGS or name == "command")
    and name not in (*RUNNING, *PRECISION, "config", "case", "construct", "no_check")
)
IN_A_CASE = *VARIABLE, "construct", "kind", "average"
SAMPLES_ONLY = "noise", "select", "width_growth", "bound_growth", "decay_growth"

Flags = ChainMap[str, Any]  # those that the user typed, then those of a config file


def all_but(*names: str) -> list[str]:
    """Nor those that only a comparison or a program takes."""
    return [name for name in ALL if name not in (*names, *COMPARISON, *PROGRAM)]


def forget(configured: MutableMapping[str, Any], name: str) -> None:
    """Take a setting out of a config file's values, and out of its cases."""
    for settings in configured, *configured.get("vary", {}).get("case", {}).values():
        settings.pop(name, None)


def override(flags: Flags, name: str) -> None:
    """Forget all that the config file says of a setting, as the command line has decided it."""
    forget(flags.maps[1], name)
    flags.maps[1].get("vary", {}).pop(name, None)


STUDY_KEYS = [*all_but("config", "save", *TABLE), *PROGRAM, "error_column"]
