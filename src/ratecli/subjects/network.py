"""Trained networks as a subject."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ratecli import usercode
from ratecli.activations import ACTIVATIONS
from ratecli.arrays import Array
from ratecli.errors import InputError, flag
from ratecli.nets.cost import Cost, cost
from ratecli.nets.setup import Setup
from ratecli.nets.solvers import solver_of
from ratecli.nets.solvers.base import Solver
from ratecli.problems.base import Description
from ratecli.problems.theory import Prediction, Theory
from ratecli.settings.curve import Cells
from ratecli.settings.options import Given
from ratecli.stats.fit import Fit
from ratecli.stats.table import Row
from ratecli.subjects.base import Chain, Job, Result
from ratecli.subjects.facts import bound_fact, norms_fact, pieces_fact, start_fact, width_fact
from ratecli.subjects.learner import CHECKED_EVERY, Fitted, Learner, activation_fields

# Jobs on a GPU at once. Those that share launches finish together, so more would only put off
# storing them, once their samples times neurons fill the chip.
_STREAMED, _MOST_GATHERED, _FULL_LAUNCH = 4, 256, 2**29


@dataclass(frozen=True, kw_only=True)
class TrainedNetworks(Learner):
    kind = "trained"

    # Settings

    def examined(self, given: Given) -> Self:
        found = super().examined(given).with_activation_probed()
        found.problem.admit(found.name, found.model.traits.smoothness or math.inf)
        return found

    def with_activation_probed(self) -> Self:
        if (activation := self.model.activation) in ACTIVATIONS:
            return self
        from ratecli.nets.formulas import probe

        found = replace(probe(activation), name=self.name)
        if found.smoothness and (self.model.activation_smoothness or 0) > found.smoothness:
            raise InputError(
                f"{flag.activation_smoothness} is too high: derivative {found.smoothness:g} of "
                f"{activation} has a jump. Drop it."
            )
        return self.changed(probed=found)

    @property
    def solver(self) -> Solver:
        return solver_of(self.largest)

    def inapplicable(self) -> dict[str, str]:
        reasons = super().inapplicable() | self.solver.inapplicable
        if self.model.activation in ACTIVATIONS:
            reasons["activation_smoothness"] = "to a built-in activation"
        return reasons

    def why_foreign(self, name: str) -> str:
        return f"without {flag.construct}" if name in Cells.options() else super().why_foreign(name)

    # Identity

    @property
    def method(self) -> int:
        return self.solver.method(self.largest) + self.problem.method

    @property
    def extent_settings(self) -> Collection[str]:
        return *super().extent_settings, "activation_smoothness", "model"

    def fingerprints(self) -> dict[str, str]:
        found, activation = super().fingerprints(), self.model.activation
        if usercode.is_reference(activation):
            found["activation"] = usercode.hash_reference(activation)
        elif isinstance(activation, usercode.Carried):
            points = np.sinh(np.linspace(-10, 10, 1024))  # dense near 0, and out to 10,000
            found["activation"] = usercode.hash_values(self._activation_at(points))
        return found

    def function_values(self) -> dict[str, list[float]]:
        found = super().function_values()
        if usercode.is_reference(self.model.activation):
            with suppress(InputError):  # it may work only on a GPU
                found["activation"] = self._activation_at(
                    np.linspace(-6, 6, 24), self.training.dtype
                )
        return found

    def _activation_at(self, points: Array, dtype: str = "float64") -> list[float]:
        from ratecli.nets.formulas import values_at

        return values_at(self.model.activation, points, dtype)

    # Jobs

    def chains(self, label: str) -> list[Chain]:
        sizes, chained = self.job_sizes, self.solver.is_chained(self.largest)
        everywhere = self.solver.checks_every_size(self.largest)
        stride = 1 + chained + everywhere  # a chain's check costs as much as its widest fit

        def job(seed: int, k: int) -> Job:
            is_due = (everywhere or k == len(sizes) - 1) and not (seed - self.seeds[0]) % stride
            check = self.training.check and is_due
            return Job(label, self, seed, sizes[k], check, sizes[:k] if chained else ())

        if chained:
            return [tuple(job(seed, k) for k in range(len(sizes))) for seed in self.seeds]
        return [(job(seed, k),) for seed in self.seeds for k in range(len(sizes))]

    def is_checked(self, job: Job) -> bool:
        return job.check and (
            self.problem.is_exact or not self.seeds.index(job.seed) % CHECKED_EVERY
        )

    def cost_of(self, setup: Setup, checked: bool) -> Cost:
        return cost(setup, checked)

    @property
    def is_within_budget(self) -> bool:
        return self.solver.can_afford(self.largest, self.solver.freedom(self.largest))

    def portable(self) -> Self:
        if usercode.is_reference(self.model.activation):
            self._activation_at(np.zeros(1))  # which loads whatever it imports when called
        return super().portable().changed(activation=usercode.portable(self.model.activation))

    def prepared(self) -> Self:
        from ratecli.nets.task import device_and_engine

        return self.changed(**device_and_engine(self.largest))

    def accelerator(self) -> tuple[str, int] | None:
        from ratecli.nets.devices import slots

        device, each = self.training.device, self.largest.rows_in_a_step * self.largest.model.width
        gathered = min(_FULL_LAUNCH // each, _MOST_GATHERED) * self.training.shares_launches
        most = max(gathered, _STREAMED)
        return super().accelerator() and (device, slots(device, self.memory, most))

    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        from ratecli.subjects import network_job

        return network_job.run(self, job, earlier, threads, self.is_checked(job))

    def refit(self, job: Job, result: Result) -> Fitted:
        from ratecli.subjects import network_job

        return network_job.refit(self, result)

    # What the output says of it

    def describe(self) -> Description:
        shape = [self.name, f"depth {self.model.depth}", *self._class_phrases()]
        steps = self._steps_phrase if self.uses("steps") else ""
        found = self._described("Network", shape, *self.solver.phrases(self.largest), steps)
        upper_bound = "(A measured error is only an upper bound on the best of its class.)"
        return found._replace(caveat=upper_bound) if self.problem.is_exact else found

    def theory(self, rows: Sequence[Row]) -> Theory:
        found = None if self.budgets else self.problem.network_rate(self.model)
        if isinstance(found, Prediction) and any(row.evidence["target_clipped"] for row in rows):
            return replace(found, unmet=(*found.unmet, "a target within the truncation"))
        return found

    @property
    def width_schedule(self) -> float | None:
        return None if self.budgets else self.problem.width_schedule

    @property
    def check_effort(self) -> str:
        return self.solver.check_effort(self.largest)

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        norms = {} if beside_errors else norms_fact(rows)
        found = start_fact(rows) if self.problem.is_exact and self.model.depth > 2 else {}
        return found | width_fact(self, rows) | norms | bound_fact(rows) | pieces_fact(self, rows)

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        return super().json_fields(fit, rows) | {"activation": activation_fields(self.model)}
