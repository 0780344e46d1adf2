"""Levenberg-Marquardt, and its variant that approximates with deep networks."""

from typing import Any, ClassVar

from ratecli.core.subject import Job
from ratecli.subjects.network.settings import (
    LM_STEPS,
    MOST_DESCENDED,
    POLISH_SHARE,
    STRUCTURED_WIDTHS,
    Experiment,
)
from ratecli.subjects.network.solvers.base import Solver
from ratecli.subjects.network.tuned import CHECK_FACTOR

_NOISELESS_DECAYS = 1e-22, 1e-18, 1e-14, 1e-10
_RIVALS = 2  # without noise, the other starts multiply the iterations by about this
_FRAMES = 10  # the iterations that a structured start's linear fits are worth
_SHALLOW = 1.0  # seconds, for the network of depth 2 that a deep one also starts from
_PER_POINT = 5e-4  # seconds, to evaluate a long series at each fitting point and its test points


class Levenberg(Solver):
    title = "Levenberg-Marquardt"
    inapplicable: ClassVar[dict[str, str]] = {"lr": "to --solver lm, but to --solver adam"}
    factorises = True
    memory_remedy = "Lower the width, depth or samples, or use --solver adam."

    def search(self) -> type[Any]:
        from ratecli.subjects.network.search.levenberg import LevenbergSearch

        return LevenbergSearch

    def method(self, e: Experiment) -> int:
        return 2 if max(e.weight_decay) else 1  # the penalty is now in standard units

    def variant(self, e: Experiment) -> Solver:
        return DeepLevenberg() if e.is_structured else self

    def defaults(self, e: Experiment) -> dict[str, Any]:
        noiseless = {"weight_decay": _NOISELESS_DECAYS, "decay_growth": 0}
        exact_samples = e.against == "samples" and not e.is_noisy
        return {"steps": LM_STEPS, "dtype": "float64"} | (noiseless if exact_samples else {})

    def is_chained(self, e: Experiment) -> bool:
        return e.against == "width"

    def check_steps(self, e: Experiment) -> int:
        return max(LM_STEPS, e.steps * (CHECK_FACTOR if e.against == "samples" else 1))

    def check_effort(self, e: Experiment) -> str:
        return "fresh starts"

    def seconds(self, e: Experiment, job: Job) -> float:
        iterations: float = e.steps * len(e.weight_decay) * (1 if e.is_noisy else _RIVALS)
        if self.is_checked(e, job):
            wider = 4 * iterations / len(e.weight_decay) if e.against == "samples" else 0
            iterations += self.check_steps(e) + wider
        return iterations * _per_iteration(e, job.size) * (2 if e.metric == "linf" else 1)

    def is_small(self, e: Experiment) -> bool:
        return _per_iteration(e, e.job_sizes[-1]) < 0.1

    def numbers_held(self, e: Experiment, size: int) -> int:
        count = e.widest().parameters_at(size)
        return 4 * e.rows_at(size) * count + 6 * count**2


class DeepLevenberg(Levenberg):
    def method(self, e: Experiment) -> int:
        return 2

    def search(self) -> type[Any]:
        from ratecli.subjects.network.search.deep import DeepSearch

        return DeepSearch

    def defaults(self, e: Experiment) -> dict[str, Any]:
        return super().defaults(e) | {"widths": STRUCTURED_WIDTHS}

    def check_effort(self, e: Experiment) -> str:
        return "four times the steps"

    def seconds(self, e: Experiment, job: Job) -> float:
        steps = POLISH_SHARE * e.steps * (len(e.weight_decay) + job.check)
        iterations = _FRAMES + steps * (2 if e.metric == "linf" else 1)
        core = _per_iteration(e.model_copy(update={"depth": 3}), job.size)
        return _SHALLOW + iterations * core + _PER_POINT * e.rows_at(job.size)

    def numbers_held(self, e: Experiment, size: int) -> int:
        if (whole := e.parameters_at(size)) <= MOST_DESCENDED:
            return super().numbers_held(e, size)
        descended = (n for n in map(e.parameters_at, e.job_sizes) if n <= MOST_DESCENDED)
        count = max([e.model_copy(update={"depth": 3}).parameters_at(size), *descended])
        rows = e.rows_at(size)
        return 4 * rows * size + 4 * (rows * count // whole) * count + 6 * count**2


def _per_iteration(e: Experiment, size: int) -> float:
    """It forms and factorises normal equations."""
    rows, count = e.rows_at(size), e.parameters_at(size)
    return 2e-3 * e.depth + 1e-9 * (20 * rows * count + 0.05 * rows * count**2 + 0.02 * count**3)
