"""Which curves a comparison measures, and whether they can be compared."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial

from ratecli.activations import ACTIVATIONS
from ratecli.app.flags import CONSTRUCTION, PROGRAM, VARIABLE, Flags, override
from ratecli.app.request import Request
from ratecli.app.sources import Source, paired_up, read_sources
from ratecli.app.studying import study_of
from ratecli.app.work import Work
from ratecli.core.analysis import Analysis, analyse, position
from ratecli.core.curves import Curve, measured_curves, require_exponents
from ratecli.core.study import Study, Vary, set_by_cases
from ratecli.core.values import split_list
from ratecli.errors import InputError, suggest
from ratecli.files import anchored
from ratecli.subjects.registry import MODELS, makes_models
from ratecli.usercode import is_reference
from ratecli.wording import dashed, flag

_MUST_AGREE = "against", "metric", "samples", "widths", "repeats", "check", "average"


@dataclass(frozen=True)
class Arms:
    """A comparison's arguments: activations, models, tables and runs."""

    names: Sequence[str] = ()  # as typed, but with lists split
    sources: Sequence[str] = ()  # those of them that are read, and not measured

    @classmethod
    def of(cls, arguments: Sequence[str]) -> "Arms":
        names = [
            n for text in arguments for n in ([text] if _is_source(text) else split_list(text))
        ]
        return cls(names, list(filter(_is_source, arguments)))

    @property
    def measured(self) -> list[str]:
        return [name for name in self.names if name not in self.sources]

    def place(self, label: str) -> int:
        """Where a measured curve was named; at the start if only --vary made it."""
        return self.names.index(label) if label in self.measured else -1


def varied_by_arguments(flags: Flags, arms: Arms, vary: Sequence[str]) -> Vary:
    """What the command's arms or its --vary vary. They win over the config file."""
    if len(vary) + (len(arms.measured) > 1) > 1:
        raise InputError("Arms differ in one setting. Give several names or one --vary.")
    models = list(filter(makes_models, arms.measured))
    activations = [name for name in arms.measured if name not in models]
    for name in activations:
        if name not in ACTIVATIONS and (near := get_close_matches(name.lower(), MODELS, 1, 0.8)):
            raise InputError(f"Unknown arm {name}. Did you mean {near[0]}?")
    if activations and models:
        if "network" in models:
            raise InputError("The activations already name networks. Drop the arm network.")
        models.insert(0, "network")
    elif activations and flags.get("model", "network") != "network":
        raise InputError(
            f"{activations[0]} is an activation, which --model {flags['model']} lacks. To compare "
            "the two, name the model as an arm too."
        )
    varied = {"activation": activations, "model": models}
    varied = {name: values for name, values in varied.items() if values}
    for name in varied:
        override(flags, name)
        if name in flags:
            raise InputError(f"The {name}s are already named. Drop {flag(name)}.")
    if len(arms.measured) == 1:
        flags.update({name: value for name, (value,) in varied.items()})
        varied = {}
    for name, values in _parse(vary[0]).items() if vary else ():
        override(flags, name)
        if name in flags:
            raise InputError(f"--vary already sets {name}. Drop {flag(name)}.")
        varied[name] = values
    return varied


def plan_comparison(request: Request, varied: Vary, arms: Arms = Arms()) -> Work:
    differing = {*varied, *(name for name in request.vary if name not in request.settings)}
    if "case" not in request.settings:
        differing |= set_by_cases(request.vary)
    if clash := [name for name in _MUST_AGREE if name in differing]:
        raise InputError(f"Arms must agree in {clash[0]} to be compared. Run fit once for each.")
    study = study_of(request, varied)
    study = replace(study, arms=dict(sorted(study.arms.items(), key=lambda a: arms.place(a[0]))))
    if len(study.arms) + len(arms.sources) < 2:
        raise InputError("A comparison needs two arms, as in relu tanh, or --vary depth=2,4.")
    if len({subject.job_sizes for subject in study.arms.values()}) > 1:
        setting = flag(next(iter(study.arms.values())).size_setting)
        raise InputError(f"These cases have different sizes. Give {setting}, once for all.")
    if not arms.sources:
        if versus := request.question.versus:
            position(versus, list(study.arms))
        return Work.plan(request, study, "comparison")
    sources = read_sources(request, arms.sources, fewest=1)
    require_exponents([curve for source in sources for curve in source.curves], fewest=1)
    beside = partial(_beside, request, study, arms, sources)
    work = Work.plan(request, study, "comparison", beside)
    beside(measured_curves(study, {}, request.question.options))  # to refuse now what cannot work
    return work


def _beside(
    request: Request, study: Study, arms: Arms, sources: Sequence[Source], curves: Sequence[Curve]
) -> Analysis:
    """The measured curves among those that were read, in the order in which they were named."""
    places = [arms.place(curve.fit.label) for curve in curves]
    places += [k for k, name in enumerate(arms.names) if name in arms.sources]
    measured = [Source(curve.fit.label, [curve], request.question.options) for curve in curves]
    ordered = sorted(zip(places, [*measured, *sources], strict=True), key=lambda pair: pair[0])
    families = paired_up(request, [source for _, source in ordered])
    settings = {"sources": [source.name for source in sources], **request.reading}
    analysis = analyse("comparison", families, settings | study.settings(), request.question)
    return replace(analysis, is_read=False)


def _is_source(arm: str) -> bool:
    """An activation's name wins over a file's. What looks like neither is a misspelled one."""
    names = [name.strip() for name in arm.split(",")]
    if all(name in ACTIVATIONS or is_reference(name) for name in names):
        return False
    named = all(name in (*ACTIVATIONS, *MODELS) or is_reference(name) for name in names)
    exists = os.path.exists(anchored(arm))  # noqa: PTH110 (it takes any text)
    return exists or (not named and (arm == "-" or "." in arm or "/" in arm))


def _parse(vary: str) -> dict[str, list[str]]:
    name, equals, values = vary.partition("=")
    name = name.strip().lstrip("-").replace("-", "_")
    if not equals:
        raise InputError(f"--vary {vary} lists no values. Write it like --vary depth=2,4.")
    choices = [
        choice for choice in VARIABLE if choice not in (*_MUST_AGREE, *CONSTRUCTION, *PROGRAM)
    ]
    if name not in (*choices, *_MUST_AGREE):
        raise InputError(f"--vary cannot vary {name}. {suggest(name, map(dashed, choices))}")
    return {name: split_list(values)}
