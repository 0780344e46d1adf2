from functools import partial

from ratecli.cli import console
from ratecli.cli.command import takes
from ratecli.cli.flags import RUNNING, Flag, Flags, Output
from ratecli.cli.request import Request
from ratecli.errors import InputError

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

    from ratecli.cli import curves
    from ratecli.cli.work import carry_out
    from ratecli.experiment.construction import Construction
    from ratecli.experiment.resolve_construction import resolve_constructions
    from ratecli.experiment.study import make_study
    from ratecli.report.curve import measured_curves

    request = Request.of(flags)
    study = make_study(request.settings, request.vary, resolve_constructions, request.typed)
    (construction, *_), lone = study.arms.values(), len(study.jobs) == 1
    assert isinstance(construction, Construction)
    if request.save and not lone:
        raise InputError("--save writes one network. Give --cells one K, and no --repeats.")
    request.protect_target(construction.target)
    exact = all(arm.repeats == 1 for arm in study.arms.values())
    request = replace(request, options=replace(request.options, deterministic=exact))
    if not (results := (yield from carry_out(request, study))):
        return
    measured = measured_curves(study, results, request.options)
    sweep = curves.conclude(request, "construction", [measured], study.settings())
    if not (lone and (request.save or request.plot)):
        yield from curves.report(request, "construction", sweep)
        return

    from ratecli.measure.construction import build, line_of_points
    from ratecli.measure.metrics import predict
    from ratecli.networks.balls import Ball
    from ratecli.networks.saving import serialise

    (job,) = study.jobs
    network = build(construction, job.seed, job.size)  # too large to keep, and quick to build
    if request.save:
        console.write_file(request.save, serialise(network, Ball()), request.quiet)
    yield from curves.report(replace(request, plot=None), "construction", sweep)
    if request.plot:
        from ratecli.report.figures import functions

        target, x = construction.draw_target(job.seed), line_of_points(construction)
        figure = functions.network(target, partial(predict, network), request.figure_kind, x)
        console.write_file(request.plot, figure, request.quiet)
