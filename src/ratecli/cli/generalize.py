from ratecli.app.flags import CONSTRUCTION, GATE, TABLE, Flags, all_but
from ratecli.cli.command import Output, takes


@takes(all_but("against", "save", "widths", "points", *CONSTRUCTION, *TABLE, *GATE))
def generalize(flags: Flags) -> Output:
    """Measure generalization error against sample size.

    $ ratecli generalize --activation tanh --samples 128..1024 --format csv
    """
    from ratecli.cli.sweeps import sweep

    yield from sweep(flags, "measurements", against="samples")
