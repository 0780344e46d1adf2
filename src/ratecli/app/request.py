"""Sort a command's flags into the experiment's settings and the wishes about running it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ratecli.app.flags import GATE, RUNNING, TABLE, Flags
from ratecli.errors import InputError, suggest
from ratecli.files import check_writable
from ratecli.render import console
from ratecli.render.formats import FORMATS
from ratecli.stats.gate import Gate
from ratecli.stats.options import Options
from ratecli.usercode import forget_files
from ratecli.wording import flag

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES = "png", "pdf", "svg", "eps", "jpg", "jpeg"


@dataclass(frozen=True)
class Request:
    """`settings` are the experiment's or, for a command that reads tables, the reader's."""

    settings: dict[str, Any]
    format: str
    options: Options
    gate: Gate | None
    versus: str | None
    vary: dict[str, Any]
    typed: tuple[str, ...]  # the flags on the command line, as opposed to a config file's
    jobs: int | None
    scheduler: str | None
    shard: tuple[int, int] | None
    out: Path | None
    dry_run: bool
    plot: Path | None
    save: Path | None
    quiet: bool

    @classmethod
    def of(cls, flags: Flags, formats: tuple[str, ...] = (), tables: bool = False) -> "Request":
        """`formats` are those that the command has, if not all. The first is its default."""
        forget_files()
        settings = dict(flags)
        settings.pop("traceback", None)
        out = _text("--out", settings.pop("out", None))
        run = Path(out).expanduser() if out else None
        request = cls(
            settings,
            _format(
                settings.pop("format", None), settings.pop("json", False), formats or tuple(FORMATS)
            ),
            _options(settings),
            _gate(settings),
            _text("--versus", settings.pop("versus", None)),
            settings.pop("vary", {}),
            tuple(flags.maps[0]),
            _jobs(settings.pop("jobs", None)),
            _text("--scheduler", settings.pop("scheduler", None)),
            _shard(settings.pop("shard", None)),
            run,
            settings.pop("dry_run", False),
            check_writable("--plot", settings.pop("plot", None), run),
            check_writable("--save", settings.pop("save", None), run),
            settings.pop("quiet", False),
        )
        for name in flags:
            spelled = flag(name)
            if name in TABLE and not tables:
                raise InputError(f"{spelled} is for reading a table. Name a file, or drop it.")
            if (
                tables
                and name not in (*TABLE, "dim")
                and (name in settings or name in (*RUNNING, "vary"))
            ):
                raise InputError(
                    f"{spelled} does not apply to a table or a run: nothing is trained. Drop it."
                )
            if request.shard and name in (*GATE, "plot", "save") and name in flags.maps[0]:
                raise InputError(
                    f"{spelled} does not apply to a shard, which fits nothing. Drop it."
                )
        if request.dry_run and request.gate:
            name = next(name for name in GATE if name in flags)
            raise InputError(
                f"{flag(name)} sets a gate, but --dry-run has nothing to judge. Drop one."
            )
        if request.shard and not request.out:
            raise InputError("--shard needs a folder that all the shards share. Add --out RUN.")
        if request.scheduler and "jobs" in flags.maps[0]:
            raise InputError(
                "--jobs does not apply with --scheduler, whose workers do the work. Drop it."
            )
        if "limit" in settings:
            settings["limit"] = _number("--limit", settings["limit"])
        if tables and "dim" in settings:
            if not re.fullmatch("[1-9][0-9]?", str(settings["dim"])):
                raise InputError(
                    f"--dim must be a whole number from 1 to 99, not {settings['dim']}."
                )
            settings["dim"] = int(settings["dim"])
        if settings.pop("no_check", False):
            settings["check"] = False
        if request.plot and request.plot.suffix[1:].lower() not in _FIGURES:
            raise InputError(f"--plot {request.plot} must end in .{', .'.join(_FIGURES)}.")
        if request.plot and request.save and request.plot.resolve() == request.save.resolve():
            raise InputError("--plot and --save name the same file. Give each its own.")
        return request

    def protect_target(self, target: str) -> None:
        if self.save and self.save.resolve() == Path(target).resolve():
            raise InputError("--save would overwrite the target. Choose another file.")

    def draw(self, figure: "Figure") -> None:
        """Write it to the file of --plot."""
        from ratecli.render.figures.canvas import encoded

        assert self.plot is not None
        console.write_file(self.plot, encoded(figure, self.plot.suffix[1:].lower()), self.quiet)


def _options(flags: dict[str, Any]) -> Options:
    """This and `_gate` remove the flags that they read."""
    ends = (text := flags.pop("range", ":")).split(":")
    if len(ends) != 2:
        raise InputError(f"--range cannot be {text}. Write it like 32:512, 32: or :512.")
    low, high = (_number("Each end of --range", end) if end.strip() else None for end in ends)
    return Options(
        _number("--level", flags.pop("level", "0.95")),
        (low, high),
        flags.pop("average", "log"),
        flags.pop("floor", False),
        flags.pop("deterministic", False),
        flags.pop("law", None),
    )


def _gate(flags: dict[str, Any]) -> Gate | None:
    if not flags.keys() & GATE:
        return None
    return Gate(
        _number("--min", flags.pop("min")) if "min" in flags else -math.inf,
        _number("--max", flags.pop("max")) if "max" in flags else math.inf,
        flags.pop("strict", False),
        tuple(code.strip() for code in flags.pop("allow", "").split(",") if code.strip()),
    )


def _format(name: str | None, json: bool, formats: tuple[str, ...]) -> str:
    if json and name not in (None, "json"):
        raise InputError(f"--json contradicts --format {name}. Drop one.")
    if name is not None and name not in formats:
        raise InputError(f"--format cannot be {name} here. {suggest(name, formats)}")
    return "json" if json else name or formats[0]


def _number(what: str, text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{what} must be a finite number, not {text.strip() or 'empty'}.")


def _text(what: str, text: str | None) -> str | None:
    if text is not None and (not text.strip() or "\0" in text):
        raise InputError(f"{what} is empty or unreadable. Give it a value, or drop it.")
    return text


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or int(match[1]) >= int(match[2]):
        raise InputError(f"--shard cannot be {text}. Write I/N with I from 0 to N - 1, as in 0/4.")
    return int(match[1]), int(match[2])


def _jobs(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 6 and int(text) > 0):
        raise InputError(f"--jobs must be a whole number of cores, at least 1, not {text}.")
    return None if text is None else int(text)
