"""Tables and run folders as curves. Nothing is trained, and no user's code is run."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ratecli.activations import ACTIVATIONS
from ratecli.errors import InputError, flag
from ratecli.files import anchored
from ratecli.runs.folder import MENDING, Folder
from ratecli.settings import FIT
from ratecli.settings.options import split_list
from ratecli.stats.options import Options
from ratecli.study.analysis import Analysis, View, analyse_study
from ratecli.study.curves import Curve, grouped, joined, measured_curves, require_exponents
from ratecli.study.mending import UNFINISHED
from ratecli.study.plan import NO_KEYS
from ratecli.study.request import Request
from ratecli.study.within import EVERY_PAIR, check_comparable
from ratecli.study.work import read_results, show_failures
from ratecli.subjects.arms import Study, resolved_label
from ratecli.subjects.checks import evidence_columns
from ratecli.subjects.checks.choice import fit_table
from ratecli.tables.columns import Reading
from ratecli.tables.curves import read_curves
from ratecli.tables.files import source_name
from ratecli.wording import abridged


class Source(NamedTuple):
    name: str
    curves: list[Curve]
    options: Options
    study: Study | None = None  # if it is a run

    @property
    def takes_limit(self) -> bool:
        return not self.study or any(subject.takes_limit for subject in self.study.arms.values())

    @property
    def takes_keys(self) -> bool:
        return not self.study or any(subject.takes_keys for subject in self.study.arms.values())


def read_sources(request: Request) -> list[Source]:
    """Read the request's tables and runs. Refuse a run that is too incomplete for it."""
    if not (paths := list(map(_folder_of, request.arms.sources))):
        return []
    if paths[0] in ACTIVATIONS and not Path(paths[0]).exists():
        raise InputError(
            f"There is no file {paths[0]}. To train, write {flag.activation} {paths[0]}."
        )
    if paths.count("-") > 1:
        raise InputError("Standard input can be read only once. Save one table to a file.")
    only_runs = all(map(_is_run, paths))
    if only_runs and (unused := request.reading.keys() - {*request.settings, "error_column"}):
        raise InputError(
            f"{flag(min(unused))} is for reading a table, and {paths[0]} is a run. Drop it."
        )
    sources = [
        _read_run(path, request, only_runs and len(paths) > 1)
        if _is_run(path)
        else _read_table(path, request)
        for path in paths
    ]
    if "error_column" in request.reading and not any(source.takes_keys for source in sources):
        raise InputError(NO_KEYS)
    return sources


def fewest_exponents(request: Request) -> int:
    """Return how many exponents the request's tables and runs must have between them."""
    return 2 if request.view == "comparison" and not request.measures else 1


def table_reading(request: Request) -> Reading:
    question = request.question
    within = None if question.within == EVERY_PAIR else ",".join(question.within) or None
    return Reading(**request.reading, limit=question.options.limit, within=within)


def _read_table(path: str, request: Request) -> Source:
    options = request.question.options
    tables = read_curves(path, table_reading(request), evidence_columns(), options.limits)
    return Source(source_name(path), [Curve(fit_table(t, options)) for t in tables], options)


def _read_run(path: str, request: Request, among_runs: bool) -> Source:
    folder = Folder.open(Path(path).expanduser())
    own, keys = folder.manifest.fit, request.reading.get("error_column")
    options = replace(
        request.question.options,
        first_repeats=own.first_repeats,
        error_column=tuple(split_list(keys)) if keys else (),
    ).with_error_of(own)
    curves = refit(folder, options, fewest_exponents(request))
    if among_runs:
        curves = _by_resolved_label(curves, folder.manifest.varied)
    return Source(path, curves, options, folder.manifest.study)


def _folder_of(path: str) -> str:
    """Return the run's folder if the path names its run.json, and otherwise the path."""
    file = Path(path)
    return str(file.parent) if file.name == "run.json" and _is_run(f"{file.parent}/jobs") else path


def _is_run(path: str) -> bool:
    return path != "-" and os.path.isdir(anchored(os.path.expanduser(path)))  # noqa: PTH111, PTH112


