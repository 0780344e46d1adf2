"""`fit` and `compare` on tables and run folders."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from ratecli.activations import ACTIVATIONS
from ratecli.app.arms import arrange
from ratecli.app.request import NO_KEYS, NO_LIMIT, Request
from ratecli.core.analysis import Analysis, View, analyse, analyse_jointly, analyse_study
from ratecli.core.curves import Curve, grouped, require_exponents
from ratecli.core.study import Study
from ratecli.core.surfaces import Surface
from ratecli.core.values import split_list
from ratecli.errors import InputError
from ratecli.files import anchored
from ratecli.stats.fit import Fit
from ratecli.stats.joint import JointFit
from ratecli.stats.options import Options
from ratecli.subjects.registry import all_checks
from ratecli.tables.columns import Reading
from ratecli.tables.curves import read_curves
from ratecli.tables.files import source_name
from ratecli.wording import flag


class Source(NamedTuple):
    name: str
    curves: list[Curve]
    options: Options
    study: Study | None = None  # if it is a run
    surfaces: Sequence[Surface] = ()  # if it is a table with two sizes

    @property
    def takes_limit(self) -> bool:
        return not self.study or any(subject.takes_limit for subject in self.study.arms.values())

    @property
    def takes_keys(self) -> bool:
        return not self.study or any(subject.takes_keys for subject in self.study.arms.values())


def analyse_sources(request: Request, view: View, paths: Sequence[str]) -> Analysis:
    if paths[0] in ACTIVATIONS and not Path(paths[0]).exists():
        raise InputError(f"There is no file {paths[0]}. To train, write --activation {paths[0]}.")
    fewest = 2 if view == "comparison" else 1
    sources = read_sources(request, paths, fewest)
    if request.question.options.limit is not None and not any(s.takes_limit for s in sources):
        raise InputError(NO_LIMIT)
    first, question = sources[0], request.question
    settings = {"sources": [source.name for source in sources], **asdict(_reading(request))}
    if len(sources) == 1 and first.study:
        settings |= first.study.settings() | {"limit": first.options.limit}
    if view == "comparison":
        families = paired_up(request, sources)
    elif first.study and first.study.joint:
        question = replace(question, options=first.options)
        return analyse_study(view, first.study, first.curves, question, **settings)
    elif first.surfaces:
        return analyse_jointly(first.surfaces, settings, question)
    else:
        families = [first.curves]
    require_exponents([curve for family in families for curve in family], fewest)
    return analyse(view, families, settings, question)


def read_sources(request: Request, paths: Sequence[str], fewest: int) -> list[Source]:
    """A run that is too incomplete to have `fewest` exponents is refused."""
    paths = list(map(_folder_of, paths))
    if paths.count("-") > 1:
        raise InputError("Standard input can be read only once. Save one table to a file.")
    only_runs = all(map(_is_run, paths))
    if only_runs and (unused := request.reading.keys() - {*request.settings, "error_column"}):
        raise InputError(
            f"{flag(min(unused))} is for reading a table, and {paths[0]} is a run. Drop it."
        )
    sources = [
        _read_run(path, request, fewest, only_runs and len(paths) > 1)
        if _is_run(path)
        else _read_table(path, request)
        for path in paths
    ]
    if "error_column" in request.reading and not any(source.takes_keys for source in sources):
        raise InputError(NO_KEYS)
    return sources


def paired_up(request: Request, sources: Sequence[Source]) -> list[list[Curve]]:
    """The families of curves that are compared with each other."""
    if any(source.surfaces or (source.study and source.study.joint) for source in sources):
        raise InputError("compare takes one size. For the joint law in two, use fit.")
    study, curves = sources[0].study, sources[0].curves
    if len(sources) == 1 and study and len(curves) > len(study.arms) > 1:  # commands, key by key
        return grouped(curves, lambda curve: curve.fit.data.metric)
    owners = {curve.fit.data: curve for source in sources for curve in source.curves}
    families = arrange(
        [source.name for source in sources],
        [[curve.fit.data for curve in source.curves] for source in sources],
        side_by_side="," in request.reading.get("error_column", "")
        or any(len(source.options.error_column) > 1 for source in sources),
        gated=bool(request.question.gate and not request.question.versus),
    )
    return [[owners[data].renamed(label) for label, data in family] for family in families]


def _read_run(path: str, request: Request, fewest: int, among_runs: bool) -> Source:
    from ratecli.app import stored
    from ratecli.runs.folder import Folder

    folder = Folder.open(Path(path).expanduser())
    own, keys = folder.manifest.fit, request.reading.get("error_column")
    options = replace(
        request.question.options,
        first_repeats=own.first_repeats,
        error_column=tuple(split_list(keys)) if keys else (),
    ).with_error_of(own)
    curves = stored.refit(folder, options, fewest)
    if among_runs:
        curves = stored.by_resolved_label(curves, folder.manifest.varied)
    return Source(path, curves, options, folder.manifest.study)


def _read_table(path: str, request: Request) -> Source:
    checks, options = all_checks(), request.question.options
    tables = read_curves(path, _reading(request), checks.columns, options.limits)
    if tables[0].second:
        surfaces = [Surface(JointFit(data, options)) for data in tables]
        return Source(source_name(path), [], options, surfaces=surfaces)
    curves = [Curve(Fit(one, options, checks).with_floor_if_shown()) for one in tables]
    return Source(source_name(path), curves, options)


def _reading(request: Request) -> Reading:
    return Reading(**request.reading, limit=request.question.options.limit)


def _folder_of(path: str) -> str:
    """A run's description stands for the run."""
    file = Path(path)
    return str(file.parent) if file.name == "run.json" and _is_run(f"{file.parent}/jobs") else path


def _is_run(path: str) -> bool:
    return path != "-" and os.path.isdir(anchored(os.path.expanduser(path)))  # noqa: PTH111, PTH112
