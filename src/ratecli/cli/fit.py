from typing import Annotated

import typer

from ratecli.cli.flags import Flags, Output, all_but, takes
from ratecli.cli.request import Request


@takes(all_but("save"))
def fit(
    flags: Flags,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]",
            help="A table to fit instead of training: CSV, TSV, aligned text, JSON or JSON Lines; "
            "- for standard input.",
            show_default=False,
        ),
    ] = None,
) -> Output:
    """Fit the exponent of a curve, measured or from a table.

    Examples: ratecli fit --activation gelu; ratecli fit results.csv --min 0.9
    """
    if source is not None:
        from ratecli.cli.sources import fit_sources

        yield from fit_sources(flags, "fit", [source])
        return

    from ratecli.cli import sweeps
    from ratecli.experiment.resolve import resolve

    request = Request.of(flags)
    experiment = resolve(request.settings)
    yield from sweeps.measure_exponents(request, "fit", {experiment.activation: experiment})
