"""A user's own model as a subject: a torch module, or anything with `fit` and `predict`."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Self

from ratecli import usercode
from ratecli.errors import InputError, flag
from ratecli.nets.cost import Cost, cost
from ratecli.nets.setup import MOST_TUNED, Setup
from ratecli.nets.solvers import OPTIMIZERS, SOLVERS, solver_of
from ratecli.nets.solvers.adam import TorchSolver
from ratecli.nets.widths import Ladder
from ratecli.problems.base import Description, Split
from ratecli.problems.row_sample import RowSample
from ratecli.settings.curve import Training
from ratecli.settings.options import Given, derived
from ratecli.stats.table import Row
from ratecli.subjects.base import Chain, Job, Result
from ratecli.subjects.facts import bound_fact, norms_fact, width_fact
from ratecli.subjects.learner import CHECKED_EVERY, Fitted, Learner
from ratecli.subjects.maker import OF_NETWORKS, Form, Maker
from ratecli.subjects.models import OtherModel
from ratecli.wording import spelled

_OF_TRAINING = frozenset(Training.options()) - {"init", "polish", "engine"}
_OF_A_MODULE = _OF_TRAINING | {"norm", "bound", "bound_growth", "truncate"}
_FOR_OUR_NETWORKS = SOLVERS.keys() - OPTIMIZERS.keys()
_LADDER = Ladder(least=32, most=MOST_TUNED)


@dataclass(frozen=True, kw_only=True)
class OwnModel(OtherModel):
    kind = "model"
    takes = _OF_A_MODULE | {"model", "width", "width_growth", *OF_NETWORKS}
    reads_unseen = True
    most_default_samples = 65_536  # as its time may grow with their square

    form: Form = derived(Form(), Form)
    arguments: str = derived("")  # as JSON: the settings that are passed on to its function

    @classmethod
    def read(cls, given: Given, **parts: Any) -> Self:
        """Adam trains a module, if the solver is one that only our networks can have."""
        is_ours = given.get("solver") in _FOR_OUR_NETWORKS
        return super().read({**given, "solver": "adam"} if is_ours else given, **parts)

    def values(self) -> dict[str, Any]:
        return {**super().values(), **self.maker.arguments}

    def idle(self, given: Given) -> dict[str, str]:
        reasons = super().idle(given)
        if self.uses("solver") and given.get("solver") in _FOR_OUR_NETWORKS:
            reasons["solver"] = f"to {self.name}, which takes {', '.join(OPTIMIZERS)} or your own"
        return reasons

    @property
    def name(self) -> str:
        return str(self.model.model)

    @property
    def maker(self) -> Maker:
        assert self.model.model is not None
        return Maker(self.model.model, json.loads(self.arguments or "{}"))

    @property
    def derivatives(self) -> float | None:
        if not (self.form.is_module and self.largest.points.derivatives):
            return None
        from ratecli.subjects.own_job import is_smooth

        return math.inf if is_smooth(self.largest, self.maker) else 1

    def _with_arguments(self, given: Given) -> Self:
        """Pass on the settings that its function declares, unless they are for its training."""
        maker, bare = self.maker, replace(self, arguments="")
        required = {k: getattr(self.model, k) for k in OF_NETWORKS if maker.requires(k)}
        told = maker.told({k: v for k, v in (required | {**given}).items() if not bare.uses(k)})
        return replace(self, arguments=json.dumps(told) if told else "")

    def examined(self, given: Given) -> Self:
        from ratecli.subjects.own_job import declared_task

        try:
            found = self.changed(form=Form(is_module=True))._with_arguments(given)
            if "data" in given and not given.keys() & {"task", "metric"}:
                guessed = Learner.examined(found, given)
                task = declared_task(guessed.largest, found.maker)
                if task and (task == "classify") != bool(guessed.problem.classes):
                    return OtherModel.examined(found.changed(task=task), given).changed(task=None)
            return OtherModel.examined(found, given)
        except InputError as error:
            error.setting = error.setting or "model"
            raise

    def tried_out(self, given: Given) -> Self:
        from ratecli.subjects.own_job import try_out

        if self.problem.is_exact and not self.maker.takes_width:
            raise InputError(
                f"{flag.model} {self.name} takes no width, so it cannot go against width. "
                "Give the function an argument named width."
            )
        found = self if self.maker.takes_width else self.changed(tunes_width=False)
        return replace(found, form=try_out(found.largest, found.maker))._with_arguments(given)

    def inapplicable(self) -> dict[str, str]:
        reasons = super().inapplicable()
        if not self.form.takes_width:
            reasons |= self._without_width("which has no argument named width")
        if not self.form.is_module:
            reason = f"{self.why_foreign('steps')}, which fits itself"
            untuned = () if self.model.tunes_width else ("select",)
            reasons |= dict.fromkeys([*sorted(_OF_A_MODULE), *untuned], reason)
        for name in OF_NETWORKS:
            reasons[name] = f"{self.why_foreign(name)}, which has no argument named {name}"
        return {name: why for name, why in reasons.items() if name not in self.maker.arguments}

    def fingerprints(self) -> dict[str, str]:
        found, activation = super().fingerprints(), self.model.activation
        if self.uses("activation") and usercode.is_function(activation):
            found["activation"] = usercode.hash_function(activation)
        if usercode.is_reference(self.name):
            return found | {"model": usercode.hash_reference(self.name)}
        from ratecli.subjects.own_job import fingerprint

        setup = replace(self.largest, model=self.model)  # the same, whatever the sizes
        return found | {"model": fingerprint(setup, self.maker)}

    @property
    def method(self) -> int:
        return super().method + self.uses("data")

    def split(self, seed: int, size: int) -> Split:
        found = super().split(seed, size)
        return replace(found, form=self.form.rows) if isinstance(found, RowSample) else found

    def portable(self) -> Self:
        model, activation = map(usercode.portable, (self.maker.reference, self.model.activation))
        return super().portable().changed(model=model, activation=activation)

    @property
    def check_effort(self) -> str:
        return solver_of(self.largest).check_effort(self.largest) if self.form.is_module else ""

    def chains(self, label: str) -> list[Chain]:
        checks = self.training.check and self.form.is_module

        def job(k: int, size: int) -> Job:
            due = size == self.job_sizes[-1] and not k % CHECKED_EVERY
            return Job(label, self, self.seeds[k], size, due and checks)

        return [(job(k, size),) for k in range(self.repeats) for size in self.job_sizes]

    def cost_of(self, setup: Setup, checked: bool) -> Cost:
        if self.form.is_module:
            return cost(setup, checked, self.form.parameters)
        return super().cost_of(setup, checked)

    @property
    def is_within_budget(self) -> bool:
        return TorchSolver("").can_afford(self.largest, self.form.parameters)

    @property
    def may_be_instant(self) -> bool:
        return not self.form.is_module

    def prepared(self) -> Self:
        return super().prepared().changed(engine="torch" if self.form.is_module else "auto")

    def fitting(self, job: Job) -> AbstractContextManager[object]:
        from ratecli.subjects.own_job import as_a_job

        return as_a_job(job.seed, self.is_one_job, self.form.configuration)

    def fit(self, job: Job, split: Split) -> Fitted | None:
        setup = self.setup_on(split, job.size)
        if not self.model.tunes_width:
            return self._fit(setup, split, job.check)

        def at(width: int, checked: bool = False) -> tuple[float, Fitted | None]:
            with self.fitting(job):  # so that each width gets the same random numbers
                found = self._fit(setup.changed(width=width), split, checked)
            return split.score(found) if found else math.inf, found

        best, width, is_capped = _LADDER.climb(at)
        best = at(width, checked=True)[1] if job.check else best
        chosen = {"width": width, "width_capped": is_capped, "selection": self.problem.selection}
        return best and replace(best, evidence=best.evidence | chosen)

    def _fit(self, setup: Setup, split: Split, checked: bool) -> Fitted | None:
        from ratecli.subjects import module_job, own_job

        if self.form.is_module:
            return module_job.train_module(setup, split, self.maker, checked)
        return own_job.fit_estimator(setup, self.maker, self.metric)

    def refit(self, job: Job, result: Result) -> Fitted | None:
        from ratecli.subjects import module_job

        if result.network:
            return module_job.restore_module(self.setup_of(result.row), self.maker, result.network)
        return super().refit(job, result)

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        norms = norms_fact(rows) if self.form.is_module and not beside_errors else {}
        return width_fact(self, rows) | norms | bound_fact(rows)

    def describe(self) -> Description:
        title = "" if self.form.title in self.name else f" ({self.form.title})"
        told = [f"{name} {spelled(value)}" for name, value in self.maker.arguments.items()]
        training = ["its own, which cannot be checked"]
        if self.form.is_module:
            training = [solver_of(self.largest).title, self._steps_phrase]
        shape = [self.name + title, *told, *self._class_phrases()]
        found = self._described("Model", shape, *training)
        note = f"{self.name} cannot take text or gaps, so its inputs are encoded and scaled."
        return found._replace(notes=[*found.notes, *[note] * (self.form.rows == "encoded")])
