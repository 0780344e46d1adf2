from typing import Annotated

import typer

from ratecli.cli.command import takes
from ratecli.cli.flags import CONSTRUCTION, Flags, Output, all_but
from ratecli.cli.request import Request


@takes(all_but("save", *CONSTRUCTION))
def fit(
    flags: Flags,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]",
            help="Fit this instead of training: a run folder, or a table in CSV, TSV, aligned "
            "text, JSON or JSON Lines; - for standard input.",
            show_default=False,
        ),
    ] = None,
) -> Output:
    """Fit the exponent of a curve, measured or stored.

    $ ratecli fit --activation gelu
    $ ratecli fit --against width --activation tanh --smoothness 2 --metric linf
    $ ratecli fit examples/learning_curves.csv --by model --min 0.7
    """
    if source is not None:
        from ratecli.cli.sources import fit_sources

        yield from fit_sources(flags, "fit", [source])
        return

    from ratecli.cli import sweeps
    from ratecli.cli.work import study_of

    request = Request.of(flags)
    study = study_of(request, request.vary)
    yield from sweeps.measure_exponents(request, "fit", study)
