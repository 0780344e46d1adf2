"""Trained networks as a subject."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from pydantic import field_validator

from ratecli.core.subject import Chain, Job, Memory, Result, Subject
from ratecli.core.theory import NoPrediction, Prediction
from ratecli.core.values import Given, validate
from ratecli.errors import InputError, suggest
from ratecli.stats.table import Row
from ratecli.subjects.common import facts
from ratecli.subjects.common.theory import usable_smoothness
from ratecli.subjects.network.resolve import first_defaults, resolve_arms
from ratecli.subjects.network.settings import STRUCTURED_WIDTHS, Experiment
from ratecli.subjects.network.solvers.registry import SOLVERS, solver_of
from ratecli.subjects.network.theory import predict, schedule
from ratecli.wording import count


class TrainedNetworks(Experiment, frozen=True):
    kind: ClassVar[str] = "trained"

    @field_validator("solver")
    @classmethod
    def _check_solver(cls, name: str) -> str:
        if name not in SOLVERS:
            raise ValueError(suggest(name, SOLVERS))
        return name

    @classmethod
    def _resolve_arms(cls, arms: Sequence[Given]) -> Sequence[Self]:
        return resolve_arms(cls, list(map(cls.own, arms)))

    def defaults(self, given: Given) -> dict[str, Any]:
        defaults = super().defaults(given)
        if self.against == "width":
            defaults["solver"] = "lm"
            if self.depth > 2:  # the parameters grow as the width squared
                defaults["widths"] = 4, 6, 8, 12, 16
        stated = validate(type(self), {**defaults, **given})
        solver = solver_of(stated)
        if "extend" in given and (untuned := set(stated.extend) & solver.inapplicable.keys()):
            raise InputError(f"--extend cannot name {min(untuned)}, which {solver.title} lacks.")
        defaults["extend"] -= solver.inapplicable.keys()
        return defaults | solver.defaults(stated)

    def inapplicable(self) -> dict[str, str]:
        return super().inapplicable() | solver_of(self).inapplicable

    def why_foreign(self, name: str) -> str:
        return "without --construct" if name in ("cells", "degree") else super().why_foreign(name)

    @property
    def method(self) -> int:
        return solver_of(self).method(self)

    def with_defaults_of(self, stored: Subject, given: Given) -> Self:
        if not isinstance(stored, Experiment) or stored.extend:  # which release 0.1.0 lacked
            return self
        if self.against == "samples":
            return self.resolve([{"dim": self.dim, **first_defaults(self, given), **given}])[0]
        changes: dict[str, object] = {} if "extend" in given else {"extend": ()}
        if self.widths == STRUCTURED_WIDTHS and "widths" not in given:
            changes["widths"] = stored.widths
        return self.model_copy(update=changes)

    def chains(self, label: str) -> list[Chain]:
        sizes, chained = self.job_sizes, solver_of(self).is_chained(self)
        stride = 2 if chained else 1  # a chain's check costs as much as its widest fit

        def job(seed: int, k: int) -> Job:
            check = self.check and k == len(sizes) - 1 and not seed % stride
            return Job(label, self, seed, sizes[k], check, sizes[:k] if chained else ())

        if chained:
            return [tuple(job(seed, k) for k in range(len(sizes))) for seed in self.seeds]
        return [(job(seed, k),) for seed in self.seeds for k in range(len(sizes))]

    def seconds(self, job: Job) -> float:
        return solver_of(self).seconds(self, job)

    def interpreted_seconds(self, job: Job) -> float:
        return solver_of(self).interpreted_seconds(self, job)

    def memory(self, room: float) -> Memory:
        solver = solver_of(self)
        numbers = max(
            4 * self.rows_at(size) * (self.dimension + 2) + solver.numbers_held(self, size)
            for size in self.job_sizes
        )
        return Memory(8 * numbers, remedy=solver.memory_remedy)

    def prepared(self) -> Self:
        from ratecli.subjects.network import machine

        return self.model_copy(update=machine.device_and_engine(self))

    def accelerator_slots(self) -> int | None:
        from ratecli.subjects.network import machine

        return machine.slots(self)

    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        from ratecli.subjects.network.job import train

        return train(self, job, earlier, threads)

    def describe(self) -> dict[str, list[str]]:
        width = f"width {self.width}{self._growing(self.width_growth)}"
        shape = self.activation, f"depth {self.depth}", width * (self.against == "samples")
        training = solver_of(self).title, f"{self.init} start", count(self.steps, "step")
        return super().describe() | {
            "Network": [*shape, *self._class_phrases()],
            "Training": [*training, *self._repeat_phrases()],
        }

    def theory(self, rows: Sequence[Row]) -> Prediction | NoPrediction | None:
        found = None if self.data else predict(self)
        if isinstance(found, Prediction) and any(row.evidence["target_clipped"] for row in rows):
            return replace(found, unmet=(*found.unmet, "a target within the truncation"))
        return found

    @property
    def width_schedule(self) -> float | None:
        s = usable_smoothness(self)
        return None if isinstance(s, NoPrediction) or not self.noise else schedule(self, s)

    @property
    def check_effort(self) -> str:
        return solver_of(self).check_effort(self)

    @property
    def caveat(self) -> str:
        upper_bound = "(A trained error is only an upper bound on the best of its class.)"
        return upper_bound if self.against == "width" else ""

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        norms = {} if beside_errors else facts.norms(rows)
        return facts.width(rows) | norms | facts.pieces(rows, self.width_at, self.depth)
