"""The options that say what one curve measures: its problem, its model and its training.

The defaults here are those for a target against samples. Problems and subjects have the others.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, Self

from ratecli.activations import ACTIVATIONS, Activation
from ratecli.errors import InputError, flag, suggest
from ratecli.settings.options import (
    HIDDEN,
    Given,
    Option,
    Record,
    Switch,
    ascending,
    choice,
    derived,
    doublings,
    halvings,
    listed,
    non_negative,
    positive,
    power,
    real,
    refusal,
    text,
    whole,
)
from ratecli.usercode import is_function

MAX_DIM, MAX_REPEATS = 10_000, 100_000
AUTO = "auto"  # the width that is tuned at each sample size
DERIVATIVES = {"h1": 1, "h2": 2, "residual": 2}  # how many each of these metrics looks at
REFERENCE_SAMPLES = 128  # the n at which a growing setting has its stated value


def beta_parameters(inputs: str) -> tuple[float, float]:
    """Return the (a, b) of an input distribution. The uniform one is beta(1,1)."""
    if inputs == "uniform":
        return 1.0, 1.0
    number = r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?)\s*"
    match = re.fullmatch(rf"beta\({number},{number}\)", inputs)
    if not match or not all(float(group) > 0 for group in match.groups()):
        remedy = (
            "Write uniform, file.py:NAME, or beta(a,b) with positive a and b, like 'beta(2,5)'."
        )
        raise refusal(inputs, remedy)
    return float(match[1]), float(match[2])


def _distribution(inputs: str) -> str:
    if not is_function(inputs):
        beta_parameters(inputs)
    return inputs


def _activation(name: str) -> str:
    if not (name in ACTIVATIONS or is_function(name)):
        raise InputError(f"Unknown activation {name}. {suggest(name, ACTIVATIONS)}", "activation")
    return name


def _width(value: Any) -> int | str:
    if str(value).strip().lower() == AUTO:
        return AUTO
    if str(value).strip().isalpha():
        raise refusal(value, f"Give a whole number, or {AUTO}.")
    return whole()(value)


def _steps(value: Any) -> int:
    if re.search(r",|\.\.", str(value)):
        raise refusal(value, f"Give one number, or for a curve add {flag.against} steps.")
    return whole(1, 10**7)(value)


def _order(value: Any) -> float:
    return math.inf if str(value).lower() in ("inf", "infinite", "infinity") else real(1)(value)


def _grids(value: Any) -> tuple[str, ...]:
    names = {name.replace("-", "_") for name in listed(str)(value)} - {"none"}
    return ascending(choice("lr", "weight_decay"))(names)


def _sizes(value: Any) -> tuple[int, ...]:
    if re.search(r"(^|,) *0?\.\d|/|e-", str(value)):
        raise ValueError(f"takes whole numbers. For steps that shrink, use {flag.step_sizes}.")
    return doublings(value)


# The problem


@dataclass(frozen=True)
class Measure(Record):
    heading = "Sweep"

    against: str = Option("samples", text, "AXIS").help(
        "samples (default) for generalization, width for approximation, steps for training, or "
        "width,samples for one law in both."
    )
    problem: str = Option("fit", choice("fit", "poisson"), "NAME", optional=True).help(
        "fit (default) the target's values; or poisson: solve -Δu = f, of which the target is the "
        "solution, against width."
    )
    metric: str = Option("mse", text, "NAME").help(
        "mse, l2, linf or h1; for poisson also h2 or residual; with --data also rmse or mae, and "
        "for classes error-rate or log-loss, any scorer of scikit-learn, or file.py:function that "
        "gives a loss. Default: {default}, or l2 against width, or error-rate."
    )


@dataclass(frozen=True)
class TargetSettings(Record):
    heading = "Target"

    target: str = Option("fourier", text, "TARGET").help(
        "fourier, sobolev, lacunary, cusp, compositional, quadratic, teacher, a formula in x1..xd, "
        "a saved target, or file.py:function. Default: {default}, or sobolev against width."
    )
    dim: int | None = Option(None, whole(1, MAX_DIM), "D").help(
        "Input dimension. Default: 5 for fourier and compositional against samples, else 1. For a "
        "table of unknowns or cells: give the order in h = size^(-1/D)."
    )
    smoothness: float | None = Option(None, real(0, 100, above=True), "S").help(
        "The target's number of derivatives, s. Default: 4 for sobolev, 2 for compositional, 1.5 "
        "for lacunary and cusp. fourier has infinitely many."
    )
    frequency_scale: float = Option(1.0, real(0, 1e6, above=True), "F", optional=True).help(
        "Multiply the frequencies of fourier by this. Default: {default}."
    )
    intrinsic_dim: int | None = Option(None, whole(1, MAX_DIM), "K", optional=True).help(
        "The directions in which compositional (default 1) or teacher (default 3) varies, or the "
        "dimension of the manifold on which your own inputs lie."
    )
    inputs: str = Option("uniform", _distribution, "LAW").help(
        "uniform (default), beta(a,b), or file.py:function that draws n points with rng. They are "
        "for training and for the error."
    )


@dataclass(frozen=True)
class DataFile(Record):
    heading = "Your own data"

    IN_MEMORY = "data", "test", "group", "time"  # the settings that may hold arrays or frames

    data: str | None = Option(None, text, "FILE", optional=True).help(
        "Learn from the rows of this table, in place of a target."
    )
    test: str | None = Option(None, text, "FILE", optional=True).help(
        "Your own held-out rows, in the same form as the data."
    )
    response: str | None = Option(None, str, "COLUMN", optional=True).help(
        "The column to learn from all the others."
    )
    ignore: tuple[str, ...] = Option((), ascending(str), "COLUMN,...", optional=True).help(
        "Columns that are no inputs."
    )
    task: str | None = Option(None, choice("regress", "classify"), "NAME", optional=True).help(
        "regress or classify. Default: classify for text, or a few whole numbers."
    )
    group: str | None = Option(None, text, "COLUMN", optional=True).help(
        "Rows that share its value stay on one side of every split. none declares the rows "
        "independent. Default: found by name."
    )
    time: str | None = Option(None, text, "COLUMN", optional=True).help(
        "Learn from earlier rows, and measure on later ones. order takes the rows as they stand. "
        "Default: found by name."
    )
    held_out: float | None = Option(None, real(0, 0.8, above=True), "SHARE", optional=True).help(
        "Of the rows, to measure the error on. Default: 0.2, or 0.4 from 10,000 rows."
    )
    drop_invalid: bool = Switch(heading="Table", optional=True).help(
        "Leave out, and say so, rows with a cell that is missing or invalid."
    )


@dataclass(frozen=True)
class Sampling(Record):
    heading = "Sweep"

    samples: tuple[int, ...] = Option((128, 256, 512, 1024, 2048), doublings, "N,...").help(
        "Sample sizes, as a list or a range such as 64..512, which doubles. Default: {default}."
    )
    noise: float = Option(0.1, non_negative, "SD", heading="Target").help(
        "Standard deviation of the Gaussian noise. Default: {default}. With 0, the defaults "
        "become --solver lm --norm none --width 16 --width-growth 1 --samples 32..512."
    )
    select: str = Option(
        "validation", choice("validation", "holdout", "test"), "DATA", heading="Training"
    ).help(
        "What picks the winner: validation (default; noiseless points), holdout (a fifth of the "
        "samples) or test (optimistic)."
    )


@dataclass(frozen=True)
class Widths(Record):
    heading = "Sweep"

    widths: tuple[int, ...] = Option((8, 16, 32, 64, 128), doublings, "W,...").help(
        "The widths, as a list or a range. Default: {default}; for deeper networks, five widths "
        "up to 32 at most."
    )
    points: int = Option(3, whole(1, 10**6), "P").help(
        "Fitting points per parameter, against width. Default: {default} in one dimension, 8 "
        "in more, 12 for linf."
    )


# The model and its training


@dataclass(frozen=True)
class Model(Record):
    heading = "Network"

    model: str | None = Option(None, text, "NAME", optional=True).help(
        "network (default), spline, kernel, boosting, or file.py:function that returns a torch "
        "module or an object with fit and predict."
    )
    activation: str = Option("gelu", _activation, "NAME").help(
        f"{', '.join(ACTIVATIONS)}, or file.py:function. Default: {{default}}."
    )
    activation_smoothness: float | None = Option(None, _order, "K", optional=True).help(
        "Declare that of your own activation: inf if smooth."
    )
    depth: int = Option(2, whole(2, 1000), "L").help(
        "Number of affine maps; 2 is one hidden layer. Default: {default}."
    )
    width: int = Option(64, _width, "W").help(
        "Neurons in each hidden layer, or auto to tune that at each n. Default: {default}."
    )
    width_growth: float = Option(0.0, power, "P").help(
        f"Multiply the width by (n/{REFERENCE_SAMPLES})^P."
    )
    norm: str = Option("linf", choice("linf", "l2", "none"), "NORM").help(
        "The norm in which all parameters are bounded: linf (default), l2, none."
    )
    bound: float = Option(1000.0, positive, "B").help("The bound on that norm. Default: {default}.")
    bound_growth: float = Option(0.0, power, "P").help(
        f"Multiply the bound by (n/{REFERENCE_SAMPLES})^P."
    )
    truncate: float | None = Option(None, positive, "F").help(
        "Clamp the network's output between -F and F."
    )
    probed: Activation | None = derived(None, Activation)  # of a user's activation
    tunes_width: bool = False  # `width` is then that of one candidate, or else a typical one

    @classmethod
    def read(cls, given: Given, **parts: Any) -> Self:
        found = super().read(given, **parts)
        return (
            replace(found, width=cls.width, tunes_width=True) if str(found.width) == AUTO else found
        )

    @property
    def traits(self) -> Activation:
        """Return what is known of the activation, with what the user has declared."""
        if known := ACTIVATIONS.get(self.activation):
            return known
        found = self.probed or Activation(self.activation)
        return replace(found, smoothness=self.activation_smoothness or found.smoothness)

    def parameters(self, dim: int, outputs: int = 1) -> int:
        width = self.width
        return (dim + 1) * width + (self.depth - 2) * width * (width + 1) + (width + 1) * outputs


@dataclass(frozen=True)
class Training(Record):
    heading = "Training"

    solver: str = Option("adam", text, "NAME").help(
        "adam, adamw, sgd, lbfgs, muon, or file.py:function that returns a torch optimizer; lm "
        "(Levenberg-Marquardt), the default against width; or linear (least squares without "
        "descent), the default for --width auto on a target of one or two dimensions."
    )
    init: str = Option("spread", choice("spread", "torch", "mirrored", "descent"), "NAME").help(
        "The starting weights: spread (default) evenly over the inputs; torch's; mirrored, from "
        "which descent reaches the deep rate; or, against width, descent, which leaves out the "
        "starts that are built for deep networks."
    )
    polish: bool = Switch(optional=True).help(
        "Go on from a deep network's structured start by descent. Default: only for a single "
        "width, to fit in the linf or h1 error, or if a check finds that the exponent needs it."
    )
    steps: int = Option(1500, _steps, "T,...").help(
        "Steps of the solver; against steps, a list or a range. Default: {default}, or 32 for lm."
    )
    batch_size: int | None = Option(None, whole(), "B", optional=True).help(
        "Points in each step. Default: all, but batches from a large data set or the teacher."
    )
    lr: tuple[float, ...] = Option((0.01, 0.04), ascending(positive), "RATE,...").help(
        "Learning rates to tune over. Default: {default}."
    )
    weight_decay: tuple[float, ...] = Option(
        (1.4e-4, 3e-4, 7e-4), ascending(non_negative), "L2,..."
    ).help(
        "L2 coefficients to tune over. Default: {default} times min(d,5); 0 against width; "
        "1e-22,1e-18,1e-14,1e-10 for lm with --noise 0."
    )
    decay_growth: float = Option(-1.0, power, "P").help(
        f"Multiply those by (n/{REFERENCE_SAMPLES})^P. Default: {{default}}, or 0 if "
        "--weight-decay is given."
    )
    extend: tuple[str, ...] = Option((), _grids, "GRID,...", optional=True).help(
        "The grids that tuning may go beyond: lr, weight-decay or none. Default: those that you "
        "do not give."
    )
    check: bool = Option(True, bool, None).help(
        "Skip the checks that more optimization or width would change little."
    )
    device: str = Option("auto", text, "NAME", heading="Machine").help(
        "auto (default), cpu, cuda, cuda:N or mps."
    )
    dtype: str = Option("float32", choice("float32", "float64"), "NAME", heading="Machine").help(
        "float32, or float64, the default against width and for lm."
    )
    engine: str = Option("auto", choice("auto", "torch", "fused"), "NAME", heading="Machine").help(
        "auto (default), torch, or fused (compiled Adam, on the CPU or CUDA)."
    )

    @property
    def shares_launches(self) -> bool:
        """Say whether jobs train together, once the device and the engine are resolved."""
        return self.engine == "fused" and self.device.startswith("cuda")


@dataclass(frozen=True)
class Cells(Record):
    heading = "Construction"

    cells: tuple[int, ...] = Option((4, 6, 8, 12, 16), doublings, "K,...").help(
        "K^2 cells on each axis; for relu, pieces per layer. Default: by size."
    )
    degree: int = Option(1, whole(0), "Q").help(
        "Of the polynomials. Default: ceil(s) - 1, or {default} if s is not finite or known."
    )


@dataclass(frozen=True)
class Program(Record):
    heading = "Program"

    command: str = Option("", str, "TEXT", heading=HIDDEN).help("What sweep takes as its argument.")
    sizes: tuple[int, ...] = Option((), _sizes, "N,...").help(
        "The sizes to fill in, as in 10,30,100 or 16..256, which doubles."
    )
    step_sizes: tuple[float, ...] = Option((), halvings, "H,...").help(
        "Instead, steps with which the error shrinks, as in 0.1,0.05 or 1/8..1/128."
    )
    timeout: float | None = Option(None, positive, "SECONDS").help(
        "End a run that takes longer, and count it as failed."
    )


# Any curve


@dataclass(frozen=True)
class Repetition(Record):
    heading = "Sweep"

    repeats: int = Option(8, whole(1, MAX_REPEATS), "R").help(
        "Independent draws of target, data and start. Default: {default}; 6 against width; up "
        "to 24 with --data."
    )
    seed: int = Option(0, whole(0, 2**64 - 1), "SEED").help(
        "Decides every random draw. Default: {default}."
    )


@dataclass(frozen=True)
class Selection(Record):
    """The options that choose a subject or a part of a study are no subject's own."""

    construct: bool = Switch(heading="Construction").help(
        "Build the explicit networks, and do not train."
    )
    kind: str | None = Option(None, text, "NAME").help("A subject in subjects/registry.py.")
    case: str | None = Option(None, text, "NAME,...", heading="Runs").help(
        "Run only these cases of a study."
    )
