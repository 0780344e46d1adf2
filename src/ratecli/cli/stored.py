"""A run folder as curves. Nothing is trained, and no user's code is run."""

from collections.abc import Sequence

from ratecli.cli.work import Results, read
from ratecli.errors import InputError
from ratecli.experiment.study import resolved_label
from ratecli.rates.options import Options
from ratecli.report.curve import Curve, measured_curves
from ratecli.runs.folder import Folder


def refit(
    folder: Folder, options: Options, fewest: int, own_averages: bool = False
) -> tuple[list[Curve], Results]:
    """A run that is too incomplete to have `fewest` exponents is refused."""
    study = folder.manifest.study
    results = read(folder, study.chains)
    curves = measured_curves(study, results, options, own_averages)
    fitted = sum(curve.fit.alpha is not None for curve in curves)
    if len(results) < len(study.jobs) and fitted < min(fewest, len(curves)):
        raise InputError(
            f"{folder.path} is incomplete: it holds {len(results):,} of {len(study.jobs):,} jobs, "
            "too few for an exponent. Repeat the command that made it, which will resume."
        )
    return curves, results


def by_resolved_label(curves: list[Curve], varied: Sequence[str]) -> list[Curve]:
    """So that each meets its counterpart in another run."""
    labels = [resolved_label(c.experiment, c.case, varied) for c in curves if c.experiment]
    return (
        list(map(Curve.renamed, curves, labels)) if len(set(labels)) == len(curves) > 1 else curves
    )
