from typing import Annotated

import typer

from ratecli.app.flags import (
    COMPARISON,
    FIT,
    GATE,
    NAMES,
    PRECISION,
    RUNNING,
    Flag,
    Flags,
    override,
)
from ratecli.cli.command import Output, takes

_SIZES = "sizes", "step_sizes", "repeats", *PRECISION, "seed", "timeout"
_OUTPUT = "format", "json", "plot", "quiet", "traceback"


@takes(
    [*_SIZES, "error_column", *FIT, *COMPARISON, *GATE, *RUNNING, "config", *NAMES, *_OUTPUT],
    repeats=Flag("R", "Runs at each size. Default: 8, or 1 for a command without {seed}."),
    seed=Flag("SEED", "Decides the seeds that are filled in. Default: 0, for 0, 1, 2 and so on."),
    error_column=Flag("NAME,...", "The keys of the JSON to fit, one curve each. Default: error."),
    jobs=Flag("J", "Runs at one time. Default: one for each core."),
    title=Flag("TEXT", "The figure's title."),
)
def sweep(
    flags: Flags,
    commands: Annotated[
        list[str],
        typer.Argument(
            metavar="COMMAND...",
            help="A shell command in quotes, in which {size} and {seed} are filled in. Its last "
            'line is the error: a number, or JSON such as {"error": 0.01}. Several are compared.',
            show_default=False,
        ),
    ],
) -> Output:
    """Run your program at several sizes, and fit its error.

    $ ratecli sweep 'python examples/quadrature.py simpson {size}' --sizes 8..128
    $ ratecli sweep 'python examples/monte_carlo.py {size} {seed}' --sizes 16..4096
    """
    from ratecli.app.comparing import plan_comparison
    from ratecli.app.request import Request
    from ratecli.cli import sweeps

    override(flags, "command")
    if len(commands) == 1:
        yield from sweeps.sweep(flags, "fit", command=commands[0])
    else:
        yield from sweeps.measured(plan_comparison(Request.of(flags), {"command": commands}))
