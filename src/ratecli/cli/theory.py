from ratecli.app.flags import Flag, Flags
from ratecli.cli.command import Output, takes

_SETTINGS = (
    "dim",
    "smoothness",
    "activation",
    "depth",
    "width",
    "norm",
    "bound",
    "samples",
    "activation_smoothness",
)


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
    from ratecli.app.request import Request
    from ratecli.app.single import summarise_theory
    from ratecli.render import theory

    request = Request.of(flags, formats=("table", "json"))
    yield (theory.json if request.format == "json" else theory.text)(summarise_theory(request))
