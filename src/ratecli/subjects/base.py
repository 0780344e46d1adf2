"""What can be measured, the jobs into which it splits, and what they return."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

from ratecli.errors import flag
from ratecli.nets.cost import Cost
from ratecli.problems.base import Description
from ratecli.problems.theory import Theory
from ratecli.settings import OPTIONS
from ratecli.settings.curve import MAX_REPEATS, Repetition, Selection
from ratecli.settings.options import Given, Record, in_json
from ratecli.stats.fit import Fit
from ratecli.stats.options import Options
from ratecli.stats.table import Row

Grid = list[list[str]]  # a table of text, whose first row is the header


@dataclass(frozen=True, eq=False)
class Job:
    """A job is one size and seed of one curve. Only these fields decide its numbers."""

    label: str
    subject: "Subject"
    seed: int
    size: Any  # a whole number, unless it is a step
    check: bool = False  # whether to run the optimizer check too, which changes no other number
    before: tuple[int, ...] = ()  # the sizes that come earlier in its chain

    def row(self, error: float | None, **evidence: Any) -> Row:
        """Return its measurement, in which no error means that it diverged."""
        status, subject = "diverged" if error is None else "ok", self.subject
        names = self.label, subject.against, subject.metric
        return Row(*names, self.size, self.seed, error, status, subject.blank_evidence | evidence)

    def failure(self, cause: str, **evidence: Any) -> Row:
        """Return its row for a run without an error. A cause begins like "it printed nothing"."""
        return self.row(None, **evidence).failed(cause)


Chain = tuple[Job, ...]  # to be done in order, as each starts from the result of the last


@dataclass(frozen=True)
class Result:
    row: Row
    network: bytes | None = None  # for the next job of the chain to start from, or to be saved
    device: str = "cpu"
    engine: str = "auto"
    versions: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    stderr: str = ""  # the end of a command's, which is for the terminal and is never stored

    def serving(self, job: Job) -> "Result":
        """Return a stored result as this job would have returned it, with or without the check."""
        evidence = job.subject.blank_evidence | self.row.evidence
        if not job.check:
            evidence |= {
                name: job.subject.blank_evidence[name] for name in job.subject.check_evidence
            }
        return replace(self, row=replace(self.row, label=job.label, evidence=evidence))


Results = dict[Job, Result]


class Mend(NamedTuple):
    setting: str
    was: Any
    now: Any

    def fields(self) -> dict[str, Any]:
        return {"setting": self.setting, "from": self.was, "to": self.now}


@dataclass(frozen=True, kw_only=True)
class Subject(Record, ABC):
    """A subject holds the settings of one curve, and does the work that they stand for.

    A subclass gives its `kind`, an option named by `size_setting`, and `run`. All else has a
    default. Import heavy libraries only inside `prepared` and `run`.
    """

    kind: ClassVar[str]  # in study files and run folders
    blank_evidence: ClassVar[dict[str, Any]] = {}  # what every row has, if its job says nothing
    check_evidence: ClassVar[tuple[str, ...]] = ()  # the part of it that only a job's check gives
    takes_keys: ClassVar[bool] = False  # whether a job gives several numbers, for --error-column
    reads_unseen: ClassVar[bool] = False  # whether its jobs may change while its fingerprints stay
    is_foreign: ClassVar[bool] = False  # whether its jobs may take any time, or hold a typing error

    repetition: Repetition = Repetition()
    mended: tuple[Mend, ...] = ()  # by the names of the settings, which have the new values
    reasons: Mapping[str, str] = field(default_factory=dict, compare=False)  # for its defaults

    # Settings

    def examined(self, given: Given) -> Self:
        """Try out what the user has named, refuse what cannot work, and note what was found."""
        return self

    @property
    def name(self) -> str:
        """Return the label of a curve in which nothing is varied."""
        return self.kind

    @property
    def against(self) -> str:
        return "size"

    @property
    def metric(self) -> str:
        return "error"

    def inapplicable(self) -> dict[str, str]:
        """Map each setting that has no effect here to the end of a sentence that says why."""
        return {}

    def uses(self, name: str) -> bool:
        return name in self.values() and name not in self.inapplicable()

    def idle(self, given: Given) -> dict[str, str]:
        reasons, own = self.inapplicable(), {*self.values(), *Selection.options()}
        return {
            name: reasons.get(name) or self.why_foreign(name)
            for name in given
            if name in reasons or name not in own
        }

    def why_foreign(self, name: str) -> str:
        return f"to the kind {self.kind}"

    def settings(self) -> dict[str, Any]:
        """Return them as JSON, with null for those without effect. Run folders hash these."""
        values = {"against": self.against, "metric": self.metric} | self.values()
        return {
            name: in_json(value)
            for name, value in (values | dict.fromkeys(self.inapplicable())).items()
            if not (name in OPTIONS and OPTIONS[name].is_omitted(value))
        }

    def raised(self, values: Mapping[str, Any]) -> Self:
        """Put these values in place of its defaults, and note what those were."""
        asked = self.as_asked.values()
        now = {one.setting: one.now for one in self.mended} | {**values}
        mended = tuple(Mend(name, asked[name], now[name]) for name in sorted(now))
        return self.changed(**values, mended=mended) if values else self

    @property
    def as_asked(self) -> Self:
        was = {one.setting: one.was for one in self.mended}
        return self.changed(**was, mended=()) if was else self

    # Identity, for run folders

    @property
    def method(self) -> int:
        """Raise it when a release changes what a job computes by more than rounding."""
        return 1

    @property
    def extent_settings(self) -> Collection[str]:
        """List the settings that decide which jobs there are, and not their numbers."""
        return self.size_setting, "repeats"

    def fingerprints(self) -> dict[str, str]:
        """Hash what each setting names, if that is a user's file or function."""
        return {}

    def function_values(self) -> dict[str, list[float]]:
        """Evaluate each function of the user's at fixed points, by its setting.

        They show a change that no hash can, as in a data file that the function reads.
        """
        return {}

    # Jobs

    @property
    def size_setting(self) -> str:
        return "sizes"

    @property
    def job_sizes(self) -> tuple[Any, ...]:
        return self.values()[self.size_setting]

    @property
    def repeats(self) -> int:
        return self.repetition.repeats

    @property
    def seeds(self) -> range:
        """Return a seed for each repeat. Two values of `seed` share none."""
        first = self.repetition.seed * MAX_REPEATS
        return range(first, first + self.repeats)

    @property
    def is_deterministic(self) -> bool:
        return False

    @property
    def takes_limit(self) -> bool:
        """Say whether what it measures may approach a value other than 0."""
        return False

    def require_sizes(self, options: Options) -> None:
        """Raise if it has too few sizes for an exponent."""
        options.check_sizes(self.job_sizes, f"Give {flag(self.size_setting)} a list or a range.")

    def chains(self, label: str) -> list[Chain]:
        return [(Job(label, self, seed, size),) for seed in self.seeds for size in self.job_sizes]

    def cost(self, job: Job) -> Cost:
        return Cost(0.01)

    @property
    def memory(self) -> float:
        """Estimate the bytes that its largest job needs."""
        return self.cost(Job("", self, 0, self.job_sizes[-1])).memory

    @property
    def may_be_instant(self) -> bool:
        """Say whether its times are mere guesses, so that only running it can tell."""
        return False

    @property
    def is_within_budget(self) -> bool:
        """Say whether mending may raise a setting as far as it is here."""
        return True

    def portable(self) -> Self:
        """Pack all that it needs on a machine that cannot see the user's files."""
        return self

    def session(self) -> AbstractContextManager[object]:
        """Surround the jobs that run in this process, to undo what they change in it."""
        return nullcontext()

    def prepared(self) -> Self:
        """Resolve it for this machine, and refuse now whatever would fail later."""
        return self

    def accelerator(self) -> tuple[str, int] | None:
        """Return its device, unless that is a CPU, and how many jobs the device takes at once."""
        return None

    @abstractmethod
    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        """Do a job, once prepared. `earlier` is the chain's last result with a network."""

    def with_error_from(self, row: Row, key: str) -> Row:
        """Return the row with the number under this key as its error."""
        return row

    # What the output says of it

    def describe(self) -> Description:
        return Description()

    def theory(self, rows: Sequence[Row]) -> Theory:
        return None

    @property
    def width_schedule(self) -> float | None:
        """Return the power of the sample size with which theory lets the width grow."""
        return None

    @property
    def check_effort(self) -> str:
        """Say what its optimizer check tries, or nothing if it has no optimizer of ours."""
        return "more optimization"

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        return {}

    def grids(self, fit: Fit, rows: Sequence[Row]) -> list[Grid]:
        """Return its own tables of the errors, in place of the usual one."""
        return []

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        return {}
