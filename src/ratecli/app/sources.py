"""`fit` and `compare` on tables and run folders."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ratecli.activations import ACTIVATIONS
from ratecli.app.request import Request
from ratecli.core.analysis import Analysis, View, analyse, analyse_jointly, analyse_study
from ratecli.core.curves import Curve, require_exponents
from ratecli.core.surfaces import Surface
from ratecli.errors import InputError
from ratecli.stats.fit import Fit
from ratecli.stats.joint import JointFit
from ratecli.subjects.registry import all_checks
from ratecli.tables.arms import arrange
from ratecli.tables.columns import Reading
from ratecli.tables.curves import read_curves
from ratecli.tables.files import source_name
from ratecli.usercode import is_reference
from ratecli.wording import flag


def are_sources(arms: Sequence[str]) -> bool:
    """Whether a comparison's arms are tables or runs. An activation's name wins over a file's."""
    tables = [arm for arm in arms if _is_source(arm)]
    if tables and (others := [arm for arm in arms if _is_activation(arm)]):
        raise InputError(
            f"{others[0]} is an activation and {tables[0]} a table, and arms must be of one kind. "
            f"For a file of that name, write ./{others[0]}."
        )
    return bool(tables)


def analyse_sources(request: Request, view: View, paths: Sequence[str]) -> Analysis:
    paths, checks = list(map(_folder_of, paths)), all_checks()
    if paths[0] in ACTIVATIONS and not Path(paths[0]).exists():
        raise InputError(f"There is no file {paths[0]}. To train, write --activation {paths[0]}.")
    if paths.count("-") > 1:
        raise InputError("Standard input can be read only once. Save one table to a file.")
    if request.settings and all(map(_is_run, paths)):
        spelled = flag(next(iter(request.settings)))
        raise InputError(f"{spelled} is for reading a table, and {paths[0]} is a run. Drop it.")
    reading, sources = Reading(**request.settings), list(map(source_name, paths))
    fewest = 2 if view == "comparison" else 1
    settings: dict[str, Any] = {"sources": sources, **asdict(reading)}
    question, families = request.question, []
    for path in paths:
        if _is_run(path):
            from ratecli.app import stored
            from ratecli.runs.folder import Folder

            folder = Folder.open(Path(path).expanduser())
            options = replace(question.options, first_repeats=folder.manifest.fit.first_repeats)
            found, study = stored.refit(folder, options, fewest), folder.manifest.study
            if study.joint:
                _refuse_comparison(view)
                question = replace(question, options=options)
                return analyse_study(view, study, found, question, **settings)
            if len(paths) == 1:
                settings |= study.settings()
            elif all(map(_is_run, paths)):
                found = stored.by_resolved_label(found, folder.manifest.varied)
            families.append(found)
        else:
            tables = read_curves(path, reading, checks.columns, question.options.limits)
            if tables[0].second:
                _refuse_comparison(view)
                surfaces = [Surface(JointFit(data, question.options)) for data in tables]
                return analyse_jointly(surfaces, settings, question)
            families.append([Curve(Fit(data, question.options, checks)) for data in tables])
    if view == "comparison":
        families = _paired_up(sources, families, reading)
    require_exponents([curve for family in families for curve in family], fewest)
    return analyse(view, families, settings, question)


def _refuse_comparison(view: View) -> None:
    if view == "comparison":
        raise InputError("compare takes one size. For the joint law in two, use fit.")


def _paired_up(names: list[str], sources: list[list[Curve]], reading: Reading) -> list[list[Curve]]:
    owners = {curve.fit.data: curve for source in sources for curve in source}
    tables = [[curve.fit.data for curve in source] for source in sources]
    families = arrange(names, tables, side_by_side="," in (reading.error_column or ""))
    return [[owners[data].renamed(label) for label, data in family] for family in families]


def _folder_of(path: str) -> str:
    """A run's description stands for the run."""
    file = Path(path)
    return str(file.parent) if file.name == "run.json" and _is_run(f"{file.parent}/jobs") else path


def _is_run(path: str) -> bool:
    return path != "-" and os.path.isdir(os.path.expanduser(path))  # noqa: PTH111, PTH112 (any text)


def _is_activation(arm: str) -> bool:
    return all(name.strip() in ACTIVATIONS or is_reference(name) for name in arm.split(","))


def _is_source(arm: str) -> bool:
    """What looks like neither is taken for a misspelled activation."""
    return not _is_activation(arm) and (
        arm == "-" or "." in arm or "/" in arm or Path(arm).exists()
    )
