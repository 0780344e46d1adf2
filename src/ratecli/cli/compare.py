from typing import Annotated

import typer

from ratecli.app.flags import COMPARISON, CONSTRUCTION, Flags, all_but
from ratecli.cli.command import Output, takes


@takes([*all_but("save", *CONSTRUCTION), *COMPARISON])
def compare(
    flags: Flags,
    arms: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ARM...]",
            help="Any mixture of activations, models, tables and runs; or one table or run that "
            "holds several curves.",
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
    """Compare activations, models, settings, tables or runs.

    Each thing compared is an arm. Arms that are measured get the same seeds and data.

    $ ratecli compare relu tanh
    $ ratecli compare tanh kernel
    $ ratecli compare --vary depth=2,4
    $ ratecli compare examples/learning_curves.csv --by model
    """
    from ratecli.app.comparing import Arms, plan_comparison, varied_by_arguments
    from ratecli.app.request import Request
    from ratecli.cli.show import show_sources
    from ratecli.cli.sweeps import measured

    named = Arms.of(arms or [])
    if named.sources and not (named.measured or vary):
        yield from show_sources(flags, "comparison", named.sources)
        return
    varied = varied_by_arguments(flags, named, vary or [])
    yield from measured(
        plan_comparison(Request.of(flags, reads=bool(named.sources)), varied, named)
    )
