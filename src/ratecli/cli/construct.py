from ratecli.app.flags import RUNNING, Flag, Flags
from ratecli.cli.command import Output, takes

_NETWORK = "target", "dim", "smoothness", "activation", "depth", "degree", "cells"
_MEASURING = "repeats", "seed", "metric", "level", "device", "dtype", *RUNNING, "config", "case"
_OUTPUT = "format", "json", "plot", "save", "quiet", "traceback"


@takes(
    [*_NETWORK, *_MEASURING, *_OUTPUT],
    target=Flag("TARGET", "As for fit. Default: sobolev; relu takes only quadratic."),
    dim=Flag("D", "Input dimension. Default: 1."),
    activation=Flag("NAME", "gelu (default), tanh, sigmoid, silu or softplus; or relu, for x^2."),
    depth=Flag("L", "6 (default), or 7, the default for linf. For relu any, and 2 by default."),
    repeats=Flag("R", "Draws of a random target, which give an interval. Default: 1."),
    metric=Flag("NAME", "l2 (default), mse or linf."),
    dtype=Flag("NAME", "Only float64 will do."),
    plot=Flag("FILE", "Draw the rate, or for one K the pointwise error: .png, .pdf or .svg."),
    save=Flag("FILE", "Save the network of one K, for torch.load."),
)
def construct(flags: Flags) -> Output:
    """Build the paper's explicit networks, and measure them.

    $ ratecli construct --activation tanh --smoothness 3 --metric linf
    """
    from dataclasses import replace

    from ratecli.app import single
    from ratecli.app.request import Request
    from ratecli.app.studying import study_of
    from ratecli.app.work import Work
    from ratecli.cli.show import show
    from ratecli.cli.sweeps import carry_out

    request = Request.of(flags)
    work = Work.plan(request, study_of(request, {}, construct=True), "construction")
    single.check_construction(work)
    if analysis := (yield from carry_out(work)):
        if len(work.study.jobs) == 1 and (request.save or request.plot):
            single.finish_construction(work)
            request = replace(request, plot=None)
        yield from show(request, analysis)
