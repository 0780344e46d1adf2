"""Read the request: sort the flags into what to measure, what to ask of it, and how to run it."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self, TypeVar

from ratecli.activations import ACTIVATIONS
from ratecli.errors import InputError, flag, suggest
from ratecli.files import anchored, check_writable
from ratecli.nets.solvers import SOLVERS
from ratecli.settings import CONSTRUCTION, GATE, OPTIONS, PROGRAM, READING, RUNNING, TABLE, VARIABLE
from ratecli.settings.curve import Repetition
from ratecli.settings.options import Record, split_list
from ratecli.settings.request import Comparing, Output, Precision, RunOptions
from ratecli.stats.options import Options
from ratecli.study.analysis import Naming, Question, View
from ratecli.study.config import Flags, override
from ratecli.subjects.checks.declaring import Gate
from ratecli.subjects.maker import Maker
from ratecli.subjects.registry import MODELS, makes_models
from ratecli.usercode import is_reference
from ratecli.wording import dashed

FIRST_REPEATS = 10  # fewer would know their spread so poorly that too many more would follow
MUST_AGREE = "against", "metric", "samples", "widths", "repeats", "check", "average"
_FIGURES = "png", "pdf", "svg", "eps", "jpg", "jpeg"
_GATES = *GATE, "max_ratio"

Kind = TypeVar("Kind", bound=Record)


@dataclass(frozen=True)
class Arms:
    """A command's arguments: activations, models, tables and runs."""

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
        """Return a measured curve's index among the arguments, or -1 if only --vary made it."""
        return self.names.index(label) if label in self.measured else -1


@dataclass(frozen=True)
class Request:
    view: View
    arms: Arms
    measures: bool  # whether anything is to be measured, and not only read
    settings: dict[str, Any]  # of what is to be measured
    vary: dict[str, Any]
    reading: dict[str, Any]  # of the tables that are to be read
    question: Question
    precision: Precision
    running: RunOptions
    output: Output
    typed: tuple[str, ...]  # the flags on the command line, as opposed to a config file's

    @classmethod
    def of(
        cls, flags: Flags, view: View, formats: Collection[str], arms: Arms = Arms(), **fixed: Any
    ) -> Self:
        """Read flags. The first of `formats` is the default; `fixed` are the command's settings."""
        rest, typed = dict(flags), tuple(flags.maps[0])
        measures = not arms.sources or bool(arms.measured) or "vary" in typed
        _refuse_misplaced(flags, reads=bool(arms.sources), measures=measures)
        reading = _reading(rest, measures) if arms.sources else {}
        precision = _precision(rest) if measures else Precision()
        running = _take(RunOptions, rest)
        output, question = _output(rest, formats, running.out), _question(rest)
        vary = rest.pop("vary", {})
        request = cls(
            view,
            arms,
            measures,
            rest | fixed,
            vary,
            reading,
            question,
            precision,
            running,
            output,
            typed,
        )
        request._refuse_contradictions(flags)
        return request

    def _refuse_contradictions(self, flags: Flags) -> None:
        running, precise = self.running, self.precision.precision
        for name in flags:
            if not self.measures and name in (*self.settings, *RUNNING, "vary"):
                raise InputError(
                    f"{flag(name)} does not apply to a table or a run: nothing is trained. Drop it."
                )
            if running.shard and name in self.typed and name in (*_GATES, "plot", "save"):
                raise InputError(
                    f"{flag(name)} does not apply to a shard, which fits nothing. Drop it."
                )
        if "details" in self.typed and self.output.format != "table":
            raise InputError(
                f"{flag.details} is for the terminal, not for {self.output.format}. Drop it."
            )
        if running.dry_run and self.question.gate:
            name = next(name for name in _GATES if name in flags)
            raise InputError(
                f"{flag(name)} sets a gate, but {flag.dry_run} has nothing to judge. Drop one."
            )
        if precise and running.shard:
            raise InputError(
                f"{flag.precision} needs all the results, and a shard has only its own. Run the "
                f"shards with {flag.repeats} 10, and then the whole with {flag.precision}."
            )
        if running.shard and not running.out:
            raise InputError(
                f"{flag.shard} needs a folder that all the shards share. Add {flag.out} RUN."
            )
        if running.scheduler and "jobs" in self.typed:
            raise InputError(
                f"{flag.jobs} does not apply with {flag.scheduler}, whose workers do the work. "
                "Drop it."
            )
        if precise and self.arms.sources:
            raise InputError(
                f"{flag.precision} adds repeats to every arm, and a table or a run cannot have "
                f"more. Use {flag.repeats}."
            )


def _refuse_misplaced(flags: Flags, reads: bool, measures: bool) -> None:
    for name in flags:
        if name in TABLE and name != "error_column" and not reads:
            raise InputError(f"{flag(name)} is for reading a table. Name a file, or drop it.")
        if name == "response" and not measures:
            raise InputError(
                f"{flag.response} is for a data set to learn. Name it with {flag.data} FILE."
            )


# Each of these removes the flags that it reads.


