"""A problem: what is to be fitted, apart from whatever fits it.

A kind of problem is a `Problem`, which holds its options and knows its sizes and its theory, and a
`Split`, which draws the points of one size and seed, and gives the loss and the errors on them.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from ratecli.errors import InputError, flag, suggest
from ratecli.nets.setup import Points
from ratecli.problems import metrics
from ratecli.problems.metrics import Predictor, Probe
from ratecli.problems.theory import NoPrediction, Regime, Theory
from ratecli.settings.curve import Measure, Model, Sampling, Training
from ratecli.settings.options import Given, Record
from ratecli.targets.base import Target

if TYPE_CHECKING:
    from ratecli.nets.dense import Network


class Description(NamedTuple):
    # By heading. Where curves differ in a phrase, each one's is shown.
    phrases: Mapping[str, Sequence[str]] = {}
    place: str = ""  # where a comparison's verdict holds, as in "on the target sobolev"
    tuned_on: str = ""  # as in "validation points"
    notes: Sequence[str] = ()  # sentences that a reader of the results needs, in any format
    caveat: str = ""  # a sentence to follow the verdict
    fields: Mapping[str, Any] = {}  # for a fit's JSON

    def with_phrases(self, **phrases: Sequence[str]) -> "Description":
        return self._replace(phrases={**self.phrases, **phrases})


@dataclass(frozen=True)
class Problem(Record, ABC):
    against: ClassVar[str]  # what its sizes are
    size_setting: ClassVar[str]  # the option that lists them
    is_exact: ClassVar[bool] = False  # whether its size is the width, as its points have no limit
    takes_limit: ClassVar[bool] = False  # whether its error may approach a value other than 0

    measure: Measure = Measure()

    # Settings

    @classmethod
    def suits(cls, given: Given) -> bool:
        """Say whether a user who gave these settings means this problem."""
        return bool(given.get("against", Measure.against) == cls.against)

    def examined(self, given: Given, seed: int, most_samples: int) -> Self:
        """Try out its target or file, and take the settings that follow from that."""
        if self.metric not in self.metrics:
            remedy = suggest(self.metric, self.metrics)
            raise InputError(f"{flag.metric} cannot be {self.metric} here. {remedy}")
        return self

    def admit(self, name: str, derivatives: float | None) -> None:
        """Refuse a model that has too few, if any are needed. None is one that only fits values."""
        return

    def inapplicable(self) -> dict[str, str]:
        """Map each option that has no effect to the end of a sentence that says why."""
        return {}

    @property
    def metrics(self) -> tuple[str, ...]:
        return "mse", "l2", "linf", "h1"

    @property
    def metric(self) -> str:
        return self.measure.metric

    @property
    def selection(self) -> str:
        return Sampling.select

    # Sizes and points

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @property
    @abstractmethod
    def sizes(self) -> tuple[int, ...]: ...

    @property
    def flat_dim(self) -> int:
        """Count the straight directions in which its function is known to vary."""
        return self.dim

    @property
    def classes(self) -> int:
        """Count the classes, of which there are none if numbers are to be predicted."""
        return 0

    @property
    def is_noisy(self) -> bool:
        return False

    @abstractmethod
    def at_size(self, size: int, model: Model, training: Training) -> tuple[Model, Training]:
        """Give them the width, the bound and the L2 coefficients that this size has."""

    @abstractmethod
    def split(self, seed: int, size: int, parameters: int) -> "Split":
        """Return for a model with so many parameters."""

    # Theory

    def best_rate(self) -> Theory:
        return None

    def network_rate(self, model: Model) -> Theory:
        return None

    def regime(self) -> Regime | NoPrediction | None:
        """Return what the theorems need to know of it, if any are about such a problem."""
        return None

    def least_error(self, model: Model, target: Target) -> float | None:
        """Return a lower bound on the error of any such network, if one is known."""
        return None

    @property
    def width_schedule(self) -> float | None:
        """Return the power of the sample size with which theory lets the width grow."""
        return None

    # Identity, for run folders. `Subject` explains each.

    @property
    def method(self) -> int:
        """Return its version, which is added to the subject's."""
        return 0

    def fingerprints(self) -> dict[str, str]:
        return {}

    def function_values(self) -> dict[str, list[float]]:
        return {}

    def portable(self) -> Self:
        return self

    # What the output says of it

    @abstractmethod
    def describe(self) -> Description: ...


@dataclass(frozen=True)
class Split(Points):
    """A split holds the points of one size and seed: to learn from, choose by and be judged on.

    They depend on the model only through its size, so all arms of a comparison share them.
    """

    problem: Problem
    seed: int
    size: int

    @property
    def dim(self) -> int:
        return self.problem.dim

    @property
    def is_noisy(self) -> bool:
        return self.problem.is_noisy

    @property
    def classes(self) -> int:
        return self.problem.classes

    @property
    def rows(self) -> int:
        return self.size

    @abstractmethod
    def probe(self, purpose: str, metric: str | None = None) -> Probe:
        """Return the `validation` or `test` points."""

    def score(self, model: Predictor) -> float:
        """A count of mistakes is too coarse to choose by."""
        metric = "log-loss" if self.classes else self.problem.metric
        return metrics.error_at(model, self.probe(self.problem.selection), metric)

    def error(self, model: Predictor, metric: str | None = None) -> float:
        """Measure it on the test points, in the problem's own metric unless another is given."""
        metric = metric or self.problem.metric
        return metrics.error(model, self.probe("test", metric), metric)

    def resolution(self, model: "Network", purpose: str = "validation") -> float:
        return metrics.resolution(model, self.probe(purpose), self.problem.metric)

    def measured(self, model: Predictor) -> tuple[float, dict[str, Any]]:
        """Return its error, and what the checks need to know of these points beside it."""
        return self.error(model), {}
