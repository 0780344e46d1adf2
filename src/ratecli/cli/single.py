"""The commands that concern one network, one target or one setting."""

from typing import Annotated

from ratecli.cli.command import Call, argument, takes
from ratecli.errors import InputError
from ratecli.settings import RUNNING, TRAINING_KEYS
from ratecli.settings.curve import TargetSettings

_OUTPUT = "config", "format", "json", "quiet", "traceback"
_FUNCTION = "target", "dim", "smoothness"
_BUILDING = "activation", "depth", "degree", "cells", "repeats", "seed", "metric", "level"
_NETWORK = "activation", "activation_smoothness", "depth", "width", "norm", "bound"


@takes(
    TRAINING_KEYS,
    against="samples (default) to learn from a sample, width to approximate.",
    samples="One sample size. Default: 1024, or with --data all the rows that are left.",
    format="table (default) or json.",
    save="Save the network, or a module's state_dict, for torch.load; with --data, any model, "
    "for ratecli.load_model.",
)
def train(call: Call) -> int:
    """Train one network or model, and print its errors.

    $ ratecli train --activation tanh --norm l2 --bound 10 --save network.pt
    """
    return call.carry_out("training", ("table", "json"))


@takes(
    [*_FUNCTION, *_BUILDING, "device", "dtype", *RUNNING, "case", "plot", "save", *_OUTPUT],
    target="As for fit. Default: sobolev; relu takes only quadratic.",
    dim="Input dimension. Default: 1.",
    activation="gelu (default), tanh, sigmoid, silu or softplus; or relu, for x^2.",
    depth="6 (default), or 7, the default for linf. For relu any, and 2 by default.",
    repeats="Draws of a random target, which give an interval. Default: 1.",
    metric="l2 (default), mse or linf.",
    dtype="Only float64 will do.",
    plot="Draw the rate, or for one K the pointwise error: .png, .pdf or .svg.",
    save="Save the network of one K, for torch.load.",
)
def construct(call: Call) -> int:
    """Build the paper's explicit networks, and measure them.

    $ ratecli construct --activation tanh --smoothness 3 --metric linf
    """
    return call.carry_out("construction", construct=True)


@takes(
    ["dim", "intrinsic_dim", "smoothness", *_NETWORK, "samples", *_OUTPUT],
    dim="Input dimension. Default: 1.",
    intrinsic_dim="The dimension in which the targets or the inputs vary. Default: all.",
    smoothness="The targets' s. Default: 4.",
    samples="One sample size, for the schedule and the covering number. Default: 1024.",
    format="table (default) or json.",
)
def theory(call: Call) -> int:
    """Print what theory predicts for a setting.

    $ ratecli theory --smoothness 3 --dim 2 --activation relu --depth 3
    """
    from ratecli.render import theory
    from ratecli.study.request import Request
    from ratecli.study.single import summarise_theory

    summary = summarise_theory(request := Request.of(call.flags, "fit", ("table", "json")))
    call.write(theory.json(summary) if request.output.format == "json" else theory.text(summary))
    return 0


@takes(
    [*TargetSettings.options(), "noise", "samples", "seed", "plot", "save", *_OUTPUT],
    dim="Input dimension. Default: 5 for fourier and compositional, else 1.",
    samples="Draw a noisy data set of this one size.",
    format="table or json; with --samples, csv or json.",
    save="Save the target as JSON, for --target FILE.",
)
def target(
    call: Call,
    name: Annotated[
        str | None,
        argument("[TARGET]", "As --target. Default: fourier."),
    ] = None,
) -> int:
    """Make a target function and describe it.

    $ ratecli target sobolev --smoothness 2 --plot target.png
    """
    from ratecli.render import as_csv, show, single
    from ratecli.study.config import override
    from ratecli.study.request import Request
    from ratecli.study.single import describe_target

    sampled = "samples" in (flags := call.flags)
    if not sampled and ("noise" in flags or flags.get("format") == "csv"):
        raise InputError("--noise and --format csv are for a data set. Add --samples N.")
    if name is not None:
        override(flags, "target")
        if "target" in flags:
            raise InputError("The target is named twice. Drop --target.")
        flags["target"] = name
    request = Request.of(flags, "fit", ("csv" if sampled else "table", "json"))
    found = describe_target(request, sampled)
    if request.output.plot:
        from ratecli.render.figures import functions

        show.write_figure(request.output, functions.target(found.target, found.sample))
    if request.output.format == "json":
        call.write(single.described_json(found))
    else:
        call.write(as_csv.sample(*found.sample) if found.sample else single.described_text(found))
    return 0
