"""A shell command that prints an error for each size and seed."""

import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from ratecli.core.subject import Job, Result, Subject
from ratecli.core.values import Given, Positive, Sizes, Steps, validate
from ratecli.errors import InputError
from ratecli.stats.cautions import Checks
from ratecli.stats.table import FAILURE, OWN_COLUMNS, STEP_SIZE, Row
from ratecli.subjects.command import shell
from ratecli.subjects.command.output import ERROR, numbers_in
from ratecli.subjects.common.checks import CHECKS
from ratecli.usercode import hash_files, short_hash, source_files
from ratecli.wording import abridged, count

_PLACEHOLDER = re.compile(r"(?<!\$)\{(size|seed)\}")  # ${size} is the shell's own
_RENAMED = "printed_"  # before a key that is also the name of one of our columns
_SOURCES = ".py", ".sh", ".jl", ".r", ".m", ".js", ".rb", ".pl", ".lua", ".awk", ".edp"


class Command(Subject, frozen=True):
    kind: ClassVar[str] = "command"
    # No row holds standard error, which may have secrets. Its column belongs to the format.
    blank_evidence: ClassVar[dict[str, Any]] = {FAILURE: "", "stderr": ""}
    checks: ClassVar[Checks] = Checks(dict.fromkeys(blank_evidence, str))
    takes_keys: ClassVar[bool] = True
    reads_unseen: ClassVar[bool] = True

    command: str
    sizes: Sizes = ()
    step_sizes: Steps = ()
    timeout: Positive | None = None

    @classmethod
    def resolve(cls, arms: Sequence[Given]) -> Sequence[Self]:
        return [cls._checked(cls.own(given)) for given in arms]

    @classmethod
    def _checked(cls, given: Given) -> Self:
        if "command" not in given:
            raise InputError("The kind command needs one. Add command: to the study.")
        if re.search(r"(^|,) *0?\.\d|/|e-", str(given.get("sizes", ""))):
            raise InputError(
                "--sizes takes whole numbers. For steps that shrink, use --step-sizes."
            )
        stated = validate(cls, given)
        if "size" not in stated._placeholders or "\0" in stated.command:
            raise InputError(
                f"The command {stated.command!r} has no {{size}} to fill in. Write it without $, "
                "in one quoted argument, as in 'python solve.py {size}'.",
                setting="command",
            )
        if bool(stated.sizes) == bool(stated.step_sizes):
            raise InputError(
                "A command needs either --sizes, with which its error falls, or --step-sizes, with "
                "which it shrinks. Give one, as in --sizes 16..256."
            )
        defaults: dict[str, Any] = {"against": STEP_SIZE if stated.step_sizes else "size"}
        if "seed" not in stated._placeholders:
            defaults["repeats"] = 1
        return validate(cls, {**defaults, **given})

    @property
    def _placeholders(self) -> list[str]:
        return _PLACEHOLDER.findall(self.command)

    @property
    def name(self) -> str:
        return self.command

    def why_foreign(self, name: str) -> str:
        return "to a command"

    def inapplicable(self) -> dict[str, str]:
        reasons = {"sizes" if self.step_sizes else "step_sizes": "beside the other kind of size"}
        return reasons | ({} if "seed" in self._placeholders else {"seed": "without {seed}"})

    @property
    def size_setting(self) -> str:
        return "step_sizes" if self.step_sizes else "sizes"

    @property
    def extent_settings(self) -> Collection[str]:
        return "sizes", "step_sizes", "repeats", "timeout"

    @property
    def is_deterministic(self) -> bool:
        return self.repeats == 1 and "seed" not in self._placeholders

    @property
    def takes_limit(self) -> bool:
        return True

    @property
    def is_foreign(self) -> bool:
        return True

    def fingerprints(self) -> dict[str, str]:
        """Of its text, and of the scripts and programs of the user's that it names."""
        try:
            words = shlex.split(self.command)
        except ValueError:  # the shell will say so
            words = []
        scripts = hash_files(
            file for word in words if _is_script(word) for file in _with_imports(word)
        )
        return {"command": short_hash(os.fsencode(f"{self.command}\0{scripts}"))}

    def seconds(self, job: Job) -> float:
        """Only in proportion: finer runs are taken to be longer."""
        return min(self.job_sizes) / job.size if self.step_sizes else job.size / max(self.job_sizes)

    def interpreted_seconds(self, job: Job) -> float:
        return 0.0

    def session(self) -> AbstractContextManager[object]:
        return shell.all_ended()

    def prepared(self) -> Self:
        if os.name != "posix":
            raise InputError("A command needs a POSIX shell. On Windows, run ratecli under WSL.")
        return self

    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        line = _PLACEHOLDER.sub(lambda name: repr(getattr(job, name[1])), self.command)
        ended = shell.run(line, self.timeout)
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

    def describe(self) -> dict[str, list[str]]:
        repeats = count(self.repeats, "repeat") if self.repeats > 1 else "one run at each size"
        seed = f"seed {self.seed}" * ("seed" in self._placeholders)
        return {"Runs": [repeats, seed, f"at most {self.timeout:g} s each" if self.timeout else ""]}

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        return {"Command": self.command} if rows and rows[0].label != self.command else {}


def _column(key: str) -> str:
    """The name under which a row keeps a key of the command's JSON."""
    taken = key in (*OWN_COLUMNS, *Command.blank_evidence, *CHECKS.columns)
    return _RENAMED + key if taken or key.startswith(_RENAMED) else key


def _printed(row: Row) -> list[str]:
    """The keys under which the command gave a number."""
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
    """Other files that it names may be its outputs, and the system's programs differ by machine."""
    runnable = "/" in word and not word.startswith("/") and os.access(word, os.X_OK)
    return os.path.isfile(word) and (runnable or word.lower().endswith(_SOURCES))  # noqa: PTH113
