"""`fit`, `compare`, `approx` and `generalize` on curves that must first be measured."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ratecli.cli import console, curves
from ratecli.cli.flags import Output
from ratecli.cli.request import Request
from ratecli.errors import RunError
from ratecli.experiment.resolve import resolve
from ratecli.experiment.settings import Experiment
from ratecli.rates.fit import Fit
from ratecli.rates.measurements import Measurements
from ratecli.rates.options import Options
from ratecli.report.results import Curve

if TYPE_CHECKING:
    from ratecli.measure.job import Outcome


def run(
    request: Request, arms: Mapping[str, Experiment]
) -> tuple[dict[str, Experiment], list["Outcome"]]:
    """The arms as this machine ran them, and their outcomes."""
    from ratecli.measure.machine import prepare
    from ratecli.runs.execute import execute

    prepared = {label: prepare(experiment) for label, experiment in arms.items()}
    with console.progress(request.quiet) as advance:
        outcomes = execute(prepared, request.jobs, advance)
    if all(outcome.row.error is None for outcome in outcomes):
        raise RunError("Every run diverged. Lower --lr, or scale the target down.")
    return prepared, outcomes


def to_curves(
    arms: Mapping[str, Experiment], outcomes: list["Outcome"], options: Options
) -> list[Curve]:
    measured = []
    for label, experiment in arms.items():
        rows = [outcome.row for outcome in outcomes if outcome.row.label == label]
        measured.append(Curve(Fit(Measurements.of(rows), options), experiment, rows))
    return measured


def measure(request: Request, arms: Mapping[str, Experiment]) -> list[Curve]:
    return to_curves(*run(request, arms), request.options)


def measure_exponents(
    request: Request, view: curves.View, arms: Mapping[str, Experiment], varied: str | None = None
) -> Output:
    """Report a sweep whose point is its exponents, and fail if a curve has none."""
    for experiment in arms.values():
        flag = "--samples" if experiment.against == "samples" else "--widths"
        request.options.check_sizes(experiment.sizes, f"Give {flag} a list or a range.")
    measured = measure(request, arms)
    settings = {}
    if varied:
        values = [curve.experiment.settings()[varied] for curve in measured if curve.experiment]
        settings["vary"] = {varied: values}
    sweep = curves.conclude(request, view, [measured], settings)
    yield from curves.report(request, view, sweep)
    if failed := [fit.label for fit in sweep.fits if fit.alpha is None]:
        raise RunError(f"Too many runs of {failed[0]} diverged to fit an exponent. Lower --lr.")
    yield curves.status(sweep)


def measure_errors(request: Request, against: str) -> Output:
    """Report a sweep whose point is its measurements."""
    experiment = resolve(request.settings | {"against": against})
    if request.options.range != (None, None):
        request.options.check_sizes(experiment.sizes, "Add sizes.")
    measured = measure(request, {experiment.activation: experiment})
    sweep = curves.conclude(request, "measurements", [measured], {})
    yield from curves.report(request, "measurements", sweep)
