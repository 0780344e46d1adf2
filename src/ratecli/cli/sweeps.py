"""What `fit`, `compare`, `approx` and `generalize` share: measure curves, then report them."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from ratecli.cli import console
from ratecli.cli.flags import Output
from ratecli.cli.request import Request
from ratecli.errors import InputError, RunError
from ratecli.experiment.resolve import resolve
from ratecli.experiment.settings import Experiment
from ratecli.rates.compare import compare
from ratecli.rates.fit import Fit
from ratecli.rates.measurements import by_label
from ratecli.report import as_csv, as_json, terminal
from ratecli.report.results import Curve, Sweep

if TYPE_CHECKING:
    from ratecli.measure.job import Outcome

Renderer = Callable[[Sweep], str]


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


def measure(request: Request, arms: Mapping[str, Experiment], varied: str | None = None) -> Sweep:
    prepared, outcomes = run(request, arms)
    rows = by_label(outcome.row for outcome in outcomes)
    fits = [Fit(rows[label], request.level) for label in prepared]
    return Sweep([Curve(prepared[fit.label], fit) for fit in fits], compare(fits), varied)


def measure_exponents(
    request: Request, arms: Mapping[str, Experiment], table: Renderer, varied: str | None = None
) -> Output:
    """Report a sweep whose point is its exponents, and fail if a curve has none."""
    for experiment in arms.values():
        if len(experiment.sizes) < 2:
            flag = "--samples" if experiment.against == "samples" else "--widths"
            raise InputError(f"An exponent needs two sizes or more. Give {flag} a list or a range.")
    sweep = measure(request, arms, varied)
    yield from report(request, sweep, table, as_csv.fits)
    if failed := [curve.fit.label for curve in sweep.curves if curve.fit.alpha is None]:
        raise RunError(f"Too many runs of {failed[0]} diverged to fit an exponent. Lower --lr.")


def measure_errors(request: Request, against: str) -> Output:
    """Report a sweep whose point is its measurements."""
    experiment = resolve(request.settings | {"against": against})
    sweep = measure(request, {experiment.activation: experiment})
    yield from report(request, sweep, terminal.measurements, as_csv.measurements)


def report(request: Request, sweep: Sweep, table: Renderer, csv: Renderer) -> Output:
    render = {"table": table, "json": as_json.sweep, "csv": csv}[request.format]
    yield render(sweep)
    if request.format == "csv":
        console.note(terminal.warnings(sweep), quiet=False)
    if request.plot:
        from ratecli.report import figures

        console.write_file(request.plot, figures.rates(sweep, request.figure_kind), request.quiet)
