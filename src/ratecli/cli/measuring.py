"""The commands that measure curves, or fit stored ones."""

from pathlib import Path
from typing import Annotated

import typer

from ratecli.cli.command import Call, argument, takes
from ratecli.settings import (
    COMPARISON,
    CONSTRUCTION,
    DATA,
    FIT,
    GATE,
    NAMES,
    PRECISION,
    RUNNING,
    SAMPLES_ONLY,
    STUDY_KEYS,
    TABLE,
    all_but,
)
from ratecli.wording import printable

_OUTPUT = "format", "json", "plot", "quiet", "traceback"


@takes([*all_but("save", *CONSTRUCTION), "within"])
def fit(
    call: Call,
    source: Annotated[
        str | None,
        argument(
            "[SOURCE]",
            "Fit this run folder or table of errors, and train nothing. - is standard input.",
        ),
    ] = None,
) -> int:
    """Fit the exponent of a curve, measured or stored.

    $ ratecli fit --activation gelu
    $ ratecli fit --against width --activation tanh --depth 3 --smoothness 2
    $ ratecli fit --data examples/pendulum.csv --response period
    $ ratecli fit examples/learning_curves.csv --by model --min 0.7
    """
    from ratecli.study.request import Arms

    return call.carry_out("fit", arms=Arms() if source is None else Arms([source], [source]))


@takes([*all_but("save", *CONSTRUCTION), *COMPARISON])
def compare(
    call: Call,
    arms: Annotated[
        list[str] | None,
        argument(
            "[ARM...]",
            "Any mixture of activations, models, tables and runs; or one table or run that "
            "holds several curves.",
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
) -> int:
    """Compare activations, models, settings, tables or runs.

    Each thing compared is an arm. Arms that are measured get the same seeds and data.

    $ ratecli compare relu tanh
    $ ratecli compare tanh kernel
    $ ratecli compare --vary depth=2,4
    $ ratecli compare examples/learning_curves.csv --by model
    """
    from ratecli.study.request import Arms, vary_by_arguments

    vary_by_arguments(call.flags, named := Arms.of(arms or []), vary or [])
    return call.carry_out("comparison", arms=named)


@takes(all_but("against", "save", "limit", *SAMPLES_ONLY, *CONSTRUCTION, *TABLE, *DATA, *GATE))
def approx(call: Call) -> int:
    """List every training's error against width.

    $ ratecli approx --activation tanh --smoothness 2 --format csv
    """
    return call.carry_out("measurements", against="width")


@takes(all_but("against", "problem", "save", "widths", "points", *CONSTRUCTION, *TABLE, *GATE))
def generalize(call: Call) -> int:
    """List every training's error against sample size.

    $ ratecli generalize --activation tanh --samples 128..1024 --format csv
    """
    return call.carry_out("measurements", against="samples")


_SIZES = "sizes", "step_sizes", "repeats", *PRECISION, "seed", "timeout"


@takes(
    [*_SIZES, "error_column", *FIT, *COMPARISON, *GATE, *RUNNING, "config", *NAMES, *_OUTPUT],
    repeats="Runs at each size. Default: 8, or 1 for a command without {seed}.",
    seed="Decides the seeds that are filled in. Default: 0, for 0, 1, 2 and so on.",
    error_column="The keys of the JSON to fit, one curve each. Default: error.",
    jobs="Runs at one time. Default: one for each core.",
    title="The figure's title.",
)
def sweep(
    call: Call,
    commands: Annotated[
        list[str],
        argument(
            "COMMAND...",
            "A shell command in quotes, in which {size} and {seed} are filled in. Its last "
            'line is the error: a number, or JSON such as {"error": 0.01}. Several are compared.',
        ),
    ],
) -> int:
    """Run your program at several sizes, and fit its error.

    $ ratecli sweep 'python examples/quadrature.py simpson {size}' --sizes 8..128
    $ ratecli sweep 'python examples/monte_carlo.py {size} {seed}' --sizes 16..4096
    """
    from ratecli.study.config import override

    override(call.flags, "command")
    if len(commands) == 1:
        return call.carry_out("fit", command=commands[0])
    call.flags["vary"] = {"command": commands} | call.flags.get("vary", {})
    return call.carry_out("comparison")


@takes(
    STUDY_KEYS,
    plot="Draw the exponents against a varied number, or else the errors: .png, .pdf or .svg.",
)
def run(
    call: Call,
    config: Annotated[
        str,
        argument(
            "STUDY.yaml",
            "Settings under their flags' names, and a vary: mapping from settings to lists. "
            "Flags win over it.",
        ),
    ],
) -> int:
    """Run a study, and fit an exponent for each of its curves.

    $ ratecli run examples/smoothness.yaml --out runs/smoothness
    """
    return call.carry_out("fit")


@takes(
    [*FIT, "within", *NAMES, "format", "json", "quiet", "traceback"],
    format="table (default) lists the files, and json adds the results.",
)
def report(
    call: Call,
    run: Annotated[Path, argument("RUN", "A folder that --out made.")],
    to: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Write here. Default: RUN/report.", rich_help_panel="Output"
        ),
    ] = None,
) -> int:
    """Write a page, LaTeX tables and PDF figures from a run.

    The fit's options default to those of the last command that ran all its curves.

    $ ratecli report runs/smoothness
    """
    from ratecli import console
    from ratecli.render import as_json, page, terminal
    from ratecli.study.request import Request
    from ratecli.study.sources import as_last_shown

    request = Request.of(call.flags, "fit", ("table", "json"))
    analysis = as_last_shown(run.expanduser(), request)
    written = page.write_report(analysis, run.expanduser(), to)
    console.note(terminal.remarks(analysis), request.output.quiet)
    listed = "".join(f"{printable(path)}\n" for path in written)
    call.write(as_json.text(analysis, files=written) if request.output.format == "json" else listed)
    return 0
