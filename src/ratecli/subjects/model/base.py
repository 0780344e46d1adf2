"""What all models share as subjects."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from statistics import median_low
from typing import ClassVar, Self

from ratecli.core.subject import Job, Result
from ratecli.core.theory import NoPrediction, Prediction
from ratecli.core.values import Given, Name
from ratecli.stats.table import Axis, Row
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.common.theory import ANALYTIC, in_metric, unmet, usable_smoothness


class Model(Learner, frozen=True):
    chosen: ClassVar[dict[str, str]] = {}  # the evidence of its tuning, and what to call it

    model: Name

    @abstractmethod
    def fit(self, job: Job) -> Fitted | None:
        """None if it diverged. Import what it needs here."""

    def fitting(self, job: Job) -> AbstractContextManager[object]:
        """Surrounds a job's fit, and all the predictions of it."""
        return nullcontext()

    def refit(self, job: Job, result: Result) -> Fitted | None:
        """The model behind a result."""
        return self.fit(job)

    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        from ratecli.subjects.model.job import measure

        with self.fitting(job):
            return measure(self, job, self.fit)

    @classmethod
    def _resolve_arms(cls, arms: Sequence[Given]) -> Sequence[Self]:
        return [cls.with_defaults(cls.own(given)) for given in arms]

    @property
    def name(self) -> str:
        return str(self.model)

    @property
    def check_effort(self) -> str:
        return ""

    def why_foreign(self, name: str) -> str:
        return f"to --model {self.model}"

    def _without_width(self, why: str) -> dict[str, str]:
        return dict.fromkeys(("width", "width_growth"), f"{self.why_foreign('width')}, {why}")

    def _described(
        self, *model: str, training: Sequence[str] = (), tuned: bool = True
    ) -> dict[str, list[str]]:
        phrases = [*training, *self._repeat_phrases(tuned)]
        return super().describe() | {"Model": list(model), "Training": phrases}

    def theory(self, rows: Sequence[Row]) -> Prediction | NoPrediction | None:
        """Against samples: the rate that no method beats on the whole class."""
        if self.data or self.against == "width":
            return None
        if isinstance(s := usable_smoothness(self), NoPrediction):
            return s
        d = self.intrinsic_dim or self.dimension
        if s == math.inf:
            alpha = 1.0 if self.metric == "mse" else 0.5
            found = Prediction(alpha, "minimax", "Stone 1982, as s grows", ("a finite s",))
            return found if self.noise else ANALYTIC
        if not self.noise:
            return Prediction(in_metric(self, s, 1 / d), "minimax", "optimal recovery")
        lacking = unmet({"a theorem for the intrinsic dimension": d == self.dimension})
        return Prediction(in_metric(self, s, 1 / (2 * s + d)), "minimax", "Stone 1982", lacking)

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        fitted = [row for row in rows if row.error]
        if not (fitted and self.chosen and self.against == "samples"):
            return {}
        last = [row for row in fitted if row.size == fitted[-1].size]
        values = (
            text.format(median_low(row.evidence[name] for row in last))
            for name, text in self.chosen.items()
        )
        where = Axis(self.against).at([last[0].size])
        return {"Tuning": f"at {where}, {'typically ' * (len(last) > 1)}{' and '.join(values)}"}
