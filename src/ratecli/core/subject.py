"""What can be measured, the jobs into which it splits, and what they return."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, Field

from ratecli.core.theory import NoPrediction, Prediction
from ratecli.core.values import Given, validate
from ratecli.stats.cautions import Checks
from ratecli.stats.fit import Fit
from ratecli.stats.options import Options
from ratecli.stats.table import Row
from ratecli.wording import flag

MAX_REPEATS = 100_000
KIND_SETTINGS = "kind", "construct"  # which choose the subject, and are not its own

Grid = list[list[str]]  # a table of text, whose first row is the header
Repeats = Annotated[int, Field(ge=1, le=MAX_REPEATS)]


@dataclass(frozen=True, eq=False)
class Job:
    """One size and seed of one curve. Its numbers depend on these fields and on nothing else."""

    label: str
    subject: "Subject"
    seed: int
    size: Any  # a whole number, unless it is a step
    check: bool = False  # whether to run the optimizer check too, which changes no other number
    before: tuple[int, ...] = ()  # the sizes that come earlier in its chain

    def row(self, error: float | None, **evidence: Any) -> Row:
        """Its measurement. No error means that it diverged."""
        status, subject = "diverged" if error is None else "ok", self.subject
        names = self.label, subject.against, subject.metric
        return Row(*names, self.size, self.seed, error, status, subject.blank_evidence | evidence)

    def failure(self, cause: str, **evidence: Any) -> Row:
        """Its row if it gave no error to measure. The cause begins like "it printed nothing"."""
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
        """A stored result as this job would have returned it, with or without the check."""
        evidence = job.subject.blank_evidence | self.row.evidence
        if not job.check:
            evidence |= {
                name: job.subject.blank_evidence[name] for name in job.subject.check_evidence
            }
        return replace(self, row=replace(self.row, label=job.label, evidence=evidence))


Results = dict[Job, Result]


class Memory(NamedTuple):
    """The bytes that a subject's largest job needs, and how to tell a user who lacks them."""

    size: float = 0
    what: str = "The largest job"
    remedy: str = "Lower the sizes."


