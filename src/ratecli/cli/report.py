import re
from pathlib import Path
from typing import Annotated

import typer

from ratecli import files
from ratecli.cli.command import takes
from ratecli.cli.flags import FIT, Flag, Flags, Output
from ratecli.cli.request import Request


@takes(
    [*FIT, "format", "json", "quiet", "traceback"],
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
    from dataclasses import replace

    from ratecli.cli import curves, stored
    from ratecli.report import as_json, page
    from ratecli.report.layout import printable
    from ratecli.runs.folder import REPORT, Folder

    request, folder = Request.of(flags, formats=("table", "json")), Folder.open(run.expanduser())
    manifest, chosen = folder.manifest, {name: getattr(request.options, name) for name in FIT}
    options = replace(manifest.fit, **{name: chosen[name] for name in FIT if name in flags})
    measured, results = stored.refit(folder, options, fewest=1, own_averages="average" not in flags)
    if options.range != (None, None):
        curves.require_exponents(measured, fewest=1)
    compared = manifest.compared and len(measured) > 1
    sweep = curves.conclude(
        replace(request, options=options),
        "comparison" if compared else "fit",
        [measured],
        manifest.study.settings(),
    )
    contents = page.documents(sweep, folder.path.resolve().name, results.values())
    place = to.expanduser() if to else folder.path / REPORT
    try:
        place.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise files.failure(place, error, "Name another folder with --to") from error
    for name, document in contents.items():
        files.write(place / name, document)
    for old in () if to else place.iterdir():
        if re.fullmatch(page.FILES, old.name) and old.name not in contents:
            old.unlink()  # a paper must not pick up its outdated numbers
    written = [str(place / name) for name in contents]
    curves.remark(sweep, request.quiet)
    if request.format == "json":
        yield as_json.sweep(sweep, files=written)
    else:
        yield "".join(f"{printable(path)}\n" for path in written)
