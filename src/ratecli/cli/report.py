from pathlib import Path
from typing import Annotated

import typer

from ratecli.app.flags import FIT, NAMES, Flag, Flags
from ratecli.cli.command import Output, takes


@takes(
    [*FIT, *NAMES, "format", "json", "quiet", "traceback"],
    format=Flag("NAME", "table (default) lists the files, and json adds the results."),
)
def report(
    flags: Flags,
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A folder that --out made.", show_default=False)
    ],
    to: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Write here. Default: RUN/report.", rich_help_panel="Output"
        ),
    ] = None,
) -> Output:
    """Write a page, LaTeX tables and PDF figures from a run.

    The fit's options default to those of the last command that ran all its curves.

    $ ratecli report runs/smoothness
    """
    from ratecli.app.request import Request
    from ratecli.app.stored import write_report
    from ratecli.render import as_json, console, terminal
    from ratecli.render.layout import printable

    request = Request.of(flags, formats=("table", "json"))
    analysis, written = write_report(run, to, request.question, flags.keys() & FIT)
    console.note(terminal.remarks(analysis), request.quiet)
    if request.format == "json":
        yield as_json.text(analysis, files=written)
    else:
        yield "".join(f"{printable(path)}\n" for path in written)
