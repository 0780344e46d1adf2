"""What goes to standard error while a command works: progress and notes."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ratecli import files
from ratecli.wording import printable

_LOG_INTERVAL = 30  # seconds between the lines that stand in for the bar in a log


def note(text: str, quiet: bool) -> None:
    if text and not quiet:
        print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


def write_file(path: Path, contents: bytes, quiet: bool) -> None:
    files.write(path, contents)
    note(f"Wrote {path}", quiet)


@contextmanager
def progress(quiet: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that adds a finished fraction of the work."""
    if quiet or not sys.stderr.isatty():
        yield _Log(quiet).advance
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.SpinnerColumn(),
        "Measuring",
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(compact=True),
        "left",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=10**6,
    ) as bar:
        task = bar.add_task("", total=1)
        bar.advance(task, 0)  # the first sample, from which the speed is estimated
        yield lambda fraction: bar.advance(task, fraction)


class _Log:
    def __init__(self, quiet: bool) -> None:
        self._quiet, self._done = quiet, 0.0
        self._started = self._reported = time.monotonic()

    def advance(self, fraction: float) -> None:
        self._done += fraction
        now = time.monotonic()
        if now - self._reported >= _LOG_INTERVAL and self._done < 0.99:
            left = (now - self._started) * (1 / self._done - 1)
            note(f"Measuring: {self._done:.0%} done, about {left:.0f} s left", self._quiet)
            self._reported = now
