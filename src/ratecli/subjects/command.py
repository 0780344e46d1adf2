"""A shell command that prints an error for each size and seed."""

import json
import math
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from ratecli.errors import InputError, flag
from ratecli.nets.cost import Cost
from ratecli.problems.base import Description
from ratecli.settings.curve import Measure, Program
from ratecli.settings.options import Given
from ratecli.stats.table import FAILURE, OWN_COLUMNS, STEP_SIZE, Row
from ratecli.subjects import shell
from ratecli.subjects.base import Job, Result, Subject
from ratecli.subjects.checks import evidence_columns
from ratecli.tables.from_log import named_values
from ratecli.tables.names import role
from ratecli.tables.sheet import LOOKAHEAD
from ratecli.usercode import hash_files, short_hash, source_files
from ratecli.wording import abridged, count

_PLACEHOLDER = re.compile(r"(?<!\$)\{(size|seed)\}")  # ${size} is the shell's own
_RENAMED = "printed_"  # before a key that is also the name of one of our columns
_SOURCES = ".py", ".sh", ".jl", ".r", ".m", ".js", ".rb", ".pl", ".lua", ".awk", ".edp"
ERROR = "error"  # the key that is fitted unless others are asked for, and that of a bare number

_FORTRAN = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d+$)")
_SHOWN = 60  # characters


@dataclass(frozen=True, kw_only=True)
class Command(Subject):
    kind = "command"
    blank_evidence: ClassVar[dict[str, Any]] = {FAILURE: ""}
    takes_keys = reads_unseen = is_foreign = True

    measure: Measure = Measure()  # only names, here
    program: Program = Program()

    def examined(self, given: Given) -> Self:
        if "command" not in given:
            raise InputError("The kind command needs one. Add command: to the study.")
        if "size" not in self._placeholders or "\0" in self.name:
            raise InputError(
                f"The command {self.name!r} has no {{size}} to fill in. Write it without $, "
                "in one quoted argument, as in 'python solve.py {size}'.",
                setting="command",
            )
        if bool(self.program.sizes) == bool(steps := self.program.step_sizes):
            raise InputError(
                f"A command needs either {flag.sizes}, with which its error falls, or "
                f"{flag.step_sizes}, with which it shrinks. Give one, as in {flag.sizes} 16..256."
            )
        defaults = {"against": STEP_SIZE if steps else "size", "metric": ERROR}
        unseeded = {} if "seed" in self._placeholders else {"repeats": 1}
        return self.read({**defaults, **unseeded, **given})

    @property
    def against(self) -> str:
        return self.measure.against

    @property
    def metric(self) -> str:
        return self.measure.metric

    @property
    def _placeholders(self) -> list[str]:
        return _PLACEHOLDER.findall(self.name)

    @property
    def name(self) -> str:
        return self.program.command

    def why_foreign(self, name: str) -> str:
        return "to a command"

    def inapplicable(self) -> dict[str, str]:
        reasons = {
            "sizes" if self.program.step_sizes else "step_sizes": "beside the other kind of size"
        }
        return reasons | ({} if "seed" in self._placeholders else {"seed": "without {seed}"})

    @property
    def size_setting(self) -> str:
        return "step_sizes" if self.program.step_sizes else "sizes"

    @property
    def extent_settings(self) -> Collection[str]:
        return "sizes", "step_sizes", "repeats", "timeout"

    @property
    def is_deterministic(self) -> bool:
        return self.repeats == 1 and "seed" not in self._placeholders

    @property
    def takes_limit(self) -> bool:
        return True

    def fingerprints(self) -> dict[str, str]:
        """Hash its text, and the scripts and programs of the user's that it names."""
        try:
            words = shlex.split(self.name)
        except ValueError:  # the shell will say so
            words = []
        scripts = hash_files(
            file for word in words if _is_script(word) for file in _with_imports(word)
        )
        return {"command": short_hash(os.fsencode(f"{self.name}\0{scripts}"))}

    def cost(self, job: Job) -> Cost:
        """Guess only the proportions: a finer run is taken to be longer."""
        if self.program.step_sizes:
            return Cost(min(self.job_sizes) / job.size, interpreted=0)
        return Cost(job.size / max(self.job_sizes), interpreted=0)

    def session(self) -> AbstractContextManager[object]:
        return shell.all_ended()

    def prepared(self) -> Self:
        if os.name != "posix":
            raise InputError("A command needs a POSIX shell. On Windows, run ratecli under WSL.")
        return self

    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        line = _PLACEHOLDER.sub(lambda name: repr(getattr(job, name[1])), self.name)
        ended = shell.run(line, self.program.timeout)
        try:
            if ended.fault:
                raise ValueError(ended.fault)
            printed = numbers_in(ended.stdout)
        except ValueError as fault:
            return Result(job.failure(str(fault)), stderr=ended.stderr)
        error = printed.pop(ERROR, None)
        row = job.row(error, **{_column(key): value for key, value in printed.items()})
        return Result(_lacking(row, ERROR) if error is None else row, stderr=ended.stderr)

    def with_error_from(self, row: Row, key: str) -> Row:
        row = replace(row, metric=key)
        if key == ERROR or not _printed(row):
            return row
        if (value := row.evidence.get(_column(key))) is None:
            return _lacking(row, key)
        return replace(row, error=value, status="ok", evidence=row.evidence | {FAILURE: ""})

    def describe(self) -> Description:
        repeats = count(self.repeats, "repeat") if self.repeats > 1 else "one run at each size"
        seed = f"seed {self.repetition.seed}" if "seed" in self._placeholders else ""
        limit = f"at most {timeout:g} s each" if (timeout := self.program.timeout) else ""
        return Description({"Runs": [repeats, seed, limit]})

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        return {"Command": self.name} if rows and rows[0].label != self.name else {}


