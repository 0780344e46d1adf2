"""Every flag, declared once. Values stay text here; `experiment` reads and checks them."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

from ratecli.activations import ACTIVATIONS


class Flag(NamedTuple):
    metavar: str | None  # None for a switch
    help: str


_GROUPS = {
    "Data": {
        "target": Flag(
            "TARGET",
            "fourier, sobolev, lacunary, cusp, quadratic, a formula in x1..xd, a saved target, or "
            "file.py:function. Default: fourier, or sobolev against width.",
        ),
        "dim": Flag("D", "Input dimension. Default: 5 for fourier against samples, else 1."),
        "smoothness": Flag(
            "S", "The target's s. Default: 4 for sobolev, 1.5 for lacunary and cusp."
        ),
        "noise": Flag("SD", "Standard deviation of the Gaussian noise. Default: 0.1."),
        "inputs": Flag("LAW", "uniform (default) or beta(a,b), for training and for the error."),
    },
    "Network": {
        "activation": Flag(
            "NAME", f"{', '.join(ACTIVATIONS)}, or file.py:function. Default: gelu."
        ),
        "depth": Flag("L", "Number of affine maps; 2 (default) is one hidden layer."),
        "width": Flag("W", "Neurons in each hidden layer. Default: 64."),
        "norm": Flag(
            "NORM", "The norm in which all parameters are bounded: linf (default), l2, none."
        ),
        "bound": Flag("B", "The bound on that norm. Default: 1000."),
        "truncate": Flag("F", "Clamp the network's output between -F and F."),
    },
    "Sweep": {
        "against": Flag("AXIS", "samples (default) for generalization, width for approximation."),
        "samples": Flag(
            "N,...", "Sample sizes. Default: 128..2048, which doubles from 128 to 2048."
        ),
        "widths": Flag("W,...", "Widths. Default: 8..128, or 4,6,8,12,16 beyond depth 2."),
        "points": Flag(
            "P",
            "Fitting points per parameter, against width. "
            "Default: 3 in one dimension, 8 in more, 12 for linf.",
        ),
        "repeats": Flag(
            "R", "Independent draws of target, data and start. Default: 8, or 6 against width."
        ),
        "seed": Flag("SEED", "Decides every random draw. Default: 0."),
        "width_growth": Flag("P", "Multiply the width by (n/128)^P."),
        "bound_growth": Flag("P", "Multiply the bound by (n/128)^P."),
    },
    "Construction": {
        "cells": Flag(
            "K,...", "K^2 cells on each axis; for relu, pieces per layer. Default: by size."
        ),
        "degree": Flag(
            "Q", "Of the polynomials. Default: ceil(s) - 1, or 1 if s is not finite or known."
        ),
    },
    "Training": {
        "solver": Flag("NAME", "adam, or lm (Levenberg-Marquardt), the default against width."),
        "init": Flag("NAME", "spread (default), or torch for PyTorch's own on raw inputs."),
        "steps": Flag("T", "Steps of the solver. Default: 1500 for adam, 32 for lm."),
        "lr": Flag("RATE,...", "Learning rates to tune over. Default: 0.01,0.04."),
        "weight_decay": Flag(
            "L2,...",
            "L2 coefficients to tune over. Default: 1e-4,3e-4,1e-3,3e-3 times min(d,5); 0 against "
            "width.",
        ),
        "decay_growth": Flag(
            "P", "Multiply those by (n/128)^P. Default: -1, or 0 if --weight-decay is given."
        ),
        "select": Flag(
            "DATA",
            "What picks the winner: validation (default; noiseless points), holdout (a fifth of "
            "the samples) or test (optimistic).",
        ),
        "no_check": Flag(None, "Skip the check that more optimization would change little."),
    },
    "Error": {
        "metric": Flag("NAME", "mse, l2, linf or h1. Default: mse, or l2 against width."),
    },
    "Table": {
        "size_column": Flag(
            "NAME", "The size, with which the error falls. Default: found by name."
        ),
        "step_column": Flag("NAME", "Instead, a step such as h or dt, with which it shrinks."),
        "error_column": Flag("NAME,...", "The error; in a wide table, one column for each curve."),
        "seed_column": Flag("NAME", "Which rows share a seed. Default: seed or run, if present."),
        "by": Flag("NAME,...", "Make a curve of each group of rows."),
        "deterministic": Flag(None, "Nothing is random: judge the last local order instead."),
        "drop_invalid": Flag(None, "Leave out, with a warning, what is not a positive number."),
    },
    "Fit": {
        "level": Flag("LEVEL", "Confidence level of the intervals. Default: 0.95."),
        "range": Flag("LO:HI", "Fit only these sizes, inclusive. Either end may be empty."),
        "floor": Flag(None, "Fit C size^-alpha + floor."),
        "average": Flag("NAME", "Average the repeats' log errors (log, default) or errors (mean)."),
    },
    "Gate": {
        "min": Flag("A", "Exit 0 if the interval is above A, 1 if below, and 3 if in doubt."),
        "max": Flag("A", "Likewise for an upper bound. compare bounds the differences."),
        "strict": Flag(None, "Exit 3 on any warning."),
        "allow": Flag("CODE,...", "The warnings that --strict lets pass."),
    },
    "Machine": {
        "device": Flag("NAME", "auto (default), cpu, cuda, cuda:N or mps."),
        "dtype": Flag("NAME", "float32, or float64, the default against width and for lm."),
        "engine": Flag("NAME", "auto (default), torch, or fused (Adam at depth 2 on the CPU)."),
        "jobs": Flag("J", "Cores to use, which changes no number. Default: all, or 1 with a GPU."),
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

TABLE, FIT, GATE = (tuple(_GROUPS[group]) for group in ("Table", "Fit", "Gate"))
SAMPLES_ONLY = "noise", "select", "width_growth", "bound_growth", "decay_growth"

Flags = dict[str, Any]  # those that the user gave
Output = Iterator[str | int]  # text to print, and at the end perhaps an exit status
Command = Callable[..., Output]


class GroupedHelp(TyperCommand):
    """Plain help under the flags' headings. rich's panels would double the time that it takes."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            default = "Arguments" if parameter.param_type_name == "argument" else "Output"
            group = getattr(parameter, "rich_help_panel", None) or default
            if record := parameter.get_help_record(ctx):
                groups.setdefault(group, []).append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records)


