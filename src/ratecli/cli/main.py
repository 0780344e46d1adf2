"""The commands together, and the one place where an error becomes a line and an exit status."""

import gc
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, NoReturn

import typer

from ratecli import usercode
from ratecli.cli import measuring, single, streams
from ratecli.cli.command import GroupedHelp, argument
from ratecli.errors import (
    NO_TORCH,
    InputError,
    InterruptError,
    RunError,
    describe,
    is_out_of_memory,
    suggest,
)
from ratecli.settings import HEADINGS, TOPICS
from ratecli.version import __version__
from ratecli.wording import printable

BAD_INPUT, UNFINISHED, INTERRUPTED = 2, 4, 130

COMMANDS = (
    *(measuring.fit, measuring.compare, measuring.approx, measuring.generalize, measuring.sweep),
    *(single.train, single.construct, single.theory, single.target),
    *(measuring.run, measuring.report),
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ratecli {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure how fast neural networks converge, with confidence intervals.

    Start with: ratecli compare relu tanh

    Add --out RUN to keep the trainings. Then ratecli fit RUN --predict 10000 forecasts from them.

    The exit status is 0 when done, 1 if a gate failed, 2 for bad input, 3 if a gate was
    inconclusive, 4 if the work could not finish, and 130 if interrupted.
    """


@cache
def application(called: str) -> Any:
    """Build all the commands, of which only the one that is `called` has its flags."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        callback=_root,
    )
    for command in COMMANDS:
        app.command(cls=GroupedHelp)(command.for_typer(command.function.__name__ == called))
    app.command("help")(_help)
    return typer.main.get_command(app)


def _help(
    topic: Annotated[str, argument("[TOPIC]", "networks, data, tables, or a command.")] = "",
) -> None:
    """List the flags for a topic, or all those of a command."""
    names = [command.function.__name__ for command in COMMANDS]
    if topic and topic not in (*TOPICS, *names):
        raise InputError(f"There is no help on {topic}. {suggest(topic, [*TOPICS, *names])}")
    name = "fit" if topic in TOPICS else topic
    command = application(name).commands[name] if name else application("")
    context = typer.Context(command, info_name=f"ratecli {name}".strip())
    context.meta["headings"] = TOPICS.get(topic, ("Arguments", *HEADINGS))
    print(command.get_help(context))


def run(arguments: Sequence[str]) -> int:
    """Carry out a command line, and return its exit status."""
    try:
        if sys.stdout is None:
            raise RunError("Standard output is closed. Send it to a file, or to /dev/null.")
        root = application(next((word for word in arguments if not word.startswith("-")), ""))
        status = root(list(arguments) or ["--help"], prog_name="ratecli", standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, InterruptError) as interrupt:
        print(f"Interrupted. {printable(str(interrupt))}".rstrip(), file=sys.stderr)
        return INTERRUPTED
    except SystemExit:  # typer's answer to a closed pipe is status 1, which means a failed gate
        return UNFINISHED
    except Exception as error:
        if "--traceback" in arguments:
            traceback.print_exc()
        status, message = _explain(error)
        print("error:", *map(printable, message.splitlines()), file=sys.stderr)
    return int(status or 0) if arguments else BAD_INPUT


def _explain(error: Exception) -> tuple[int, str]:
    match error:
        case InputError():
            return BAD_INPUT, str(error)
        case typer.TyperException():
            command = getattr(getattr(error, "ctx", None), "command_path", "ratecli")
            message = error.format_message()
            stop = "" if message.endswith((".", "?")) else "."
            return BAD_INPUT, f"{message}{stop} See {command} --help."
        case RunError():
            return UNFINISHED, str(error)
        case ModuleNotFoundError(name="torch"):
            return UNFINISHED, NO_TORCH
    if is_out_of_memory(error):
        return UNFINISHED, "Out of memory. Lower --jobs, or the sizes."
    return UNFINISHED, f"{describe(error)}. Run again with --traceback to see where."


def main(report: Callable[[int], None]) -> NoReturn:
    usercode.set_default("OPENBLAS_NUM_THREADS", "1")  # numpy's threads would fight the jobs'
    with streams.reserved():
        status = run(sys.argv[1:])
    report(status)
    if status:  # a worker may be deep in compiled code, and a normal exit would wait for it
        sys.stderr.flush()
        os._exit(status)
    if "triton" not in sys.modules:  # which would report its objects as leaks
        gc.freeze()  # or the exit would spend half a second sweeping torch's objects
    sys.exit(0)
