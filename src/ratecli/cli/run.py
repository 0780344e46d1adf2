from typing import Annotated

import typer

from ratecli.app.flags import STUDY_KEYS, Flag, Flags
from ratecli.cli.command import Output, takes


@takes(
    STUDY_KEYS,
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
    from ratecli.cli.sweeps import sweep

    yield from sweep(flags, "fit")
