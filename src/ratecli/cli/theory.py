from ratecli.cli.command import takes
from ratecli.cli.flags import Flag, Flags, Output
from ratecli.cli.request import Request
from ratecli.errors import InputError

_SETTINGS = "dim", "smoothness", "activation", "depth", "width", "norm", "bound", "samples"


@takes(
    [*_SETTINGS, "config", "format", "json", "quiet", "traceback"],
    dim=Flag("D", "Input dimension. Default: 1."),
    smoothness=Flag("S", "The targets' s. Default: 4."),
    samples=Flag("N", "The sample size for the schedule and the covering number. Default: 1024."),
    format=Flag("NAME", "table (default) or json."),
)
def theory(flags: Flags) -> Output:
    """Print what theory predicts for a setting.

    $ ratecli theory --smoothness 3 --dim 2 --activation relu --depth 3
    """
    from ratecli.experiment.resolve import refuse_idle, validate
    from ratecli.experiment.settings import Experiment
    from ratecli.report import theory as report
    from ratecli.theory.bounds import Summary

    request = Request.of(flags, formats=("table", "json"))
    experiment = validate(
        Experiment, {"smoothness": 4, "dim": 1, "samples": 1024} | request.settings
    )
    refuse_idle([experiment], request.settings)
    if len(experiment.samples) > 1:
        raise InputError("theory takes one size in --samples. Drop the others.")
    assert experiment.smoothness is not None
    render = report.json if request.format == "json" else report.text
    yield render(Summary(experiment, experiment.smoothness))
