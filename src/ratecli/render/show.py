"""Show: an outcome as the text of a format, and as the files that were asked for."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ratecli import console
from ratecli.render import as_csv, as_json, markup, plans, single, terminal, words
from ratecli.settings.request import Output
from ratecli.study.analysis import Analysis
from ratecli.study.pipeline import Outcome, Share
from ratecli.study.request import Request
from ratecli.study.single import OneModel
from ratecli.study.work import DryRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS: dict[str, Callable[[Analysis], str]] = {  # by the name that --format takes
    "table": terminal.text,
    "json": as_json.text,
    "csv": as_csv.text,
    "markdown": markup.markdown,
    "latex": markup.latex,
}
ONE_MODEL_FORMATS = {"table": single.trained_text, "json": single.trained_json}


def show(request: Request, write: Callable[[str], None], outcome: Outcome) -> None:
    """Write an outcome and its files as the command line does. Notes go to standard error."""
    name = request.output.format
    if isinstance(outcome, DryRun):
        write(plans.json(outcome) if name == "json" else plans.text(outcome))
    elif isinstance(outcome, Share):
        write(plans.share_json(outcome) if name == "json" else plans.share_text(outcome))
    elif request.view == "training":
        write_model(request.output, one := OneModel.of(outcome))
        write(ONE_MODEL_FORMATS[name](one))
    else:
        write(FORMATS[name](outcome))
        if name in ("csv", "latex"):
            console.note(terminal.remarks(outcome), quiet=False)
        if name != "table" and any(map(words.might_be_deterministic, outcome.fits)):
            hint = "hint: there is one value per size. If nothing is random, use --deterministic."
            console.note(hint, request.output.quiet)
        write_files(request.output, outcome)


def write_files(output: Output, analysis: Analysis) -> None:
    """Write the files of --plot and --save. With no rate, a lone construction draws its network."""
    if analysis.view == "construction" and len(analysis.rows) == 1 and (output.save or output.plot):
        write_model(output, OneModel.of(analysis))
    elif output.plot:
        from ratecli.render.figures.choice import best_figure

        write_figure(output, best_figure(analysis))


def write_model(output: Output, one: OneModel) -> None:
    if output.save:
        console.write_file(Path(output.save), one.as_bytes(), output.quiet)
    if output.plot:
        from ratecli.render.figures import functions

        with one.subject.fitting(one.job):
            write_figure(
                output, functions.network(one.target, one.fitted.predict, one.line_of_points)
            )


def write_figure(output: Output, figure: "Figure") -> None:
    from ratecli.render.figures.canvas import encoded

    path = Path(str(output.plot))
    console.write_file(path, encoded(figure, path.suffix[1:].lower()), output.quiet)