def _take(kind: type[Kind], flags: dict[str, Any], **parts: Any) -> Kind:
    return kind.read({name: flags.pop(name) for name in kind.options() if name in flags}, **parts)


def _question(flags: dict[str, Any]) -> Question:
    keys = split_list(flags.pop("error_column")) if "error_column" in flags else ()
    options = _take(Options, flags, error_column=tuple(dict.fromkeys(keys)))
    gate, comparing = _take(Gate, flags) if flags.keys() & _GATES else None, _take(Comparing, flags)
    return Question(options, gate, naming=_take(Naming, flags), **comparing.values())


def _reading(flags: dict[str, Any], measures: bool) -> dict[str, Any]:
    """Take the flags for reading a table. If something is measured too, leave --dim for that."""
    names = READING if measures else (*READING, "dim")
    reading = {name: flags.pop(name) for name in names if name in flags and name != "deterministic"}
    if "drop_invalid" in reading and "data" in flags:
        flags["drop_invalid"] = True
    return {name: OPTIONS[name].read(name, value) for name, value in reading.items()}


def _precision(flags: dict[str, Any]) -> Precision:
    """Take --precision and its limit, and set the number of repeats to begin with."""
    if "max_repeats" in flags and "precision" not in flags:
        raise InputError(
            f"{flag.max_repeats} limits {flag.precision}. Add that, or use {flag.repeats}."
        )
    if (found := _take(Precision, flags)).precision is None:
        return found
    if "repeats" in flags.get("vary", ()):
        raise InputError(
            f"{flag.precision} decides the repeats, so they cannot be varied. Drop one."
        )
    given, most = Repetition.read(flags).repeats if "repeats" in flags else 0, found.max_repeats
    if given > most:
        raise InputError(f"{flag.repeats} {given} is above {flag.max_repeats} {most}. Raise that.")
    flags["repeats"] = str(max(given, min(FIRST_REPEATS, most)))
    return found


def _output(flags: dict[str, Any], formats: Collection[str], run: Path | None) -> Output:
    """Take the flags of the output, and check that its files can be written."""
    name, output = flags.get("format"), _take(Output, flags)
    if output.json and name not in (None, "json"):
        raise InputError(f"{flag.json} contradicts {flag.format} {name}. Drop one.")
    if name is not None and name not in formats:
        raise InputError(f"{flag.format} cannot be {name} here. {suggest(name, formats)}")
    plot, save = check_writable("plot", output.plot, run), check_writable("save", output.save, run)
    if plot and plot.suffix[1:].lower() not in _FIGURES:
        raise InputError(f"{flag.plot} {plot} must end in .{', .'.join(_FIGURES)}.")
    if plot and save and plot.resolve() == save.resolve():
        raise InputError(f"{flag.plot} and {flag.save} name the same file. Give each its own.")
    name = "json" if output.json else name or next(iter(formats))
    return output.changed(format=name, plot=plot and str(plot), save=save and str(save))


# A comparison's arguments


def vary_by_arguments(flags: Flags, arms: Arms, vary: Sequence[str]) -> None:
    """Add to the flags what the arms or --vary vary. They win over the config file."""
    if len(vary) + (len(arms.measured) > 1) > 1:
        raise InputError(f"Arms differ in one setting. Give several names or one {flag.vary}.")
    models = list(filter(makes_models, arms.measured))
    activations = [name for name in arms.measured if name not in models]
    for name in activations:
        if name in SOLVERS:
            raise InputError(f"{name} is a solver. Compare those with {flag.vary} solver=A,B.")
        if name not in ACTIVATIONS and (near := get_close_matches(name.lower(), MODELS, 1, 0.8)):
            raise InputError(f"Unknown arm {name}. Did you mean {near[0]}?")
    if activations and models:
        if "network" in models:
            raise InputError("The activations already name networks. Drop the arm network.")
        models.insert(0, "network")
    elif activations and not _has_activation(flags.get("model", "network")):
        raise InputError(
            f"{activations[0]} is an activation, which {flag.model} {flags['model']} lacks. To "
            "compare the two, name the model as an arm too."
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
            raise InputError(f"{flag.vary} already sets {name}. Drop {flag(name)}.")
        varied[name] = values
    if varied:
        flags["vary"] = varied | flags.get("vary", {})


def _has_activation(model: str) -> bool:
    return model == "network" or bool(is_reference(model) and Maker(model).told({"activation": ""}))


def _is_source(arm: str) -> bool:
    """Say whether an argument is a table or a run. An activation's name wins over a file's.

    A name that looks like neither is taken for a misspelled activation.
    """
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
        raise InputError(
            f"{flag.vary} {vary} lists no values. Write it like {flag.vary} depth=2,4."
        )
    choices = [
        choice for choice in VARIABLE if choice not in (*MUST_AGREE, *CONSTRUCTION, *PROGRAM)
    ]
    if name in OPTIONS and name not in (*choices, *MUST_AGREE):  # any other may be a model's
        raise InputError(f"{flag.vary} cannot vary {name}. {suggest(name, map(dashed, choices))}")
    return {name: split_list(values)}
