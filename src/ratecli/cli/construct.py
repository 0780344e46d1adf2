from functools import partial

from ratecli.cli import console
from ratecli.cli.flags import Flag, Flags, Output, takes
from ratecli.cli.request import Request
from ratecli.errors import InputError

_NETWORK = "target", "dim", "smoothness", "activation", "depth", "degree", "cells"
_MEASURING = "repeats", "seed", "metric", "level", "device", "dtype", "jobs"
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

    Example: ratecli construct --activation tanh --smoothness 3 --metric linf
    """
    from dataclasses import replace

    from ratecli.cli import curves, sweeps
    from ratecli.experiment.construction import resolve_construction

    request = Request.of(flags)
    construction = resolve_construction(request.settings)
    if request.save and len(construction.cells) * construction.repeats > 1:
        raise InputError("--save writes one network. Give --cells one K, and no --repeats.")
    request.protect_target(construction.target)
    options = replace(request.options, deterministic=construction.repeats == 1)
    request = replace(request, options=options)
    prepared, outcomes = sweeps.run(request, {construction.activation: construction})
    sweep = curves.conclude(
        request, "construction", [sweeps.to_curves(prepared, outcomes, options)], {}
    )
    if (network := outcomes[0].network) is None:  # of several, only the errors are kept
        yield from curves.report(request, "construction", sweep)
        return

    from ratecli.measure.construction import line_of_points
    from ratecli.measure.metrics import predict
    from ratecli.networks.balls import Ball
    from ratecli.networks.saving import serialise

    if request.save:
        console.write_file(request.save, serialise(network, Ball()), request.quiet)
    yield from curves.report(replace(request, plot=None), "construction", sweep)
    if request.plot:
        from ratecli.report import figures

        target, x = construction.draw_target(construction.seeds[0]), line_of_points(construction)
        figure = figures.network(target, partial(predict, network), request.figure_kind, x)
        console.write_file(request.plot, figure, request.quiet)
