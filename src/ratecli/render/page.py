"""A run's report: a Markdown page, with its tables in LaTeX and its figures as PDF and PNG."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial

from matplotlib.figure import Figure

from ratecli.core.analysis import Analysis
from ratecli.core.curves import grouped
from ratecli.core.subject import Grid, Result
from ratecli.render import forecasts, grids, joint, lines, markup, verdicts, words
from ratecli.render.figures import exponents, rates
from ratecli.render.figures.canvas import encoded
from ratecli.render.markup import in_markdown, markdown_table
from ratecli.version import __version__
from ratecli.wording import count, listing

# Those that a report may lack.
FILES = r"(exponents|differences|forecasts|rates(-\d+)?)\.(tex|pdf|png)"
_MOST_IN_A_PANEL = 6  # curves

Drawing = tuple[str, str, Callable[[], Figure]]  # with its name and caption


def documents(analysis: Analysis, title: str) -> dict[str, bytes]:
    """By file name, the page first."""
    drawings = list(_drawings(analysis))
    tables = _tables(analysis)
    theories = () if analysis.surfaces else lines.theories(analysis)
    blocks = [
        f"# {in_markdown(analysis.title or title)}",
        "## Exponents",
        *map(in_markdown, markup.fitted(analysis)),
        *(markdown_table(tables[name]) for name in ("exponents", "forecasts") if name in tables),
        _items([text for _, text in theories], "Theory: "),
        *_comparison(analysis),
        "## Warnings",
        _items(list(markup.warnings(analysis))) or "None.",
        "## Figures",
        *(f"![{name}]({name}.png)\n\n{in_markdown(text)}" for name, text, _ in drawings),
        "## Errors",
        markdown_table(tables["errors"]),
        "## Settings",
        markdown_table(
            grids.settings(analysis.subjects, analysis.settings.get("against")) + _options(analysis)
        ),
        in_markdown(_provenance([r for curve in analysis.curves for r in curve.results])),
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
    tables = {"errors": grids.side_by_side(analysis.fits, "", spread=True)}
    if len(analysis.surfaces) == 1:
        tables["errors"] = joint.errors(analysis.surfaces[0], spread=True)
    if analysis.surfaces:
        tables["exponents"] = joint.exponents(analysis.surfaces)
    else:
        tables["exponents"] = grids.summary(analysis)
    if analysis.comparisons:
        tables["differences"] = grids.differences(analysis.comparisons)
    if answers := forecasts.of_all(analysis):
        tables["forecasts"] = forecasts.grid(answers)
    return tables


def _drawings(analysis: Analysis) -> Iterator[Drawing]:
    """They have no titles, since a paper gives them captions."""
    if analysis.surfaces:
        caption = f"The {joint.subject(analysis.surfaces[0].fit)}, with the fitted law as lines."
        yield "rates", caption, partial(rates.surfaces, analysis, titled=False)
        return
    if exponents.suits(analysis):
        caption = f"Each exponent, with its {words.interval_name(analysis.fits[0].level)}."
        yield "exponents", caption, partial(exponents.exponents, analysis, titled=False)
    curves = [curve for curve in analysis.curves if curve.fit.sizes]
    groups, panels = [curves], rates.panels(analysis)
    if len(panels) > rates.MOST_PANELS or any(len(panel) > _MOST_IN_A_PANEL for panel in panels):
        kinds = grouped(curves, lambda curve: curve.quantity)
        groups = [group for kind in kinds for group in exponents.series(analysis, kind).values()]
    for number, group in enumerate(filter(None, groups), 1):
        part = replace(analysis, curves=group)
        caption = (
            f"The {words.subject(part.fits)}, for {listing([f.label for f in part.fits])}: "
            "every run, the averages, and each fitted law in its confidence band."
        )
        name = "rates" if len(groups) == 1 else f"rates-{number}"
        yield name, caption, partial(rates.rates, part, titled=False)


def _comparison(analysis: Analysis) -> Iterator[str]:
    if analysis.comparisons:
        yield "## Differences"
        yield markdown_table(grids.differences(analysis.comparisons))
        yield in_markdown(verdicts.of_comparison(analysis))


def _options(analysis: Analysis) -> Grid:
    options = analysis.judged[0].plain.options
    ends = ":".join("" if end is None else f"{end:g}" for end in options.range)
    averages = " / ".join(dict.fromkeys(fit.options.average for fit in analysis.fits))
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


def _items(texts: list[str], heading: str = "") -> str:
    return "\n".join(f"- {heading}{in_markdown(text)}" for text in texts)
