"""What every solver says of itself. Times are those of one core in docs/runs.md."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from ratecli.core.subject import Job
from ratecli.subjects.network.settings import Experiment
from ratecli.subjects.network.tuned import CHECK_FACTOR, CHECKED_EVERY


class Solver(ABC):
    title: ClassVar[str]
    inapplicable: ClassVar[dict[str, str]] = {}  # as in `Subject`
    factorises: ClassVar[bool] = False  # whether its device needs a QR factorisation
    memory_remedy: ClassVar[str] = "Lower the width, depth or samples."

    @abstractmethod
    def search(self) -> type[Any]:
        """Its subclass of `Search`. Import that here, since it loads torch."""

    def method(self, e: Experiment) -> int:
        """Raise it when what its jobs compute changes by more than rounding."""
        return 1

    def variant(self, e: Experiment) -> "Solver":
        """The solver that stands behind this name for these settings."""
        return self

    def defaults(self, e: Experiment) -> dict[str, Any]:
        """Those that differ from `Experiment`'s."""
        return {}

    def is_chained(self, e: Experiment) -> bool:
        """Whether each size starts from the network of the one before."""
        return False

    def is_checked(self, e: Experiment, job: Job) -> bool:
        return job.check and (e.against == "width" or not e.seeds.index(job.seed) % CHECKED_EVERY)

    def check_steps(self, e: Experiment) -> int:
        return CHECK_FACTOR * e.steps

    def check_effort(self, e: Experiment) -> str:
        return f"{self.check_steps(e):,} steps"

    def fused_obstacle(self, e: Experiment) -> str | None:
        """Why the fused engine cannot train this, as the end of a sentence."""
        return "runs only --solver adam"

    def seconds(self, e: Experiment, job: Job) -> float:
        return 1e-3 * e.steps

    def interpreted_seconds(self, e: Experiment, job: Job) -> float:
        return self.seconds(e, job)

    def is_small(self, e: Experiment) -> bool:
        """Whether the CPU's cores would finish a step while a GPU was still being told of it."""
        return False

    def numbers_held(self, e: Experiment, size: int) -> int:
        """At once, beside the data."""
        return e.parameters_at(size)
