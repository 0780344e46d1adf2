from typing import Annotated

import typer

from ratecli.app.flags import Flag, Flags, override
from ratecli.cli.command import Output, takes
from ratecli.errors import InputError

_DATA = (
    "target",
    "dim",
    "smoothness",
    "noise",
    "inputs",
    "samples",
    "seed",
    "frequency_scale",
    "intrinsic_dim",
)


@takes(
    [*_DATA, "config", "format", "json", "plot", "save", "quiet", "traceback"],
    target=Flag("TARGET", "The same as the argument."),
    dim=Flag("D", "Input dimension. Default: 5 for fourier and compositional, else 1."),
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
            help="fourier (default), sobolev, lacunary, cusp, compositional, quadratic, a formula "
            "in x1..xd, a saved target, or file.py:function.",
            show_default=False,
        ),
    ] = None,
) -> Output:
    """Make a target function and describe it.

    $ ratecli target sobolev --smoothness 2 --plot target.png
    """
    from ratecli.app.request import Request
    from ratecli.app.single import describe_target
    from ratecli.render import as_csv, single

    sampled = "samples" in flags
    if not sampled and ("noise" in flags or flags.get("format") == "csv"):
        raise InputError("--noise and --format csv are for a data set. Add --samples N.")
    if name is not None:
        override(flags, "target")
        if "target" in flags:
            raise InputError("The target is named twice. Drop --target.")
        flags["target"] = name
    request = Request.of(flags, formats=("csv" if sampled else "table", "json"))
    found = describe_target(request, sampled)
    if request.format == "json":
        yield single.described_json(found)
    else:
        yield as_csv.sample(*found.sample) if found.sample else single.described_text(found)
