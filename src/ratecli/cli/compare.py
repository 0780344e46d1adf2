from typing import Annotated

import typer

from ratecli.app.flags import CONSTRUCTION, Flags, all_but
from ratecli.cli.command import Output, takes


@takes([*all_but("save", *CONSTRUCTION), "versus"])
def compare(
    flags: Flags,
    arms: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ARM...]",
            help="Two or more activations, tables or runs; or one that holds several curves.",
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
    """Compare activations, settings, tables or runs.

    Arms that are measured get the same seeds and data.

    $ ratecli compare relu tanh
    $ ratecli compare --vary depth=2,4
    $ ratecli compare examples/learning_curves.csv --by model
    """
    from ratecli.app.sources import are_sources
    from ratecli.cli.show import show_sources

    if arms and are_sources(arms):
        yield from show_sources(flags | ({"vary": vary} if vary else {}), "comparison", arms)
        return

    from ratecli.app.comparing import plan_comparison, varied_by_arguments
    from ratecli.app.request import Request
    from ratecli.cli.sweeps import measured

    varied = varied_by_arguments(flags, arms or [], vary or [])
    yield from measured(plan_comparison(Request.of(flags), varied))
