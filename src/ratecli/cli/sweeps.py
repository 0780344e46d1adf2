"""The commands whose curves must first be measured."""

from dataclasses import replace

from ratecli.cli import curves
from ratecli.cli.flags import Output
from ratecli.cli.request import Request
from ratecli.cli.work import carry_out, study_of
from ratecli.errors import RunError
from ratecli.experiment.construction import Construction
from ratecli.experiment.study import Study
from ratecli.report.curve import measured_curves


def measure_exponents(request: Request, view: curves.View, study: Study) -> Output:
    """Report a sweep whose point is its exponents, and fail if a curve has none."""
    for experiment in study.arms.values():
        remedy = f"Give --{experiment.size_setting} a list or a range."
        constructed = isinstance(experiment, Construction)  # whose widths are not known yet
        options = replace(request.options, range=(None, None)) if constructed else request.options
        options.check_sizes(experiment.sizes, remedy)
    if not (results := (yield from carry_out(request, study, compared=view == "comparison"))):
        return
    measured = measured_curves(study, results, request.options)
    sweep = curves.conclude(request, view, [measured], study.settings())
    yield from curves.report(request, view, sweep)
    if failed := [fit.label for fit in sweep.fits if fit.alpha is None]:
        curves.require_exponents([c for c in measured if c.constructed], len(measured))
        raise RunError(f"Too many runs of {failed[0]} diverged to fit an exponent. Lower --lr.")
    yield curves.status(sweep)


def measure_errors(request: Request, against: str) -> Output:
    """Report a sweep whose point is its measurements."""
    study = study_of(request, request.vary, against=against)
    if request.options.range != (None, None):
        for experiment in study.arms.values():
            request.options.check_sizes(experiment.sizes, "Add sizes.")
    if results := (yield from carry_out(request, study)):
        measured = measured_curves(study, results, request.options)
        sweep = curves.conclude(request, "measurements", [measured], study.settings())
        yield from curves.report(request, "measurements", sweep)
