from functools import partial

from ratecli.cli import console
from ratecli.cli.command import takes
from ratecli.cli.flags import CONSTRUCTION, FIT, GATE, TABLE, Flag, Flags, Output, all_but
from ratecli.cli.request import Request
from ratecli.errors import InputError


@takes(
    all_but("widths", "repeats", "scheduler", "shard", "case", *CONSTRUCTION, *TABLE, *FIT, *GATE),
    against=Flag("AXIS", "samples (default) to learn from a sample, width to approximate."),
    samples=Flag("N", "Sample size. Default: 1024."),
    format=Flag("NAME", "table (default) or json."),
    save=Flag("FILE", "Save the network, for torch.load."),
)
def train(flags: Flags) -> Output:
    """Train one network, and print its errors and norms.

    $ ratecli train --activation tanh --norm l2 --bound 10 --save network.pt
    """
    from ratecli.cli.work import carry_out
    from ratecli.experiment.resolve import resolve
    from ratecli.experiment.study import Study
    from ratecli.report import as_json, terminal, words
    from ratecli.report.curve import as_run
    from ratecli.report.results import Trained

    request = Request.of(flags, formats=("table", "json"))
    given = request.settings | {"repeats": 1}
    if given.get("against") == "width":
        width = resolve({"width": given.pop("width")} if "width" in given else {}).width
        experiment = resolve(given | {"widths": width})
    else:
        experiment = resolve({"samples": 1024} | given)
    if len(experiment.sizes) > 1:
        raise InputError("train takes one size in --samples. For several, use generalize.")
    request.protect_target(experiment.target)
    if not (results := (yield from carry_out(request, Study({experiment.activation: experiment})))):
        return

    from ratecli.measure.metrics import predict
    from ratecli.measure.task import Task
    from ratecli.networks.saving import serialise
    from ratecli.runs.worker import restore

    (result,) = results.values()
    on_cpu, row = experiment.model_copy(update={"device": "cpu"}), result.row
    task, network = Task.of(on_cpu, row.seed, row.size), restore(on_cpu, result)
    if request.save:
        console.write_file(request.save, serialise(network, task.ball), request.quiet)
    errors = {metric: task.test_error(network.theta, metric) for metric in words.METRICS}
    render = as_json.trained if request.format == "json" else terminal.trained
    yield render(Trained(as_run(experiment, [result]), row, errors))
    if request.plot:
        from ratecli.report.figures import functions

        target = experiment.draw_target(row.seed)
        figure = functions.network(target, partial(predict, network), request.figure_kind)
        console.write_file(request.plot, figure, request.quiet)
