"""Turn a function into a command that takes flags, and has plain help."""

import inspect
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ratecli.cli import streams
from ratecli.errors import InterruptError
from ratecli.settings import HEADINGS, MAIN, OPTIONS
from ratecli.settings.options import HIDDEN
from ratecli.usercode import afresh
from ratecli.wording import as_flag

if TYPE_CHECKING:
    from ratecli.study.analysis import View
    from ratecli.study.config import Flags

_STATUSES = {"pass": 0, "fail": 1, "inconclusive": 3}
Records = list[tuple[str, str]]  # what to type, and what it does

_MANY_FLAGS = 50  # past which a command's help has only the main ones
_MORE = (
    ("ratecli help networks", "Targets, networks, sizes and training."),
    ("ratecli help data", "Learning from your own data set."),
    ("ratecli help tables", "Reading a table of errors, fitting and gating."),
)
_PROMPT = "$ "  # which starts each example in a command's docstring


@dataclass(frozen=True)
class Call:
    """A command is given this. Only `write` reaches standard output, and no user's function."""

    flags: "Flags"  # those that were set
    write: Callable[[str], None]

    def carry_out(self, view: "View", formats: Sequence[str] = (), **more: Any) -> int:
        """Return the exit status. `more` is for `Request.of`."""
        from ratecli.render.show import FORMATS, show
        from ratecli.study.pipeline import carry_out
        from ratecli.study.request import Request

        request = Request.of(self.flags, view, formats or FORMATS, **more)
        ruling = getattr(carry_out(request, partial(show, request, self.write)), "ruling", None)
        return 0 if ruling is None else _STATUSES[ruling.result]


@dataclass(frozen=True)
class Command:
    function: Callable[..., int]  # from a `Call` and its own arguments to the exit status
    names: Sequence[str]  # of its flags
    rewordings: Mapping[str, str]  # of their help

    def for_typer(self, with_flags: bool) -> Callable[..., int]:
        """Flags take long to build, so only the command that is called gets its own."""
        _, *own = inspect.signature(self.function).parameters.values()

        def invoke(**values: Any) -> int:
            config = values.get("config")  # a flag, or the argument of `run`
            arguments = {parameter.name: values.pop(parameter.name) for parameter in own}
            values.pop("config", None)
            typed = {
                name: not OPTIONS[name].default if value is True else value
                for name, value in values.items()
                if value not in (None, False)
            }
            results = sys.stdout
            if typed.get("save") in ("/dev/stdout", "/dev/fd/1"):  # see `streams.reserved`
                typed["save"] = f"/dev/fd/{results.fileno()}"
            with afresh(), _flags(typed, config, invoke.__name__, self.names) as flags:
                try:
                    with redirect_stdout(sys.stderr):
                        return self.function(
                            Call(flags, partial(streams.write, results=results)), **arguments
                        )
                except KeyboardInterrupt:
                    raise InterruptError(_how_to_resume(flags, self.names)) from None

        names = sorted(self.names, key=lambda name: HEADINGS.index(OPTIONS[name].heading))
        options = map(self._parameter, names if with_flags else ())
        invoke.__name__, invoke.__doc__ = self.function.__name__, self.function.__doc__
        invoke.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        return invoke

    def _parameter(self, name: str) -> inspect.Parameter:
        declared = OPTIONS[name]
        option = typer.Option(
            as_flag(name),
            metavar=declared.metavar,
            help=self.rewordings.get(name, declared.description),
            rich_help_panel=declared.heading,
            show_default=False,
            hidden=declared.heading == HIDDEN,
        )
        kind, default = (str | None, None) if declared.metavar else (bool, False)
        return inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[kind, option],
        )


def takes(names: Sequence[str], **rewordings: str) -> Callable[[Callable[..., int]], Command]:
    return lambda function: Command(function, names, rewordings)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def _flags(
    typed: dict[str, Any], file: str | None, command: str, names: Sequence[str]
) -> AbstractContextManager["Flags"]:
    if file is None:
        return nullcontext(ChainMap(typed, {}))
    from ratecli.study.config import Config

    return Config.of(file, command, names).under(typed)


def _how_to_resume(flags: "Flags", names: Sequence[str]) -> str:
    if "out" in flags:
        return f"Finished jobs are kept in {flags['out']}. Run the same command to resume."
    return (
        "Nothing was kept. With --out RUN, the same command would resume." if "out" in names else ""
    )


# A command's --help, as plain text. rich's panels would double the time that it takes.


class GroupedHelp(TyperCommand):
    """The examples stay on one line each, and the flags stand under their headings."""

    @property
    def prose(self) -> str:
        return self._docstring.partition(_PROMPT)[0].strip()

    @property
    def examples(self) -> list[str]:
        return [example.strip() for example in self._docstring.split(_PROMPT)[1:]]

    def groups(self, ctx: Any) -> dict[str, Records]:
        groups: dict[str, Records] = {}
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                record = str(parameter.metavar).strip("[]"), str(getattr(parameter, "help", ""))
                groups.setdefault("Arguments", []).append(record)
            elif found := parameter.get_help_record(ctx):
                group = getattr(parameter, "rich_help_panel", None) or "Output"
                groups.setdefault(group, []).append(found)
        return groups

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (p for p in self.get_params(ctx) if p.param_type_name == "argument")
        return [*(str(argument.metavar) for argument in arguments), "[FLAGS]"]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(self.prose)
        with formatter.section("Examples"):
            formatter.write("".join(f"  {example}\n" for example in self.examples))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = self.groups(ctx)
        if headings := ctx.meta.get("headings"):  # from `ratecli help`
            groups = {group: records for group, records in groups.items() if group in headings}
        elif len(self.params) > _MANY_FLAGS:
            taken = {parameter.name for parameter in self.params}
            main = [(_usage(name), text) for name, text in MAIN.items() if name in taken]
            more = [*_MORE, (f"ratecli help {self.name}", "Every flag.")]
            groups = {"Arguments": groups.get("Arguments", []), "Main flags": main, "More": more}
        for group in filter(groups.get, groups):
            with formatter.section(group):
                formatter.write_dl(groups[group])

    @property
    def _docstring(self) -> str:
        return inspect.cleandoc(self.help or "")


def _usage(name: str) -> str:
    return f"{as_flag(name)} {OPTIONS[name].metavar or ''}".strip()