def refit(folder: Folder, options: Options, fewest: int, own_averages: bool = False) -> list[Curve]:
    """Fit a run's stored results. Refuse a run that is too incomplete for `fewest` exponents."""
    study = folder.manifest.study
    results = read_results(folder, study.chains)
    show_failures(results, options)
    curves = measured_curves(study, results, options, own_averages)
    curves = [curve.noted(UNFINISHED * folder.place(MENDING).exists()) for curve in curves]
    fitted = sum(curve.fit.alpha is not None for curve in curves)
    if len(results) < len(study.jobs) and fitted < min(fewest, len(curves)):
        raise InputError(
            f"{folder.path} is incomplete: it holds {len(results):,} of {len(study.jobs):,} jobs, "
            "too few for an exponent. Repeat the command that made it, which will resume."
        )
    return joined(curves, study.joint, options)


def _by_resolved_label(curves: list[Curve], varied: Sequence[str]) -> list[Curve]:
    """Relabel curves, so that each has the label of its counterpart in another run."""
    labels = [resolved_label(c.subject, c.case, varied) for c in curves if c.subject]
    distinct = len(set(labels)) == len(curves) > 1
    return list(map(Curve.renamed, curves, labels)) if distinct else curves


def as_last_shown(run: Path, request: Request) -> Analysis:
    """Analyse a run as its last whole command did, but with any fit options that were typed."""
    manifest, question = (folder := Folder.open(run)).manifest, request.question
    stated = {name: getattr(question.options, name) for name in request.typed if name in FIT}
    options = replace(manifest.fit, **stated)
    curves = refit(folder, options, fewest=1, own_averages="average" not in stated)
    if options.range != (None, None):
        require_exponents(curves, fewest=1)
    view: View = "comparison" if manifest.compared and len(curves) > 1 else "fit"
    return analyse_study(view, manifest.study, curves, replace(question, options=options))


def paired_up(request: Request, sources: Sequence[Source]) -> list[list[Curve]]:
    """Sort the curves of tables, runs and measurements into families to be compared."""
    if any(len(curve.fit.axes) > 1 for source in sources for curve in source.curves):
        raise InputError("compare takes one size. For the joint law in two, use fit.")
    question, study, curves = request.question, sources[0].study, sources[0].curves
    if len(sources) == 1 and study and len(curves) > len(study.arms) > 1:  # commands, key by key
        return grouped(curves, lambda curve: curve.fit.data.metric)
    if len(sources) > 1:
        names = _distinct([source.name for source in sources])
        gated = bool(question.gate and not question.versus)
        families = _across(names, [source.curves for source in sources], gated)
        if question.within:
            families = [
                group for one in families for group in question.groups("comparison", one, ())
            ]
    elif len(curves) > 1:
        families = question.groups("comparison", curves, study.varied if study else ())
    else:
        raise InputError(
            f"A comparison needs two curves, and {sources[0].name} holds one. Name another source; "
            f"or for a table, add {flag.by} COLUMN or give {flag.error_column} a list."
        )
    # Columns that were listed side by side are compared whatever their names.
    listed = "," in request.reading.get("error_column", "") or sources[0].options.error_column[1:]
    for family in families:
        check_comparable([curve.fit.data for curve in family], len(sources) > 1 or not listed)
    return families


def _across(sources: list[str], tables: list[list[Curve]], gated: bool) -> list[list[Curve]]:
    """Make one family of all curves, or one for each name if the sources have the same curves.

    If a gate will judge the differences from each family's first curve, there must be no doubt
    which was meant.
    """
    if all(len(table) == 1 for table in tables):
        labels = [table[0].fit.label for table in tables]
        labels = labels if len(set(labels)) == len(labels) else sources
        return [[curve.renamed(name) for name, (curve,) in zip(labels, tables, strict=True)]]
    families: dict[str, list[Curve]] = {}
    for source, table in zip(sources, tables, strict=True):
        for curve in table:
            name = curve.fit.label
            families.setdefault(name, []).append(curve.renamed(f"{source}: {name}"))
    if not (unmatched := [name for name, own in families.items() if len(own) != len(tables)]):
        return list(families.values())
    shared = {name for name, own in families.items() if len(own) > 1}
    if gated and (shared or sum(len(table) > 1 for table in tables) > 1):
        raise InputError(
            f"A gate compares sources curve by curve, but not all have {abridged(unmatched)}. Give "
            f"them the same curves, or name one baseline for all with {flag.versus}."
        )

    def named(source: str, curve: Curve) -> Curve:
        plain = (name := curve.fit.label) not in shared or name == source
        return curve if plain else curve.renamed(f"{source}: {name}")

    pairs = zip(sources, tables, strict=True)
    return [[named(source, curve) for source, table in pairs for curve in table]]


def _distinct(names: Sequence[str]) -> list[str]:
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]
