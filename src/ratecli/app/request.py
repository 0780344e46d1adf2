"""Sort a command's flags into the experiment's settings and the wishes about running it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ratecli.app.flags import GATE, READING, RUNNING, TABLE, Flags
from ratecli.app.question import positive, read_question, text_of
from ratecli.core.analysis import Question
from ratecli.core.subject import MAX_REPEATS
from ratecli.errors import InputError, suggest
from ratecli.files import check_writable
from ratecli.render import console
from ratecli.render.formats import FORMATS
from ratecli.wording import flag

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES = "png", "pdf", "svg", "eps", "jpg", "jpeg"
FIRST_REPEATS = 10  # fewer would know their spread so poorly that too many more would follow
NO_LIMIT = "--limit is for a table, a command or --data, and not for a target. Drop it."
NO_KEYS = "--error-column is for a table or a command, and this is neither. Drop it."


class Precision(NamedTuple):
    half_width: float
    most_repeats: int


@dataclass(frozen=True)
class Request:
    settings: dict[str, Any]  # of what is to be measured
    reading: dict[str, Any]  # of the tables that are to be read
    format: str
    question: Question
    precision: Precision | None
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
    def of(
        cls, flags: Flags, formats: tuple[str, ...] = (), reads: bool = False, measures: bool = True
    ) -> "Request":
        """`formats` are those that the command has, if not all. The first is its default."""
        settings = dict(flags)
        settings.pop("traceback", None)
        out = text_of("--out", settings.pop("out", None))
        run = Path(out).expanduser() if out else None
        precision = _precision(settings) if measures else None
        request = cls(
            settings,
            _reading(settings, measures) if reads else {},
            _format(
                settings.pop("format", None), settings.pop("json", False), formats or tuple(FORMATS)
            ),
            read_question(settings),
            precision,
            settings.pop("vary", {}),
            tuple(flags.maps[0]),
            _jobs(settings.pop("jobs", None)),
            text_of("--scheduler", settings.pop("scheduler", None)),
            _shard(settings.pop("shard", None)),
            run,
            settings.pop("dry_run", False),
            check_writable("--plot", settings.pop("plot", None), run),
            check_writable("--save", settings.pop("save", None), run),
            settings.pop("quiet", False),
        )
        for name in flags:
            spelled = flag(name)
            if name in TABLE and name != "error_column" and not reads:
                raise InputError(f"{spelled} is for reading a table. Name a file, or drop it.")
            if not measures and name == "response":
                raise InputError("--response is for a data set to learn. Name it with --data FILE.")
            if not measures and (name in settings or name in (*RUNNING, "vary")):
                raise InputError(
                    f"{spelled} does not apply to a table or a run: nothing is trained. Drop it."
                )
            if (
                request.shard
                and name in (*GATE, "max_ratio", "plot", "save")
                and name in flags.maps[0]
            ):
                raise InputError(
                    f"{spelled} does not apply to a shard, which fits nothing. Drop it."
                )
        if "details" in request.typed and request.format != "table":
            raise InputError(f"--details is for the terminal, not for {request.format}. Drop it.")
        if request.dry_run and request.question.gate:
            name = next(name for name in (*GATE, "max_ratio") if name in flags)
            raise InputError(
                f"{flag(name)} sets a gate, but --dry-run has nothing to judge. Drop one."
            )
        if request.precision and request.shard:
            raise InputError(
                "--precision needs all the results, and a shard has only its own. Run the shards "
                "with --repeats 10, and then the whole with --precision."
            )
        if request.shard and not request.out:
            raise InputError("--shard needs a folder that all the shards share. Add --out RUN.")
        if request.scheduler and "jobs" in flags.maps[0]:
            raise InputError(
                "--jobs does not apply with --scheduler, whose workers do the work. Drop it."
            )
        if request.precision and reads:
            raise InputError(
                "--precision adds repeats to every arm, and a table or a run cannot have more. "
                "Use --repeats."
            )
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


def _reading(flags: dict[str, Any], measures: bool) -> dict[str, Any]:
    """This removes the flags that it reads. Where something is measured too, --dim is for that."""
    names = READING if measures else (*READING, "dim")
    reading = {name: flags.pop(name) for name in names if name in flags and name != "deterministic"}
    if "drop_invalid" in reading and "data" in flags:
        flags["drop_invalid"] = True
    if "dim" in reading:
        if not re.fullmatch("[1-9][0-9]?", str(reading["dim"])):
            raise InputError(f"--dim must be a whole number from 1 to 99, not {reading['dim']}.")
        reading["dim"] = int(reading["dim"])
    return reading


def _precision(flags: dict[str, Any]) -> Precision | None:
    """This removes the flags that it reads, and sets the repeats to begin with."""
    if "precision" not in flags:
        if "max_repeats" in flags:
            raise InputError("--max-repeats limits --precision. Add that, or use --repeats.")
        return None
    most = flags.pop("max_repeats", "200")
    if not (re.fullmatch("[0-9]{1,6}", most) and 2 <= int(most) <= MAX_REPEATS):
        raise InputError(f"--max-repeats must be from 2 to {MAX_REPEATS:,}, not {most}.")
    if "repeats" in flags.get("vary", ()):
        raise InputError("--precision decides the repeats, so they cannot be varied. Drop one.")
    if re.fullmatch("[0-9]{1,6}", given := flags.get("repeats", "0")):
        if int(given) > int(most):
            raise InputError(f"--repeats {given} is above --max-repeats {most}. Raise that.")
        flags["repeats"] = str(max(int(given), min(FIRST_REPEATS, int(most))))
    return Precision(positive("--precision", flags.pop("precision")), int(most))


def _format(name: str | None, json: bool, formats: tuple[str, ...]) -> str:
    if json and name not in (None, "json"):
        raise InputError(f"--json contradicts --format {name}. Drop one.")
    if name is not None and name not in formats:
        raise InputError(f"--format cannot be {name} here. {suggest(name, formats)}")
    return "json" if json else name or formats[0]


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or int(match[1]) >= int(match[2]):
        raise InputError(f"--shard cannot be {text}. Write I/N with I from 0 to N - 1, as in 0/4.")
    return int(match[1]), int(match[2])


def _jobs(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 6 and int(text) > 0):
        raise InputError(f"--jobs must be a whole number from 1 to 99,999, not {text}.")
    return None if text is None else int(text)