class Subject(BaseModel, frozen=True, extra="forbid"):
    """The settings of one curve, named as their flags are.

    A subclass gives its `kind`, a field named by `size_setting`, and `run`. All else has a default.
    Import heavy libraries only inside `prepared` and `run`.
    """

    kind: ClassVar[str]  # in study files and run folders
    checks: ClassVar[Checks] = Checks()
    blank_evidence: ClassVar[dict[str, Any]] = {}  # what every row has, if its job says nothing
    check_evidence: ClassVar[tuple[str, ...]] = ()  # the part of it that only a job's check gives
    takes_keys: ClassVar[bool] = False  # whether a job gives several numbers, for --error-column
    reads_unseen: ClassVar[bool] = False  # whether its jobs may change while its fingerprints stay

    against: str = "size"
    metric: str = "error"
    repeats: Repeats = 8
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 0

    # Settings

    @classmethod
    def resolve(cls, arms: Sequence[Given]) -> Sequence[Self]:
        """From what the user gave for each curve. These curves share their defaults."""
        return [validate(cls, cls.own(given)) for given in arms]

    @classmethod
    def own(cls, given: Given) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name in cls.model_fields}

    @property
    def name(self) -> str:
        """The label of a curve in which nothing is varied."""
        return self.kind

    def inapplicable(self) -> dict[str, str]:
        """Its settings that have no effect here, each with the end of a sentence that says why."""
        return {}

    def idle(self, given: Given) -> dict[str, str]:
        """The user's settings that have no effect, with the reasons."""
        reasons = {name: why for name, why in self.inapplicable().items() if name in given}
        foreign = (name for name in given if name not in (*type(self).model_fields, *KIND_SETTINGS))
        return reasons | {name: self.why_foreign(name) for name in foreign}

    def why_foreign(self, name: str) -> str:
        return f"to the kind {self.kind}"

    def settings(self) -> dict[str, Any]:
        """The settings as JSON values, with null for those that have no effect."""
        return self.model_dump(mode="json") | dict.fromkeys(self.inapplicable())

    # Identity, for run folders

    @property
    def method(self) -> int:
        """Raise it when a release changes what a job computes by more than rounding."""
        return 1

    @property
    def extent_settings(self) -> Collection[str]:
        """Those that decide which jobs there are, and not their numbers."""
        return self.size_setting, "repeats"

    def fingerprints(self) -> dict[str, str]:
        """For each setting that names a user's file or function, a hash to use in its place."""
        return {}

    def function_values(self) -> dict[str, list[float]]:
        """For each setting that names a user's function, its values at fixed points.

        They show a change that no hash can, as in a data file that the function reads.
        """
        return {}

    def findings(self) -> dict[str, Any]:
        """What `resolve` found out, as JSON, so that reading a run needs no user's file."""
        return {}

    @classmethod
    def restore(cls, settings: Given, findings: Given) -> Self:
        return validate(cls, {k: v for k, v in cls.own(settings).items() if v is not None})

    def with_defaults_of(self, stored: "Subject", given: Given) -> Self:
        """With the defaults that an earlier method had, so that its command still finds its run."""
        return self

    # Jobs

    @property
    def size_setting(self) -> str:
        return "sizes"

    @property
    def job_sizes(self) -> tuple[Any, ...]:
        return getattr(self, self.size_setting)

    @property
    def seeds(self) -> range:
        """One per repeat. Two values of `seed` share none."""
        return range(self.seed * MAX_REPEATS, self.seed * MAX_REPEATS + self.repeats)

    @property
    def is_deterministic(self) -> bool:
        return False

    @property
    def takes_limit(self) -> bool:
        """Whether what it measures may approach a value other than 0."""
        return False

    @property
    def is_foreign(self) -> bool:
        """Whether its jobs are unknown to us: they may take any time, or hold a typing error."""
        return False

    def require_sizes(self, options: Options) -> None:
        """Raise if it has too few sizes for an exponent."""
        options.check_sizes(self.job_sizes, f"Give {flag(self.size_setting)} a list or a range.")

    def chains(self, label: str) -> list[Chain]:
        return [(Job(label, self, seed, size),) for seed in self.seeds for size in self.job_sizes]

    def seconds(self, job: Job) -> float:
        """On one core. It only orders jobs and foretells waits, so a factor of two does no harm."""
        return 0.01

    def interpreted_seconds(self, job: Job) -> float:
        """The part of that time in which a thread keeps others waiting for the interpreter."""
        return self.seconds(job)

    def memory(self, room: float) -> Memory:
        """If it needs more than `room`, a lower bound will do."""
        return Memory()

    def portable(self) -> Self:
        """With all that it needs on a machine that cannot see the user's files."""
        return self

    def session(self) -> AbstractContextManager[object]:
        """Surrounds the jobs that run in this process, to undo what they change in it."""
        return nullcontext()

    def prepared(self) -> Self:
        """As this machine will run it. Refuse now whatever would fail later."""
        return self

    def accelerator_slots(self) -> int | None:
        """Once prepared: how many jobs its accelerator takes at once, or None on the CPU."""
        return None

    @abstractmethod
    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        """Called on the prepared subject. `earlier` is the chain's last result with a network."""

    def with_error_from(self, row: Row, key: str) -> Row:
        """If it takes keys: the row with that one of its numbers as the error."""
        return row

    # What the output says of it

    def describe(self) -> dict[str, list[str]]:
        """Phrases under headings. Where curves differ in a phrase, each one's is shown."""
        return {}

    @property
    def notes(self) -> Sequence[str]:
        """Sentences that a reader of its results needs, in any format."""
        return ()

    def theory(self, rows: Sequence[Row]) -> Prediction | NoPrediction | None:
        return None

    @property
    def width_schedule(self) -> float | None:
        """The power of the sample size with which theory lets the width grow."""
        return None

    @property
    def check_effort(self) -> str:
        """What its optimizer check tries; nothing if it has no optimizer of ours."""
        return "more optimization"

    @property
    def setting_phrase(self) -> str:
        """Where a comparison's verdict holds, as in "on the target sobolev"."""
        return ""

    @property
    def caveat(self) -> str:
        """A sentence to follow the verdict."""
        return ""

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        """Lines under headings: beside the exponent, or beside a table of the errors."""
        return {}

    def grids(self, fit: Fit, rows: Sequence[Row]) -> list[Grid]:
        """Its own tables of the errors, in place of the usual one."""
        return []

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        return {}
