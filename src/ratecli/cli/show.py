"""Print an analysis, with its notes and its figure."""

from collections.abc import Sequence

from ratecli.app.flags import Flags
from ratecli.app.request import Request
from ratecli.app.sources import analyse_sources
from ratecli.cli.command import Output
from ratecli.core.analysis import Analysis, View
from ratecli.render import console, terminal, words
from ratecli.render.formats import FORMATS

_STATUSES = {"pass": 0, "fail": 1, "inconclusive": 3}


def show(request: Request, analysis: Analysis) -> Output:
    yield FORMATS[request.format](analysis)
    if request.format in ("csv", "latex"):
        console.note(terminal.remarks(analysis), quiet=False)
    if request.format != "table" and any(map(words.might_be_deterministic, analysis.fits)):
        hint = "hint: there is one value per size. If nothing is random, use --deterministic."
        console.note(hint, request.quiet)
    if request.plot:
        from ratecli.render.figures.exponents import best_figure

        request.draw(best_figure(analysis))


def show_sources(flags: Flags, view: View, paths: Sequence[str]) -> Output:
    request = Request.of(flags, reads=True, measures=False)
    yield from show(request, analysis := analyse_sources(request, view, paths))
    yield status(analysis)


def status(analysis: Analysis) -> int:
    return _STATUSES[analysis.ruling.result] if analysis.ruling else 0