def all_but(*names: str) -> list[str]:
    """The flags of a command that trains, less these."""
    return [name for name in ALL if name not in (*names, *_GROUPS["Construction"])]


def takes(names: Iterable[str], **rewordings: Flag) -> Callable[[Command], Callable[..., None]]:
    """Give a command these flags. It receives those that were set, and yields its output.

    Nothing else reaches standard output, not even what a user's function prints.
    """
    options = []
    for name in names:
        group, flag = ALL[name]
        metavar, text = rewordings.get(name, flag)
        option = typer.Option(
            "--" + name.replace("_", "-"),
            metavar=metavar,
            help=text,
            rich_help_panel=group,
            show_default=False,
        )
        kind, default = (str | None, None) if metavar else (bool, False)
        options.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=default,
                annotation=Annotated[kind, option],
            )
        )

    def decorate(command: Command) -> Callable[..., None]:
        _, *own = inspect.signature(command).parameters.values()

        def invoke(**values: Any) -> None:
            arguments = {parameter.name: values.pop(parameter.name) for parameter in own}
            given = {name: value for name, value in values.items() if value not in (None, False)}
            results = sys.stdout
            with redirect_stdout(sys.stderr):
                for text in command(given, **arguments):
                    if isinstance(text, int):
                        raise typer.Exit(text)
                    print(text, end="", file=results, flush=True)

        invoke.__name__, invoke.__doc__ = command.__name__, command.__doc__
        invoke.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        return invoke

    return decorate
