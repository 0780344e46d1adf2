from typing import Annotated

import typer

from ratecli.app.flags import CONSTRUCTION, Flags, all_but
from ratecli.cli.command import Output, takes


@takes(all_but("save", *CONSTRUCTION))
def fit(
    flags: Flags,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]",
            help="Fit this instead of training: a run folder, or a table in CSV, TSV, aligned "
            "text, Markdown, LaTeX, JSON, .gz, .xlsx or .parquet; - for standard input.",
            show_default=False,
        ),
    ] = None,
) -> Output:
    """Fit the exponent of a curve, measured or stored.

    $ ratecli fit --activation gelu
    $ ratecli fit --against width --activation tanh --smoothness 2 --metric linf
    $ ratecli fit examples/learning_curves.csv --by model --min 0.7
    """
    if source is None:
        from ratecli.cli.sweeps import sweep

        yield from sweep(flags, "fit")
    else:
        from ratecli.cli.show import show_sources

        yield from show_sources(flags, "fit", [source])
