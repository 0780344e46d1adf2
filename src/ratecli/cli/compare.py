from typing import Annotated

import typer

from ratecli.cli.command import override, takes
from ratecli.cli.flags import CONSTRUCTION, VARIABLE, Flags, Output, all_but
from ratecli.cli.request import Request
from ratecli.errors import InputError, suggest
from ratecli.wording import dashed, flag

_MUST_AGREE = "against", "metric", "samples", "widths", "repeats", "check", "average"


@takes(all_but("save", *CONSTRUCTION))
def compare(
    flags: Flags,
    arms: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ARM...]",
            help="Two or more activations, tables or runs; or one that holds several curves.",
            show_default=False,
        ),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Compare the values of any one setting instead.",
            rich_help_panel="Arguments",
        ),
    ] = None,
) -> Output:
    """Compare activations, settings, tables or runs.

    Arms that are measured get the same seeds and data.

    $ ratecli compare relu tanh
    $ ratecli compare --vary depth=2,4
    $ ratecli compare examples/learning_curves.csv --by model
    """
    from ratecli.cli import sources

    if arms and sources.are_sources(arms):
        yield from sources.fit_sources(flags | ({"vary": vary} if vary else {}), "comparison", arms)
        return

    from ratecli.cli import sweeps
    from ratecli.cli.work import study_of
    from ratecli.experiment.study import set_by_cases
    from ratecli.experiment.values import split_list

    activations = [name for arm in arms or [] for name in split_list(arm)]
    if len(vary or []) + (len(activations) > 1) > 1:
        raise InputError("Arms differ in one setting. Give several activations or one --vary.")
    if activations:
        override(flags, "activation")
        if "activation" in flags:
            raise InputError("The activations are already named. Drop --activation.")
    if len(activations) == 1:
        flags["activation"] = activations.pop()
    varied = _parse(vary[0]) if vary else {"activation": activations} if activations else {}
    for name in varied:
        override(flags, name)
        if name in flags:
            raise InputError(f"--vary already sets {name}. Drop {flag(name)}.")
    request = Request.of(flags)
    differing = {*varied, *(name for name in request.vary if name not in flags)}
    if "case" not in flags:
        differing |= set_by_cases(request.vary)
    if clash := [name for name in _MUST_AGREE if name in differing]:
        raise InputError(f"Arms must agree in {clash[0]} to be compared. Run fit once for each.")
    study = study_of(request, {**varied, **request.vary})
    if len(study.arms) < 2:
        raise InputError("A comparison needs two arms, as in relu tanh, or --vary depth=2,4.")
    if len({experiment.sizes for experiment in study.arms.values()}) > 1:
        raise InputError("These cases' depths have different default widths. Give --widths.")
    yield from sweeps.measure_exponents(request, "comparison", study)


def _parse(vary: str) -> dict[str, list[str]]:
    from ratecli.experiment.values import split_list

    name, equals, values = vary.partition("=")
    name = name.strip().lstrip("-").replace("-", "_")
    if not equals:
        raise InputError(f"--vary {vary} lists no values. Write it like --vary depth=2,4.")
    choices = [choice for choice in VARIABLE if choice not in (*_MUST_AGREE, *CONSTRUCTION)]
    if name not in (*choices, *_MUST_AGREE):
        remedy = suggest(name, map(dashed, choices))
        raise InputError(f"--vary cannot vary {name}. {remedy}")
    return {name: split_list(values)}
