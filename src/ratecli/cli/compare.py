from typing import Annotated

import typer

from ratecli.cli.command import override, takes
from ratecli.cli.flags import VARIABLE, Flags, Output, all_but
from ratecli.cli.request import Request
from ratecli.errors import InputError, suggest

_MUST_AGREE = "against", "metric", "samples", "widths", "repeats", "check"


@takes(all_but("save"))
def compare(
    flags: Flags,
    arms: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ARM...",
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

    Examples: ratecli compare relu tanh; ratecli compare --vary depth=2,4;
    ratecli compare old.csv new.csv --min -0.05
    """
    from ratecli.cli import sources

    if arms and sources.are_sources(arms):
        yield from sources.fit_sources(flags | ({"vary": vary} if vary else {}), "comparison", arms)
        return

    from ratecli.cli import sweeps
    from ratecli.experiment.study import make_study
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
            raise InputError(f"--vary already sets {name}. Drop --{name.replace('_', '-')}.")
    request = Request.of(flags)
    if clash := [n for n in _MUST_AGREE if n in varied or (n in request.vary and n not in flags)]:
        raise InputError(f"Arms must agree in {clash[0]} to be compared. Run fit once for each.")
    study = make_study(request.settings, {**varied, **request.vary})
    if len(study.arms) < 2:
        raise InputError("A comparison needs two arms, as in relu tanh, or --vary depth=2,4.")
    yield from sweeps.measure_exponents(request, "comparison", study)


def _parse(vary: str) -> dict[str, list[str]]:
    from ratecli.experiment.values import split_list

    name, equals, values = vary.partition("=")
    name = name.strip().lstrip("-").replace("-", "_")
    if not equals:
        raise InputError(f"--vary {vary} lists no values. Write it like --vary depth=2,4.")
    choices = [choice for choice in all_but(*_MUST_AGREE) if choice in VARIABLE]
    if name not in (*choices, *_MUST_AGREE):
        remedy = suggest(name, (choice.replace("_", "-") for choice in choices))
        raise InputError(f"--vary cannot vary {name}. {remedy}")
    return {name: split_list(values)}
