"""`fit` and `compare` on tables."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ratecli.activations import ACTIVATIONS
from ratecli.cli import curves
from ratecli.cli.flags import Flags, Output
from ratecli.cli.request import Request
from ratecli.errors import InputError
from ratecli.rates.fit import Fit
from ratecli.report.results import Curve
from ratecli.tables.arms import read_families
from ratecli.tables.columns import Reading
from ratecli.tables.curves import read_curves
from ratecli.tables.files import source_name
from ratecli.usercode import is_reference


def are_sources(arms: Sequence[str]) -> bool:
    """Whether a comparison's arms are tables. An activation's name wins over a file's."""
    tables = [arm for arm in arms if _is_source(arm)]
    if tables and (others := [arm for arm in arms if _is_activation(arm)]):
        raise InputError(
            f"{others[0]} is an activation and {tables[0]} a table, and arms must be of one kind. "
            f"For a file of that name, write ./{others[0]}."
        )
    return bool(tables)


def fit_sources(flags: Flags, view: curves.View, paths: Sequence[str]) -> Output:
    request = Request.of(flags, tables=True)
    if paths[0] in ACTIVATIONS and not Path(paths[0]).exists():
        raise InputError(f"There is no file {paths[0]}. To train, write --activation {paths[0]}.")
    reading = Reading(**request.settings)
    tables = (
        read_families(paths, reading) if view == "comparison" else [read_curves(paths[0], reading)]
    )
    families = [[Curve(Fit(data, request.options)) for data in table] for table in tables]
    fits = [curve.fit for family in families for curve in family]
    bare = [fit for fit in fits if fit.alpha is None]
    if len(fits) - len(bare) < (2 if view == "comparison" else 1):
        data = bare[0].data
        sizes = set(data.size[data.error > 0].tolist())
        request.options.check_sizes(sizes, f"Measure {data.label} at more, or check the columns.")
    sources = list(map(source_name, paths))
    sweep = curves.conclude(request, view, families, {"sources": sources, **asdict(reading)})
    yield from curves.report(request, view, sweep)
    yield curves.status(sweep)


def _is_activation(arm: str) -> bool:
    return all(name.strip() in ACTIVATIONS or is_reference(name) for name in arm.split(","))


def _is_source(arm: str) -> bool:
    """What looks like neither is taken for a misspelled activation."""
    return not _is_activation(arm) and (
        arm == "-" or "." in arm or "/" in arm or Path(arm).exists()
    )
