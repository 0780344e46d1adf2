from typing import Annotated

import typer

from ratecli.cli.flags import Flags, Output, all_but, takes
from ratecli.cli.request import Request


@takes(all_but("save"))
def compare(
    flags: Flags,
    arms: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ARM...",
            help="Two or more activations, or tables; or one table with several curves.",
            show_default=False,
        ),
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
    """Compare the exponents of activations, settings or tables.

    Arms that are measured get the same seeds and data.

    Examples: ratecli compare relu tanh; ratecli compare --vary depth=2,4;
    ratecli compare old.csv new.csv --min -0.05
    """
    from ratecli.cli import sources, sweeps
    from ratecli.experiment.arms import make_arms

    if arms and sources.are_sources(arms):
        yield from sources.fit_sources(flags | ({"vary": vary} if vary else {}), "comparison", arms)
        return
    request = Request.of(flags)
    varied, experiments = make_arms(request.settings, arms or [], vary or [])
    yield from sweeps.measure_exponents(request, "comparison", experiments, varied)