def _column(key: str) -> str:
    taken = key in (*OWN_COLUMNS, *Command.blank_evidence, *evidence_columns())
    return _RENAMED + key if taken or key.startswith(_RENAMED) else key


def _printed(row: Row) -> list[str]:
    keys = [
        name.removeprefix(_RENAMED) for name in row.evidence if name not in Command.blank_evidence
    ]
    return keys if row.error is None else [ERROR, *keys]


def _lacking(row: Row, key: str) -> Row:
    return row.failed(
        f"it gave no finite number as {key!r}; --error-column can name {abridged(_printed(row))}"
    )


def _with_imports(script: str) -> list[Path]:
    return source_files(f"{script}:any") if script.endswith(".py") else [Path(script)]


def _is_script(word: str) -> bool:
    """Say whether it names the user's code, and not an output or a program of the system."""
    runnable = "/" in word and not word.startswith("/") and os.access(word, os.X_OK)
    return os.path.isfile(word) and (runnable or word.lower().endswith(_SOURCES))  # noqa: PTH113


# The numbers in what a command printed.


def numbers_in(output: str) -> dict[str, float]:
    """Read a last line that is a number or JSON, or else the names and values of a log."""
    if not (lines := output.strip().splitlines()):
        raise ValueError("it printed nothing")
    line = lines[-1].strip()
    values: dict[str, Any] = {}
    try:
        values = json.loads(line) if line[0] == "{" else {ERROR: float(_FORTRAN.sub("e", line))}
    except (ValueError, RecursionError):
        for text in lines[-LOOKAHEAD:] if line[0] != "{" else ():
            values |= {k: _FORTRAN.sub("e", v) for k, v in named_values(text, role).items()}
        if len(errors := [name for name in values if role(name) == "error"]) == 1:
            values[ERROR] = values[errors[0]]
    if found := {key: float(value) for key, value in values.items() if _is_number(value)}:
        return found
    shown = line if len(line) <= _SHOWN else f"{line[: _SHOWN - 3]}..."
    raise ValueError(f"its last line, {shown!r}, is no finite number, and names none")


def _is_number(value: Any) -> bool:
    with suppress(ValueError, TypeError, OverflowError):
        return not isinstance(value, bool) and math.isfinite(float(value))
    return False
