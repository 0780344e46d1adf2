"""Adam, tuned in its learning rate and L2 coefficient."""

from typing import Any

from ratecli.core.subject import Job
from ratecli.subjects.network.settings import NARROW, Experiment
from ratecli.subjects.network.solvers.base import Solver
from ratecli.subjects.network.tuned import BRANCH_SHARE, RACE_SHARE

_SET_UP = 0.04  # seconds to draw the data, and to measure the candidates
_LANES = 16  # to a multiple of which the kernel pads the width


class Adam(Solver):
    title = "Adam"

    def search(self) -> type[Any]:
        from ratecli.subjects.network.search.adam import AdamSearch

        return AdamSearch

    def method(self, e: Experiment) -> int:
        return 2

    def check_steps(self, e: Experiment) -> int:
        return e.adam_check_steps

    def fused_obstacle(self, e: Experiment) -> str | None:
        if not e.device.startswith(("auto", "cpu")):
            return "runs only on the CPU"
        if not e.traits.fused:
            return f"has no formula for {e.activation}"
        if not e.lowers_squared_error:
            return f"cannot lower the {e.metric} error"
        return None

    def seconds(self, e: Experiment, job: Job) -> float:
        seconds = _SET_UP + self._tuning(e, job.size)
        if self.is_checked(e, job):
            seconds += (self.check_steps(e) - e.steps) * self._per_step(e, job.size, 1)
            if e.against == "samples":
                trainings = 4 if e.width < NARROW else 2  # allowing for a second doubling
                seconds += trainings * e.steps * self._per_step(e.widest(), job.size, 1)
        return seconds

    def interpreted_seconds(self, e: Experiment, job: Job) -> float:
        return _SET_UP if self._is_fused(e) else self.seconds(e, job)

    def is_small(self, e: Experiment) -> bool:
        return self._per_step(e, e.job_sizes[-1], _candidates(e)) < 0.004

    def numbers_held(self, e: Experiment, size: int) -> int:
        signals = 0 if e.lowers_squared_error else 4 * e.rows_at(size) * size * e.depth  # not tiled
        return (6 * e.widest().parameters_at(size) + signals) * _candidates(e)

    def _tuning(self, e: Experiment, size: int) -> float:
        """If no grid is extended far."""
        if "weight_decay" not in e.extend:
            return e.steps * self._per_step(e, size, _candidates(e))
        walk = (1 + BRANCH_SHARE) * self._per_step(e, size, 1)
        walk += BRANCH_SHARE * self._per_step(e, size, len(e.weight_decay))
        race = RACE_SHARE * self._per_step(e, size, len(e.lr))
        return e.steps * (race + walk if "lr" in e.extend else len(e.lr) * walk)

    def _is_fused(self, e: Experiment) -> bool:
        return not (e.engine == "torch" or self.fused_obstacle(e))

    def _per_step(self, e: Experiment, size: int, candidates: int) -> float:
        """At each point, a parameter costs some products and a neuron its activation."""
        curved, width = not e.traits.piecewise_degree, e.width_at(size)
        parameters, neurons = e.parameters_at(size), width * (e.depth - 1)
        if self._is_fused(e):
            overhead = 2e-6 * candidates
            nanoseconds = 0.05 * parameters + (0.3 if curved else 0.05) * neurons
            nanoseconds *= 1 + -width % _LANES / width
        else:
            overhead = 1.5e-4 * e.depth
            nanoseconds = 0.15 * parameters + (5 if curved else 2) * neurons
        doubled = 2 if e.dtype == "float64" else 1
        return overhead + 1e-9 * nanoseconds * doubled * e.rows_at(size) * candidates


def _candidates(e: Experiment) -> int:
    """Those that are trained at once."""
    return len(e.weight_decay) * (1 if "weight_decay" in e.extend else len(e.lr))
