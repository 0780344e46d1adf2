"""A subject that fits a problem. It holds three records: problem, model and training."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from ratecli import usercode
from ratecli.arrays import Array
from ratecli.errors import InputError, flag
from ratecli.nets.cost import Cost
from ratecli.nets.losses import Units
from ratecli.nets.setup import Setup
from ratecli.problems.base import Description, Problem, Split
from ratecli.problems.registry import read_problem
from ratecli.settings.curve import AUTO, REFERENCE_SAMPLES, Model, Training
from ratecli.settings.options import Given, doublings, in_json
from ratecli.stats.fit import Fit
from ratecli.stats.table import Row
from ratecli.subjects.base import Job, Result, Subject
from ratecli.subjects.evidence import FROM_CHECKS, Evidence
from ratecli.targets.differences import differences
from ratecli.wording import count

CHECKED_EVERY = 3  # repeats, against samples, where the checks cost more than the tuning
ALL_SETTINGS = frozenset({*Model.options(), *Training.options()})


@dataclass(frozen=True)
class Fitted:
    model: Any  # as a user would want it: a torch module, or an estimator
    predict: Callable[[Array], Array]
    evidence: dict[str, Any] = field(default_factory=dict)
    gradient: Callable[[Array], Array] | None = None  # if differences would not do
    state: bytes | None = None  # from which it can be had again, if it is slow to train
    saved: Callable[[], dict[str, Any]] | None = None  # what --save writes, for torch.load
    decide: Callable[[Array], Array] | None = None  # on a class, if not by the highest odds
    rank: Callable[[Array], Array] | None = None  # in place of log odds that it does not have
    units: Units = Units()  # of the model's own output
    hessian: Callable[[Array], Array] | None = None

    def slopes(self, x: Array) -> Array:
        return self.gradient(x) if self.gradient else differences(self.predict, x)

    def curvatures(self, x: Array) -> Array:
        assert self.hessian  # since no problem asks it of a model that it has not admitted
        return self.hessian(x)


@dataclass(frozen=True, kw_only=True)
class Learner(Subject):
    takes: ClassVar[frozenset[str]] = ALL_SETTINGS  # of the model's and the training's options
    most_default_samples: ClassVar[int] = 2**20
    blank_evidence: ClassVar[dict[str, Any]] = asdict(Evidence())
    check_evidence = FROM_CHECKS

    problem: Problem
    model: Model = Model()
    training: Training = Training()
    budgets: tuple[int, ...] = ()  # against steps, those of its jobs, on the problem's last size

    # Settings

    @classmethod
    def read(cls, given: Given, **parts: Any) -> Self:
        problem = parts.pop("problem", None) or read_problem(given)
        if problem.measure.against == "steps":
            listed = Training.options()["steps"]._replace(reader=doublings)
            steps = given.get("steps", "2..32" if given.get("solver") == "lm" else "128..4096")
            parts["budgets"] = listed.read("steps", steps)
            given = {**given, "steps": parts["budgets"][-1], "check": False}
        return super().read(cls._taken(given), problem=problem, **parts)

    def values(self) -> dict[str, Any]:
        found = super().values() | ({"width": AUTO} if self.model.tunes_width else {})
        return self._taken(found | ({"steps": self.budgets} if self.budgets else {}))

    @classmethod
    def _taken(cls, named: Given) -> dict[str, Any]:
        return {k: v for k, v in named.items() if k in cls.takes or k not in ALL_SETTINGS}

    def examined(self, given: Given) -> Self:
        problem = self.problem.examined(given, self.seeds[0], self.most_default_samples)
        if self.budgets and "samples" in given and len(problem.sizes) > 1:
            raise InputError(f"{flag.against} steps takes one size in {flag.samples}.")
        return replace(self, problem=problem)

    def inapplicable(self) -> dict[str, str]:
        unbounded = ("bound", "bound_growth") if self.model.norm == "none" else ()
        reasons = dict.fromkeys(unbounded, f"with {flag.norm} none")
        if self.model.tunes_width:
            reasons["width_growth"] = f"with {flag.width} auto, which finds the growth itself"
        if self.budgets:
            reasons["check"] = "against steps, where the error is meant to be the optimizer's"
        return self._taken(reasons | self.problem.inapplicable())

    @property
    def name(self) -> str:
        return str(self.model.activation if "activation" in self.takes else self.model.model)

    @property
    def against(self) -> str:
        return "steps" if self.budgets else self.problem.against

    @property
    def metric(self) -> str:
        return self.problem.metric

    # Identity

    @property
    def extent_settings(self) -> Collection[str]:
        return *super().extent_settings, *(() if self.budgets else ("samples", "widths")), "check"

    @property
    def method(self) -> int:
        return super().method + self.problem.method

    def fingerprints(self) -> dict[str, str]:
        found, solver = self.problem.fingerprints(), self.training.solver
        if usercode.is_function(solver) and self.uses("solver"):
            found["solver"] = usercode.hash_function(solver)
        return found

    def function_values(self) -> dict[str, list[float]]:
        return self.problem.function_values()

    # Jobs

    @property
    def size_setting(self) -> str:
        return "steps" if self.budgets else self.problem.size_setting

    @property
    def job_sizes(self) -> tuple[Any, ...]:
        return self.budgets or self.problem.sizes

    @property
    def takes_limit(self) -> bool:
        return self.problem.takes_limit

    @property
    def is_one_job(self) -> bool:
        return self.repeats * len(self.job_sizes) == 1

    def setup(self, seed: int, size: int) -> Setup:
        return self.setup_on(self.split(seed, size), size)

    def setup_of(self, row: Row) -> Setup:
        setup = self.setup(row.seed, row.size)
        return setup.changed(width=row.evidence["width"]) if self.model.tunes_width else setup

    def setup_on(self, split: Split, size: int) -> Setup:
        """Return the training for a job of this size, on points that may be drawn already."""
        model, training = self.problem.at_size(split.size, self.model, self.training)
        training = replace(training, steps=size) if self.budgets else training
        return Setup(split, model, training, split.seed)

    def split(self, seed: int, size: int) -> Split:
        """Return the points, not yet drawn. Any other model gets those of a network of depth 2."""
        size = self.problem.sizes[-1] if self.budgets else size
        model, _ = self.problem.at_size(size, self.model, self.training)
        return self.problem.split(seed, size, model.parameters(self.problem.dim))

    @cached_property
    def largest(self) -> Setup:
        return self.setup(self.seeds[0], self.job_sizes[-1])

    def cost(self, job: Job) -> Cost:
        if (key := (job.size, job.check)) not in self._costs:  # which no seed changes
            self._costs[key] = self.cost_of(self.setup(0, job.size), job.check)
        return self._costs[key]

    @cached_property
    def _costs(self) -> dict[tuple[int, bool], Cost]:
        return {}

    def cost_of(self, setup: Setup, checked: bool) -> Cost:
        return Cost(0.05 + 5e-5 * setup.rows, 32 * setup.rows * (setup.points.dim + 2))

    def portable(self) -> Self:
        solver = usercode.portable(self.training.solver)
        return replace(self, problem=self.problem.portable()).changed(solver=solver)

    def session(self) -> AbstractContextManager[object]:
        from ratecli.nets.devices import arithmetic_restored

        return arithmetic_restored()

    def prepared(self) -> Self:
        from ratecli.nets.devices import choose_device

        device = self.training.device if self.uses("device") else "cpu"
        return self.changed(device=choose_device(device, self.training.dtype, False))

    def accelerator(self) -> tuple[str, int] | None:
        return None if (device := self.training.device).startswith("cpu") else (device, 1)

    def fitting(self, job: Job) -> AbstractContextManager[object]:
        """Surround a job's fit, and all the predictions of it."""
        return nullcontext()

    @abstractmethod
    def refit(self, job: Job, result: Result) -> Fitted | None:
        """Return the model behind a result."""

    # What the output says of it

    def _described(self, heading: str, model: Sequence[str], *training: str) -> Description:
        found = self.problem.describe()
        phrases = [
            *training,
            f"tuned on {found.tuned_on}" if self.uses("select") else "",
            count(self.repeats, "repeat") if self.repeats > 1 else "",
            f"seed {self.repetition.seed}",
        ]
        return found.with_phrases(**{heading: model}, Training=phrases)

    @property
    def _steps_phrase(self) -> str:
        steps, batch = count(self.training.steps, "step"), self.training.batch_size
        if self.budgets:
            steps = f"each budget with its own schedule, on {self.problem.sizes[-1]:,} samples"
            return f"{steps} in batches of {batch:,}" if batch else steps
        return f"{steps} on batches of {batch:,}" if batch else steps

    def _class_phrases(self) -> list[str]:
        model = self.model
        bound = f"{model.norm} norm at most {model.bound:g}{_growing(model.bound_growth)}"
        width = f"{model.width}{_growing(model.width_growth)}"
        phrases = {
            "width": "tuned width" if model.tunes_width else f"width {width}",
            "norm": "no bound" if model.norm == "none" else bound,
            "truncate": f"truncated at {model.truncate:g}" if model.truncate else "",
        }
        return [phrase for name, phrase in phrases.items() if self.uses(name)]

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        return dict(self.problem.describe().fields)


def _growing(power: float) -> str:
    return f" x (n/{REFERENCE_SAMPLES})^{power:g}" if power else ""


def activation_fields(model: Model) -> dict[str, Any]:
    return {"smoothness": in_json(model.traits.smoothness), "assumptions": model.traits.assumptions}
