"""Sort a command's flags into the experiment's settings and the wishes about running it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ratecli.cli.files import check_writable
from ratecli.cli.flags import Flags
from ratecli.errors import InputError, suggest

_FORMATS = "table", "json", "csv"
_FIGURES = "png", "pdf", "svg", "eps", "jpg", "jpeg"


@dataclass(frozen=True)
class Request:
    settings: dict[str, Any]
    format: str
    level: float
    jobs: int | None
    plot: Path | None
    save: Path | None
    quiet: bool

    @classmethod
    def of(cls, flags: Flags, formats: tuple[str, ...] = _FORMATS) -> "Request":
        """`formats` are those that the command has, the first being its default."""
        settings = dict(flags)
        settings.pop("traceback", None)
        if settings.pop("no_check", False):
            settings["check"] = False
        request = cls(
            settings,
            _format(settings.pop("format", None), settings.pop("json", False), formats),
            _level(settings.pop("level", "0.95")),
            _jobs(settings.pop("jobs", None)),
            check_writable("--plot", settings.pop("plot", None)),
            check_writable("--save", settings.pop("save", None)),
            settings.pop("quiet", False),
        )
        if request.plot and request.figure_kind not in _FIGURES:
            raise InputError(f"--plot {request.plot} must end in .{', .'.join(_FIGURES)}.")
        if request.plot and request.save and request.plot.resolve() == request.save.resolve():
            raise InputError("--plot and --save name the same file. Give each its own.")
        return request

    @property
    def figure_kind(self) -> str:
        return self.plot.suffix[1:].lower() if self.plot else ""


def _format(name: str | None, json: bool, formats: tuple[str, ...]) -> str:
    if json and name not in (None, "json"):
        raise InputError(f"--json contradicts --format {name}. Drop one.")
    if name is not None and name not in formats:
        raise InputError(f"--format cannot be {name} here. {suggest(name, formats)}")
    return "json" if json else name or formats[0]


def _level(text: str) -> float:
    try:
        if 0 < (level := float(text)) < 1 - 1e-12:
            return level
    except ValueError:
        pass
    raise InputError(f"--level must lie between 0 and 1, as 0.95 does, not {text}.")


def _jobs(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 6 and int(text) > 0):
        raise InputError(f"--jobs must be a whole number of cores, at least 1, not {text}.")
    return None if text is None else int(text)
