"""A run folder as curves, and its written report. Nothing is trained, and no user's code is run."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ratecli import files
from ratecli.app.work import read, show_failures
from ratecli.core.analysis import Analysis, Question, View, analyse_study
from ratecli.core.curves import Curve, measured_curves, require_exponents
from ratecli.core.study import resolved_label
from ratecli.errors import InputError
from ratecli.runs.folder import REPORT, Folder
from ratecli.stats.options import Options


def refit(folder: Folder, options: Options, fewest: int, own_averages: bool = False) -> list[Curve]:
    """A run that is too incomplete to have `fewest` exponents is refused."""
    study = folder.manifest.study
    results = read(folder, study.chains)
    show_failures(results, options)
    curves = measured_curves(study, results, options, own_averages)
    fitted = sum(curve.fit.alpha is not None for curve in curves)
    if len(results) < len(study.jobs) and fitted < min(fewest, len(curves)):
        raise InputError(
            f"{folder.path} is incomplete: it holds {len(results):,} of {len(study.jobs):,} jobs, "
            "too few for an exponent. Repeat the command that made it, which will resume."
        )
    return curves


def by_resolved_label(curves: list[Curve], varied: Sequence[str]) -> list[Curve]:
    """Relabel them, so that each has the label of its counterpart in another run."""
    labels = [resolved_label(c.subject, c.case, varied) for c in curves if c.subject]
    distinct = len(set(labels)) == len(curves) > 1
    return list(map(Curve.renamed, curves, labels)) if distinct else curves


def write_report(
    run: Path, to: Path | None, question: Question, stated: Collection[str]
) -> tuple[Analysis, list[str]]:
    """Return the files too. The options that are not `stated` are the run's own."""
    from ratecli.render import page

    folder = Folder.open(run.expanduser())
    manifest = folder.manifest
    options = replace(manifest.fit, **{name: getattr(question.options, name) for name in stated})
    curves = refit(folder, options, fewest=1, own_averages="average" not in stated)
    if options.range != (None, None) and not manifest.joint:
        require_exponents(curves, fewest=1)
    compared = manifest.compared and len(curves) > 1
    view: View = "comparison" if compared else "fit"
    analysis = analyse_study(view, manifest.study, curves, replace(question, options=options))
    contents = page.documents(analysis, folder.path.resolve().name)
    place = to.expanduser() if to else folder.path / REPORT
    try:
        place.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise files.failure(place, error, "Name another folder with --to") from error
    for name, document in contents.items():
        files.write(place / name, document)
    for old in () if to else place.iterdir():
        if re.fullmatch(page.FILES, old.name) and old.name not in contents:
            old.unlink()  # a paper must not pick up its outdated numbers
    return analysis, [str(place / name) for name in contents]
