from ratecli.cli.command import takes
from ratecli.cli.flags import CONSTRUCTION, GATE, TABLE, Flags, Output, all_but
from ratecli.cli.request import Request


@takes(all_but("against", "save", "widths", "points", *CONSTRUCTION, *TABLE, *GATE))
def generalize(flags: Flags) -> Output:
    """Measure generalization error against sample size.

    $ ratecli generalize --activation tanh --samples 128..1024 --format csv
    """
    from ratecli.cli import sweeps

    yield from sweeps.measure_errors(Request.of(flags), against="samples")
