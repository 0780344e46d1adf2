from ratecli.cli.command import takes
from ratecli.cli.flags import CONSTRUCTION, GATE, SAMPLES_ONLY, TABLE, Flags, Output, all_but
from ratecli.cli.request import Request


@takes(all_but("against", "save", "width", "samples", *SAMPLES_ONLY, *CONSTRUCTION, *TABLE, *GATE))
def approx(flags: Flags) -> Output:
    """Measure approximation error against width.

    $ ratecli approx --activation tanh --smoothness 2 --format csv
    """
    from ratecli.cli import sweeps

    yield from sweeps.measure_errors(Request.of(flags), against="width")
