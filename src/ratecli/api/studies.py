"""Measure and load from Python, as the commands run and fit do."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ratecli.api.arrays import Difference, Rate
from ratecli.app.arms import check_comparable
from ratecli.app.comparing import plan_comparison
from ratecli.app.config import read_config
from ratecli.app.flags import ALL, COMPARISON, FIT, GATE, NAMES, READING, STUDY_KEYS
from ratecli.app.precision import finish
from ratecli.app.request import Request
from ratecli.app.sources import analyse_sources
from ratecli.app.studying import study_of
from ratecli.app.work import Work
from ratecli.core.analysis import Analysis
from ratecli.errors import NO_TORCH, InputError, RunError
from ratecli.render import as_json, markup
from ratecli.render.formats import FORMATS
from ratecli.stats.compare import compare
from ratecli.stats.gate import Ruling
from ratecli.usercode import afresh

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Report:
    """What `measure` or `load` found. Printed, it is the command's output."""

    _analysis: Analysis
    _format: str = "table"

    @cached_property
    def fits(self) -> list[Rate]:
        """One for each curve. If a curve has too few errors for an exponent, its alpha is NaN."""
        joint = list(map(Rate.of_surface, self._analysis.surfaces))
        return joint or list(map(Rate.of, self._analysis.fits))

    @cached_property
    def comparisons(self) -> list[Difference]:
        """Every pair of curves, if they measure the same thing."""
        pairs, fits = self._analysis.comparisons, self._analysis.fits
        if self._analysis.view not in ("comparison", "joint"):
            with suppress(InputError):
                check_comparable([fit.data for fit in fits])
                pairs = compare(fits) if len({fit.plain.options for fit in fits}) == 1 else []
        return list(map(Difference.of, pairs))

    @property
    def measurements(self) -> list[dict[str, Any]]:
        """A row for each size and seed, as in the JSON; `pandas.DataFrame` takes the list."""
        return [row.cells() for curve in self._analysis.curves for row in curve.rows]

    @property
    def gate(self) -> Ruling | None:
        """Its `result` is pass, fail or inconclusive, and `reason` says why."""
        return self._analysis.ruling

    def to_dict(self) -> dict[str, Any]:
        return json.loads(as_json.text(self._analysis))

    def plot(self) -> "Figure":
        from ratecli.render.figures.exponents import best_figure

        return best_figure(self._analysis)

    def __repr__(self) -> str:
        return FORMATS[self._format](self._analysis).rstrip("\n")

    def _repr_markdown_(self) -> str:
        return markup.markdown(self._analysis)


def measure(*, compare: bool = False, **settings: Any) -> Report:
    """Run the study that these keys would make in a file, with underscores for dashes.

    `target`, `activation` and `model` may be functions. With `compare`, as in that command, the
    output has the differences, and a gate bounds them. Bad input raises InputError.
    """
    with _request(settings, "run", [*STUDY_KEYS, *COMPARISON]) as request:
        if request.dry_run:
            raise InputError("measure makes no dry run. Drop --dry-run, or use the command run.")
        work = (
            plan_comparison(request, {})
            if compare or request.question.versus
            else Work.plan(request, study_of(request, {}), "fit")
        )
        return _report(request, finish(work))


def load(
    source: str | PathLike[str], *more: str | PathLike[str], compare: bool = False, **options: Any
) -> Report:
    """Fit a run folder or a table, or compare several. The options are the commands' flags."""
    keys = *READING, "dim", *FIT, *GATE, *NAMES, *COMPARISON, "format", "json", "plot", "quiet"
    with _request(options, "fit", keys) as request:
        view: Any = "comparison" if compare or more or request.question.versus else "fit"
        paths = [str(Path(path).expanduser()) for path in (source, *more)]
        return _report(request, analyse_sources(request, view, paths))


@contextmanager
def _request(keywords: dict[str, Any], command: str, keys: Collection[str]) -> Iterator[Request]:
    """An error names keywords where the command line's would name flags."""

    def keyword(flag: re.Match[str]) -> str:
        return name if (name := flag[1].replace("-", "_")) in (*ALL, "vary") else flag[0]

    selection = {"case": str(case)} if (case := keywords.pop("case", None)) else {}
    try:
        with afresh(), read_config(keywords, command, keys).under(selection) as flags:
            yield Request.of(flags, reads=command == "fit", measures=command != "fit")
    except (InputError, RunError) as error:
        error.args = (re.sub(r"--([a-z][a-z-]*)", keyword, str(error)),)
        raise
    except ModuleNotFoundError as error:
        raise RunError(NO_TORCH) if error.name == "torch" else error from None


def _report(request: Request, analysis: Analysis) -> Report:
    report = Report(analysis, request.format)
    if request.plot:
        request.draw(report.plot())
    return report
