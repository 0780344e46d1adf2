"""A run's report: a Markdown page, with its tables in LaTeX and its figures as PDF and PNG."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from ratecli import files
from ratecli.render import forecasts, grids, lines, markup, verdicts, words
from ratecli.render.figures import exponents, joint, panels, rates
from ratecli.render.figures.canvas import encoded
from ratecli.render.figures.texts import NO_TITLE
from ratecli.render.markup import in_markdown, markdown_list, markdown_table
from ratecli.runs.folder import REPORT
from ratecli.study.analysis import Analysis
from ratecli.subjects.base import Grid, Result
from ratecli.version import __version__
from ratecli.wording import count, listing

# Those that a report may lack.
_FILES = r"(exponents|differences|forecasts|rates(-\d+)?)\.(tex|pdf|png)"
_MOST_PANELS = 6  # in a figure of the errors, which must fit on a page

Drawing = tuple[str, str, Callable[[], Figure]]  # with its name and caption


def write_report(analysis: Analysis, run: Path, to: Path | None) -> list[str]:
    """Write the report, by default into the run's own folder, and return its files' paths."""
    contents = _documents(analysis, run.resolve().name)
    place = to.expanduser() if to else run / REPORT
    try:
        place.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise files.failure(place, error, "Name another folder with --to") from error
    for name, document in contents.items():
        files.write(place / name, document)
    for old in () if to else place.iterdir():
        if re.fullmatch(_FILES, old.name) and old.name not in contents:
            old.unlink()  # a paper must not pick up its outdated numbers
    return [str(place / name) for name in contents]


def _documents(analysis: Analysis, title: str) -> dict[str, bytes]:
    """Return the contents of the report's files by name, with the page first."""
    drawings = list(_drawings(analysis))
    tables = _tables(analysis)
    blocks = [
        f"# {in_markdown(analysis.title or title)}",
        "## Exponents",
        *map(in_markdown, markup.fitted(analysis)),
        *(markdown_table(tables[name]) for name in ("exponents", "forecasts") if name in tables),
        markdown_list(f"Theory: {text}" for _, text in lines.theories(analysis)),
        *_comparison(analysis),
        "## Warnings",
        markdown_list(markup.warnings(analysis)) or "None.",
        "## Figures",
        *(f"![{name}]({name}.png)\n\n{in_markdown(text)}" for name, text, _ in drawings),
        "## Errors",
        markdown_table(tables["errors"]),
        "## Settings",
        markdown_table(
            grids.settings(analysis.subjects, analysis.settings.get("against")) + _options(analysis)
        ),
        in_markdown(_provenance([r for curve in analysis.measured for r in curve.results])),
    ]
    texts = {"report.md": "\n\n".join(filter(None, blocks)) + "\n"}
    texts |= {f"{name}.tex": markup.latex_table(grid) + "\n" for name, grid in tables.items()}
    texts["exponents.tex"] += markup.latex_notes(analysis)
    pictures = {
        f"{name}.{kind}": encoded(draw(), kind)
        for name, _, draw in drawings
        for kind in ("pdf", "png")
    }
    return {name: text.encode() for name, text in texts.items()} | pictures


def _tables(analysis: Analysis) -> dict[str, Grid]:
    errors = grids.side_by_side([curve.fit for curve in analysis.measured], "", spread=True)
    if len(analysis.curves) == 1 and analysis.curves[0].slices:
        errors = grids.by_width(analysis.curves[0], spread=True)
    tables = {"errors": errors, "exponents": grids.summary(analysis)}
    if analysis.comparisons:
        tables["differences"] = grids.differences(analysis.comparisons)
    if answers := forecasts.of_all(analysis):
        tables["forecasts"] = forecasts.grid(answers)
    return tables


def _drawings(analysis: Analysis) -> Iterator[Drawing]:
    """Yield the report's figures. They have no titles, since a paper gives them captions."""
    analysis = replace(analysis, title=NO_TITLE)
    if analysis.is_joint:
        caption = f"The {words.subject(analysis.fits)}, with the fitted law as lines."
        yield "rates", caption, partial(joint.figure, analysis)
        return
    if exponents.suits(analysis):
        caption = f"Each exponent, with its {words.interval_name(analysis.fits[0].level)}."
        found = panels.of_exponents(analysis, exponents.abscissa(analysis))
        yield "exponents", caption, partial(exponents.figure, analysis, found)
    found = panels.of_errors(analysis, most=len(analysis.curves))
    for number, first in enumerate(range(0, len(found), _MOST_PANELS), 1):
        part = found[first : first + _MOST_PANELS]
        fits = [curve.fit for panel in part for curve in panel.curves]
        caption = (
            f"The {words.subject(fits)}, for {listing([fit.label for fit in fits])}: "
            "every run, the averages, and each fitted law in its confidence band."
        )
        name = "rates" if len(found) <= _MOST_PANELS else f"rates-{number}"
        yield name, caption, partial(rates.figure, analysis, part)


def _comparison(analysis: Analysis) -> Iterator[str]:
    if analysis.comparisons:
        yield "## Differences"
        yield markdown_table(grids.differences(analysis.comparisons))
        yield in_markdown(verdicts.of_comparison(analysis))


def _options(analysis: Analysis) -> Grid:
    options = analysis.fits[0].plain.options
    ends = ":".join("" if end is None else f"{end:g}" for end in options.range)
    averages = " / ".join(dict.fromkeys(fit.average for fit in analysis.fits))
    rows = [["level", f"{options.level:g}"], ["average", averages]]
    if ends != ":":
        rows.append(["range", ends])
    if options.floor or analysis.settings.get("no_floor"):
        rows.append(["floor", str(options.floor).lower()])
    return rows


def _provenance(results: Collection[Result]) -> str:
    places = sorted({f"{result.device} ({result.engine} engine)" for result in results})
    versions = sorted({f"{name} {v}" for result in results for name, v in result.versions.items()})
    return (
        f"{count(len(results), 'job')} took {sum(r.seconds for r in results):,.0f} s in all, "
        f"on {listing(places)}, with {listing(versions)}. "
        f"Fitted by ratecli {__version__}."
    )
