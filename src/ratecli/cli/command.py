"""Turn a generator of output into a command that takes flags."""

import inspect
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Annotated, Any

import typer

from ratecli.cli.flags import ALL, Flag, Flags, Output
from ratecli.errors import InputError, InterruptError
from ratecli.wording import dashed

Command = Callable[..., Output]

_RIVALS = {"format": "json", "json": "format", "jobs": "scheduler"}  # a flag also wins over these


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
            with _flags(typed, config, command.__name__, names) as flags:
                try:
                    with redirect_stdout(sys.stderr):
                        for text in command(flags, **arguments):
                            if isinstance(text, int):
                                raise typer.Exit(text)
                            print(text, end="", file=results, flush=True)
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
    )
    kind, default = (str | None, None) if flag.metavar else (bool, False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


@contextmanager
def _flags(
    typed: dict[str, Any], file: str | None, command: str, names: Sequence[str]
) -> Iterator[Flags]:
    """Those that were typed, over those of a config file, whose faults are given their line."""
    if file is None:
        yield ChainMap(typed, {})
        return
    from ratecli.cli.config import read_config

    config = read_config(file, command, names)
    flags = ChainMap(typed, config.values)
    for name in typed:
        _forget(config.values, name)
        config.values.pop(_RIVALS.get(name, name), None)
    try:
        yield flags
    except InputError as error:
        raise InputError(config.locate(str(error), overridden=typed)) from error


def override(flags: Flags, name: str) -> None:
    """Forget what the config file says of a setting, as the command line has decided it."""
    _forget(flags.maps[1], name)
    flags.maps[1].get("vary", {}).pop(name, None)


def _forget(configured: MutableMapping[str, Any], name: str) -> None:
    for settings in configured, *configured.get("vary", {}).get("case", {}).values():
        settings.pop(name, None)


def _how_to_resume(flags: Flags, names: Sequence[str]) -> str:
    if "out" in flags:
        return f"Finished jobs are kept in {flags['out']}. Run the same command to resume."
    return "Nothing was kept. With --out RUN, the same command would resume." * ("out" in names)
