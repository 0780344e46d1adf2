from ratecli.app.flags import (
    CONSTRUCTION,
    DATA,
    FIT,
    GATE,
    NAMES,
    PRECISION,
    TABLE,
    Flag,
    Flags,
    all_but,
)
from ratecli.cli.command import Output, takes


@takes(
    all_but(
        "widths",
        "repeats",
        "scheduler",
        "shard",
        "case",
        *PRECISION,
        *NAMES,
        *CONSTRUCTION,
        *TABLE,
        *DATA,
        *FIT,
        *GATE,
    ),
    against=Flag("AXIS", "samples (default) to learn from a sample, width to approximate."),
    samples=Flag("N", "Sample size. Default: 1024."),
    format=Flag("NAME", "table (default) or json."),
    save=Flag("FILE", "Save the network, or a module's state_dict, for torch.load."),
)
def train(flags: Flags) -> Output:
    """Train one network or model, and print its errors.

    $ ratecli train --activation tanh --norm l2 --bound 10 --save network.pt
    """
    from ratecli.app.request import Request
    from ratecli.app.single import finish_training, plan_training
    from ratecli.cli.sweeps import carry_out
    from ratecli.render.single import trained_json, trained_text

    work = plan_training(Request.of(flags, formats=("table", "json")))
    if analysis := (yield from carry_out(work)):
        render = trained_json if work.request.format == "json" else trained_text
        yield render(analysis.curves[0], finish_training(work))
