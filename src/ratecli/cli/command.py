"""Turn a generator of output into a command that takes flags."""

import inspect
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from typing import Annotated, Any

import typer

from ratecli.app.flags import ALL, HIDDEN, Flag, Flags
from ratecli.cli import streams
from ratecli.errors import InterruptError
from ratecli.usercode import afresh
from ratecli.wording import dashed

Output = Iterator[str | int]  # text to print, and at the end perhaps an exit status
Command = Callable[..., Output]


def takes(names: Sequence[str], **rewordings: Flag) -> Callable[[Command], Callable[..., None]]:
    """Give a command these flags. It receives those that were set, and yields its output.

    Nothing else reaches standard output, not even what a user's function prints.
    """

    def decorate(command: Command) -> Callable[..., None]:
        _, *own = inspect.signature(command).parameters.values()

        def invoke(**values: Any) -> None:
            config = values.get("config")  # a flag, or the argument of `run`
            arguments = {parameter.name: values.pop(parameter.name) for parameter in own}
            values.pop("config", None)
            typed = {name: value for name, value in values.items() if value not in (None, False)}
            results = sys.stdout
            if typed.get("save") in ("/dev/stdout", "/dev/fd/1"):  # see `streams.reserved`
                typed["save"] = f"/dev/fd/{results.fileno()}"
            with afresh(), _flags(typed, config, command.__name__, names) as flags:
                try:
                    with redirect_stdout(sys.stderr):
                        for text in command(flags, **arguments):
                            if isinstance(text, int):
                                raise typer.Exit(text)
                            streams.write(text, results)
                except KeyboardInterrupt:
                    raise InterruptError(_how_to_resume(flags, names)) from None

        options = (_option(name, rewordings.get(name, ALL[name][1])) for name in names)
        invoke.__name__, invoke.__doc__ = command.__name__, command.__doc__
        invoke.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        return invoke

    return decorate


def _option(name: str, flag: Flag) -> inspect.Parameter:
    option = typer.Option(
        f"--{dashed(name)}",
        metavar=flag.metavar,
        help=flag.help,
        rich_help_panel=ALL[name][0],
        show_default=False,
        hidden=ALL[name][0] == HIDDEN,
    )
    kind, default = (str | None, None) if flag.metavar else (bool, False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def _flags(
    typed: dict[str, Any], file: str | None, command: str, names: Sequence[str]
) -> AbstractContextManager[Flags]:
    if file is None:
        return nullcontext(ChainMap(typed, {}))
    from ratecli.app.config import read_config

    return read_config(file, command, names).under(typed)


def _how_to_resume(flags: Flags, names: Sequence[str]) -> str:
    if "out" in flags:
        return f"Finished jobs are kept in {flags['out']}. Run the same command to resume."
    return "Nothing was kept. With --out RUN, the same command would resume." * ("out" in names)
