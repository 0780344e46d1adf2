"""Which curves a comparison measures, and whether they can be compared."""

from collections.abc import Sequence

from ratecli.app.flags import CONSTRUCTION, VARIABLE, Flags, override
from ratecli.app.request import Request
from ratecli.app.studying import study_of
from ratecli.app.work import Work
from ratecli.core.analysis import position
from ratecli.core.study import Vary, set_by_cases
from ratecli.core.values import split_list
from ratecli.errors import InputError, suggest
from ratecli.wording import dashed, flag

_MUST_AGREE = "against", "metric", "samples", "widths", "repeats", "check", "average"


def varied_by_arguments(flags: Flags, arms: Sequence[str], vary: Sequence[str]) -> Vary:
    """What the command's activations or its --vary vary. They win over the config file."""
    activations = [name for arm in arms for name in split_list(arm)]
    if len(vary) + (len(activations) > 1) > 1:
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
    return varied


def plan_comparison(request: Request, varied: Vary) -> Work:
    differing = {*varied, *(name for name in request.vary if name not in request.settings)}
    if "case" not in request.settings:
        differing |= set_by_cases(request.vary)
    if clash := [name for name in _MUST_AGREE if name in differing]:
        raise InputError(f"Arms must agree in {clash[0]} to be compared. Run fit once for each.")
    study = study_of(request, varied)
    if len(study.arms) < 2:
        raise InputError("A comparison needs two arms, as in relu tanh, or --vary depth=2,4.")
    if len({subject.job_sizes for subject in study.arms.values()}) > 1:
        raise InputError("These cases' depths have different default widths. Give --widths.")
    if versus := request.question.versus:
        position(versus, list(study.arms))
    return Work.plan(request, study, "comparison")


def _parse(vary: str) -> dict[str, list[str]]:
    name, equals, values = vary.partition("=")
    name = name.strip().lstrip("-").replace("-", "_")
    if not equals:
        raise InputError(f"--vary {vary} lists no values. Write it like --vary depth=2,4.")
    choices = [choice for choice in VARIABLE if choice not in (*_MUST_AGREE, *CONSTRUCTION)]
    if name not in (*choices, *_MUST_AGREE):
        raise InputError(f"--vary cannot vary {name}. {suggest(name, map(dashed, choices))}")
    return {name: split_list(values)}
