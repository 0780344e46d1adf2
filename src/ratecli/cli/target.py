from typing import Annotated

import typer

from ratecli.cli import console
from ratecli.cli.command import override, takes
from ratecli.cli.flags import Flag, Flags, Output
from ratecli.cli.request import Request
from ratecli.errors import InputError

_DATA = "target", "dim", "smoothness", "noise", "inputs", "samples", "seed"
_SUMMARY_POINTS = 4096


@takes(
    [*_DATA, "config", "format", "json", "plot", "save", "quiet", "traceback"],
    target=Flag("TARGET", "The same as the argument."),
    dim=Flag("D", "Input dimension. Default: 5 for fourier, else 1."),
    samples=Flag("N", "Draw a noisy data set of this size."),
    format=Flag("NAME", "table or json; with --samples, csv or json."),
    save=Flag("FILE", "Save the target as JSON, for --target FILE."),
)
def target(
    flags: Flags,
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[TARGET]",
            help="fourier (default), sobolev, lacunary, cusp, quadratic, a formula in x1..xd, "
            "a saved target, or file.py:function.",
            show_default=False,
        ),
    ] = None,
) -> Output:
    """Make a target function and describe it.

    $ ratecli target sobolev --smoothness 2 --plot target.png
    """
    from ratecli.experiment.data import draw_inputs, noisy_sample
    from ratecli.experiment.resolve import resolve
    from ratecli.report import as_csv, as_json, terminal
    from ratecli.report.results import Described
    from ratecli.targets.saved import serialise

    sampled = "samples" in flags
    if not sampled and ("noise" in flags or flags.get("format") == "csv"):
        raise InputError("--noise and --format csv are for a data set. Add --samples N.")
    if name is not None:
        override(flags, "target")
        if "target" in flags:
            raise InputError("The target is named twice. Drop --target.")
    request = Request.of(flags, formats=("csv" if sampled else "table", "json"))
    experiment = resolve(request.settings | ({} if name is None else {"target": name}))
    if sampled and len(experiment.samples) > 1:
        raise InputError(
            "target takes one size in --samples. A smaller set is a larger one's start."
        )

    seed = experiment.seeds[0]
    function = experiment.draw_target(seed)
    if request.save:
        console.write_file(request.save, serialise(function), request.quiet)
    values = function(draw_inputs(experiment, seed, _SUMMARY_POINTS))
    sample = noisy_sample(experiment, seed, experiment.samples[0]) if sampled else None
    result = Described(experiment, function, values, sample)
    if request.format == "json":
        yield as_json.described(result)
    else:
        yield as_csv.sample(*sample) if sample else terminal.described(result)
    if request.plot:
        from ratecli.report.figures import functions

        console.write_file(
            request.plot, functions.target(result, request.figure_kind), request.quiet
        )
