from ratecli.app.flags import CONSTRUCTION, DATA, GATE, SAMPLES_ONLY, TABLE, Flags, all_but
from ratecli.cli.command import Output, takes


@takes(
    all_but(
        "against",
        "save",
        "width",
        "samples",
        *SAMPLES_ONLY,
        *CONSTRUCTION,
        *TABLE,
        *DATA,
        "limit",
        *GATE,
    )
)
def approx(flags: Flags) -> Output:
    """Measure approximation error against width.

    $ ratecli approx --activation tanh --smoothness 2 --format csv
    """
    from ratecli.cli.sweeps import sweep

    yield from sweep(flags, "measurements", against="width")
