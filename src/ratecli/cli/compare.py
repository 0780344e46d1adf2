from typing import Annotated

import typer

from ratecli.cli.flags import Flags, Output, all_but, takes
from ratecli.cli.request import Request


@takes(all_but("save"))
def compare(
    flags: Flags,
    activations: Annotated[
        list[str] | None,
        typer.Argument(metavar="ACTIVATION...", help="Two or more to compare.", show_default=False),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Compare the values of any one setting instead.",
            rich_help_panel="Arguments",
        ),
    ] = None,
) -> Output:
    """Compare exponents on the same seeds and data.

    Examples: ratecli compare relu tanh; ratecli compare --vary depth=2,4
    """
    from ratecli.cli import sweeps
    from ratecli.experiment.arms import make_arms
    from ratecli.report import terminal

    request = Request.of(flags)
    varied, arms = make_arms(request.settings, activations or [], vary or [])
    yield from sweeps.measure_exponents(request, arms, terminal.comparison, varied)
