from ratecli.cli.flags import Flags, Output, all_but, takes
from ratecli.cli.request import Request


@takes(all_but("save"))
def fit(flags: Flags) -> Output:
    """Measure one error curve and fit its exponent.

    Example: ratecli fit --activation gelu
    """
    from ratecli.cli import sweeps
    from ratecli.experiment.resolve import resolve
    from ratecli.report import terminal

    request = Request.of(flags)
    experiment = resolve(request.settings)
    yield from sweeps.measure_exponents(request, {experiment.activation: experiment}, terminal.fit)
