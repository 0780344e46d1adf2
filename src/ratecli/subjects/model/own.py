"""A user's own model as a subject: a torch module, or anything with `fit` and `predict`."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any, ClassVar, Self

from pydantic import Field

from ratecli import usercode
from ratecli.core.subject import Chain, Job, Memory, Result
from ratecli.core.values import Given
from ratecli.errors import InputError
from ratecli.stats.table import Row
from ratecli.subjects.common import facts
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.model.base import Model
from ratecli.subjects.model.maker import Form, Maker
from ratecli.subjects.network.tuned import CHECKED_EVERY, Tuned
from ratecli.wording import count

_OF_TRAINING = [name for name in Tuned.model_fields if name not in Learner.model_fields]
_TRAININGS = 2  # that tuning is worth


class OwnModel(Model, Tuned, frozen=True):
    kind: ClassVar[str] = "model"
    reads_unseen: ClassVar[bool] = True

    form: Form = Field(Form(), exclude=True)  # no setting, but a finding

    def defaults(self, given: Given) -> dict[str, Any]:
        own_width = Maker(self.model).default_width
        return super().defaults(given) | ({"width": own_width} if own_width else {})

    @classmethod
    def with_defaults(cls, given: Given) -> Self:
        from ratecli.subjects.model.trial import try_out

        try:
            model = super().with_defaults(given)
            if model.against == "width" and not Maker(model.model).takes_width:
                raise InputError(
                    f"--model {model.model} takes no width, so it cannot go against width. Give "
                    "the function an argument named width."
                )
            return model.model_copy(update={"form": try_out(model, Maker(model.model))})
        except InputError as error:
            error.setting = error.setting or "model"
            raise

    def inapplicable(self) -> dict[str, str]:
        reasons = super().inapplicable()
        if not self.form.takes_width:
            reasons |= self._without_width("which has no argument named width")
        if not self.form.is_module:
            reasons |= dict.fromkeys(_OF_TRAINING, f"to --model {self.model}, which fits itself")
            reasons["select"] = reasons["steps"]
        return reasons

    def fingerprints(self) -> dict[str, str]:
        if usercode.is_reference(self.model):
            return super().fingerprints() | {"model": usercode.hash_reference(self.model)}
        from ratecli.subjects.model.trial import fingerprint

        return super().fingerprints() | {"model": fingerprint(self, Maker(self.model))}

    def findings(self) -> dict[str, Any]:
        return super().findings() | {"form": asdict(self.form)}

    @classmethod
    def restore(cls, settings: Given, findings: Given) -> Self:
        return super().restore({**settings, "form": findings["form"]}, findings)

    def portable(self) -> Self:
        model = usercode.carried(self.model) if usercode.is_reference(self.model) else self.model
        return super().portable().model_copy(update={"model": model})

    @property
    def check_effort(self) -> str:
        return f"{self.adam_check_steps:,} steps" if self.form.is_module else ""

    def chains(self, label: str) -> list[Chain]:
        def job(k: int, size: int) -> Job:
            due = size == self.job_sizes[-1] and not k % CHECKED_EVERY
            return Job(label, self, self.seeds[k], size, due and self.check and self.form.is_module)

        return [(job(k, size),) for k in range(self.repeats) for size in self.job_sizes]

    def seconds(self, job: Job) -> float:
        points = self.points_at(job.size)
        if not self.form.is_module:
            return 0.05 + 2e-4 * points
        steps = _TRAININGS * self.steps + job.check * (self.adam_check_steps - self.steps)
        return steps * (2.5e-4 + 4e-10 * points * self.form.parameters)

    def memory(self, room: float) -> Memory:
        return Memory(32 * self.points_at(self.job_sizes[-1]) * (self.dimension + 2))

    def prepared(self) -> Self:
        from ratecli.nets.devices import choose_device

        device = choose_device(self.device, self.dtype, False) if self.form.is_module else "cpu"
        return self.model_copy(update={"device": device})

    def accelerator_slots(self) -> int | None:
        return None if self.device.startswith("cpu") else 1

    def fitting(self, job: Job) -> AbstractContextManager[object]:
        from ratecli.subjects.model.trial import seeded

        return seeded(job.seed)

    def fit(self, job: Job) -> Fitted | None:
        from ratecli.subjects.model import estimator, module

        return (module if self.form.is_module else estimator).fit(self, job, Maker(self.model))

    def refit(self, job: Job, result: Result) -> Fitted | None:
        from ratecli.subjects.model import module

        if result.network:
            return module.restore(self, job, Maker(self.model), result.network)
        return super().refit(job, result)

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        return facts.norms(rows) if self.form.is_module and not beside_errors else {}

    def describe(self) -> dict[str, list[str]]:
        sized = self.form.takes_width and self.against == "samples"
        width = f"width {self.width}{self._growing(self.width_growth)}" * sized
        what = [self.name, "" if self.form.title in self.name else self.form.title, width]
        if not self.form.is_module:
            return self._described(*what, tuned=False)
        training = "Adam", count(self.steps, "step")
        return self._described(*what, *self._class_phrases(), training=training)
