"""The options that change no measurement: how to read, fit, judge, run and show the curves."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ratecli.settings.curve import MAX_REPEATS
from ratecli.settings.options import (
    HIDDEN,
    Option,
    Record,
    Switch,
    listed,
    quantity,
    real,
    refusal,
    text,
    whole,
)

Average = Literal["log", "mean"]


def _range(value: str) -> tuple[float | None, ...]:
    if len(ends := value.split(":")) != 2:
        raise refusal(value, "Write it like 32:512, 32: or :512.")
    return tuple(real()(end) if end.strip() else None for end in ends)


def _point(value: str) -> tuple[float, ...]:
    return tuple(map(quantity, value.split(":")))


def _codes(value: str) -> tuple[str, ...]:
    return tuple(filter(None, listed(str)(value)))


def _shard(value: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", value)
    if not match or int(match[1]) >= int(match[2]):
        raise refusal(value, "Write I/N with I from 0 to N - 1, as in 0/4.")
    return int(match[1]), int(match[2])


def _folder(value: str) -> Path:
    return Path(text(value)).expanduser()


@dataclass(frozen=True)
class ColumnSettings(Record):
    heading = "Table"

    size_column: str | None = Option(None, str, "NAME,...").help(
        "The size, with which the error falls, or two for the joint law. Default: found by name."
    )
    step_column: str | None = Option(None, str, "NAME,...").help(
        "Instead, a step such as h or dt, with which it shrinks."
    )
    error_column: str | None = Option(None, str, "NAME,...").help(
        "The error; in a wide table, one column for each curve."
    )
    seed_column: str | None = Option(None, str, "NAME,...").help(
        "Which rows share a seed. Default: seed or run, if present."
    )
    repeat_columns: str | None = Option(None, str, "NAME,...").help(
        "Columns that repeat one curve. A * matches any text."
    )
    by: str | None = Option(None, str, "NAME,...").help("Make a curve of each group of rows.")
    best_of: str | None = Option(None, str, "NAME,...").help(
        "Columns that were tuned: at each size, keep their best setting."
    )


@dataclass(frozen=True)
class FitSettings(Record):
    heading = "Fit"

    level: float = Option(0.95, real(), "LEVEL").help(
        "Confidence level of the intervals. Default: {default}."
    )
    range: tuple[float | None, float | None] = Option((None, None), _range, "LO:HI").help(
        "Fit only these sizes, inclusive. Either end may be empty."
    )
    average: Average = Option("log", str, "NAME").help(
        "Average the repeats' log errors (log, default) or errors (mean)."
    )
    floor: bool = Switch().help(
        "Fit floor + C size^-alpha; for a rising score, floor - C size^-alpha. Default: only where "
        "falling errors show a floor, which then passes no gate."
    )
    no_floor: bool = Switch(optional=True).help(
        "Fit the plain power law, whatever the errors show."
    )
    deterministic: bool = Switch(heading="Table").help(
        "Nothing is random: judge the last local order instead."
    )
    limit: float | None = Option(None, real(), "L", optional=True).help(
        "The value that a table's column, a command's result or the error on --data approaches. "
        "The error is then the distance from it."
    )
    predict: tuple[tuple[float, ...], ...] = Option(
        (), listed(_point), "SIZE,...", optional=True
    ).help("Forecast the error at these sizes; for the joint law, A:B.")
    reach: float | None = Option(None, quantity, "ERROR", optional=True).help(
        "Forecast the size at which the error falls to this."
    )
    law: str | None = Option(None, str, "NAME", heading=HIDDEN, optional=True).help(
        "A law in stats/law.py."
    )


@dataclass(frozen=True)
class Comparing(Record):
    heading = "Comparison"

    details: bool = Switch().help("Also show each arm's errors, shape, theory and checks.")
    versus: str | None = Option(None, text, "ARM").help(
        "Compare each arm with this one only. A gate bounds those differences."
    )
    within: tuple[str, ...] = Option((), listed(text), "NAME,...").help(
        "Compare only curves that agree in these settings or columns; none compares all. Default: "
        "if the activation is varied, all the other varied settings."
    )


@dataclass(frozen=True)
class GateSettings(Record):
    heading = "Gate"

    min: float = Option(-math.inf, real(), "A").help(
        "Exit 0 if the interval is above A, 1 if below, and 3 if in doubt."
    )
    max: float = Option(math.inf, real(), "A").help(
        "Likewise for an upper bound. compare bounds each curve's exponent minus that of the "
        "first curve, or of --versus."
    )
    max_error: float | None = Option(None, quantity, "E").help(
        "A gate on the level: the error at the largest size is at most E. A score is at least E."
    )
    strict: bool = Switch().help("Let no warning pass: exit 3 instead of 0.")
    allow: tuple[str, ...] = Option((), _codes, "CODE,...").help(
        "The warnings that a gate lets pass, even if they put a number in doubt."
    )
    max_ratio: float | None = Option(None, quantity, "R", heading="Comparison").help(
        "A gate on the level: at each shared size, an arm's error may be at most R times the "
        "first's. With --min alone, an error that is clearly over twice the first's fails."
    )


@dataclass(frozen=True)
class Precision(Record):
    heading = "Sweep"

    precision: float | None = Option(None, quantity, "H").help(
        "From 10 repeats or more, add repeats until each interval is within ±H; in a comparison, "
        "that of each difference."
    )
    max_repeats: int = Option(200, whole(2, MAX_REPEATS), "R").help(
        "The most that --precision may run. Default: {default}."
    )


@dataclass(frozen=True)
class RunOptions(Record):
    heading = "Runs"

    jobs: int | None = Option(None, whole(1, 99_999), "J", heading="Machine").help(
        "Cores to use, which changes no number. Default: all. On a GPU, the most jobs at once."
    )
    scheduler: str | None = Option(None, text, "ADDRESS", heading="Machine").help(
        "Send the jobs to a running Dask scheduler."
    )
    shard: tuple[int, int] | None = Option(None, _shard, "I/N", heading="Machine").help(
        "Do only part I of N, from 0, into a shared --out, and fit nothing."
    )
    config: str | None = Option(None, str, "FILE").help(
        "Read flags from this YAML file. Those given here win."
    )
    out: Path | None = Option(None, _folder, "RUN").help(
        "Store each job in this folder, from which the command resumes."
    )
    dry_run: bool = Switch().help(
        "Print the settings, the jobs, and the time and memory they need."
    )


@dataclass(frozen=True)
class Names(Record):
    heading = "Names"

    labels: tuple[str, ...] = Option((), listed(str), "NAME,...").help(
        "New names for the curves, in order or as OLD=NEW."
    )
    size_label: tuple[str, ...] = Option((), listed(str), "TEXT,...").help(
        "A name for the size, or for each of the two."
    )
    error_label: str | None = Option(None, text, "TEXT").help("A name for the error.")
    title: str | None = Option(None, str, "TEXT").help(
        "The figure's title, or none. Default: the target and the network."
    )


@dataclass(frozen=True)
class Output(Record):
    heading = "Output"

    format: str = Option("table", str, "NAME").help(
        "table (default), json, csv, markdown or latex."
    )
    json: bool = Switch().help("Short for --format json.")
    plot: str | None = Option(None, str, "FILE").help("Draw a figure: .png, .pdf or .svg.")
    save: str | None = Option(None, str, "FILE").help("Save it to this file.")
    quiet: bool = Switch().help("Show no progress and no notes.")
    traceback: bool = Switch().help("Show Python's traceback with an error.")
