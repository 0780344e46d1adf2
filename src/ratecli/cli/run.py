from typing import Annotated

import typer

from ratecli.cli.command import takes
from ratecli.cli.flags import TABLE, Flag, Flags, Output, all_but
from ratecli.cli.request import Request


@takes(
    all_but("config", "save", *TABLE),
    plot=Flag(
        "FILE",
        "Draw the exponents against a varied number, or else the errors: .png, .pdf or .svg.",
    ),
)
def run(
    flags: Flags,
    config: Annotated[
        str,
        typer.Argument(
            metavar="STUDY.yaml",
            help="Settings under their flags' names, and a vary: mapping from settings to lists. "
            "Flags win over it.",
            show_default=False,
        ),
    ],
) -> Output:
    """Run a study, and fit an exponent for each of its curves.

    $ ratecli run examples/smoothness.yaml --out runs/smoothness
    """
    from ratecli.cli import sweeps
    from ratecli.cli.work import study_of
    from ratecli.experiment.resolve_construction import resolve_either_kind

    request = Request.of(flags)
    study = study_of(request, request.vary, resolve_either_kind)
    yield from sweeps.measure_exponents(request, "fit", study)
