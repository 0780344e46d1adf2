"""Models other than our networks: what they share as subjects, and the classical baselines."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from statistics import median_low
from typing import ClassVar, Self

import numpy as np

from ratecli.errors import InputError, flag
from ratecli.nets.cost import Cost
from ratecli.nets.setup import Setup
from ratecli.problems.base import Description, Split
from ratecli.problems.theory import Prediction, Regime, Theory, unmet
from ratecli.settings.options import Given
from ratecli.stats.table import Axis, Row
from ratecli.subjects.base import Job, Result
from ratecli.subjects.learner import Fitted, Learner
from ratecli.targets.families import is_resolved

_ORDER = 4  # of a cubic spline
_ROUNDING = 100 * np.finfo(float).eps


@dataclass(frozen=True, kw_only=True)
class OtherModel(Learner):
    takes = frozenset({"model"})
    chosen: ClassVar[dict[str, str]] = {}  # the evidence of its tuning, and what to call it

    def examined(self, given: Given) -> Self:
        found = super().examined(given).tried_out(given)
        found.problem.admit(found.name, found.derivatives)
        return found

    def tried_out(self, given: Given) -> Self:
        """Refuse a problem that does not suit it, once that has been examined."""
        if self.problem.is_exact:
            raise InputError(
                f"{flag.model} {self.name} has no width. Use {flag.against} samples, or "
                f"{flag.model} spline."
            )
        return self

    @property
    def derivatives(self) -> float | None:
        """Count the derivatives that it can train on, or return None if it fits only values."""
        return None

    @abstractmethod
    def fit(self, job: Job, split: Split) -> Fitted | None:
        """Fit it, or return None if it diverged. Import what it needs here."""

    def refit(self, job: Job, result: Result) -> Fitted | None:
        return self.fit(job, self.split(job.seed, job.size))

    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        """Do a job, and keep what was learned if it is the curve's only one."""
        from ratecli.nets.devices import VERSIONS, pinned_arithmetic

        with self.fitting(job), pinned_arithmetic(all_ours=not self.reads_unseen):
            fitted = self.fit(job, split := self.split(job.seed, job.size))
            row = _row(job, split, fitted) if fitted else job.row(None)
        state = fitted.state if fitted and self.is_one_job else None
        return Result(row, state, self.training.device, self.training.engine, VERSIONS)

    @property
    def check_effort(self) -> str:
        return ""

    def why_foreign(self, name: str) -> str:
        return f"to {flag.model} {self.name}"

    def _without_width(self, why: str) -> dict[str, str]:
        return dict.fromkeys(("width", "width_growth"), f"{self.why_foreign('width')}, {why}")

    def theory(self, rows: Sequence[Row]) -> Theory:
        return None if self.budgets else self.problem.best_rate()

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        fitted = [row for row in rows if row.error]
        if not (fitted and self.chosen and self.uses("select")):
            return {}
        last = [row for row in fitted if row.size == fitted[-1].size]
        values = " and ".join(
            text.format(median_low(row.evidence[name] for row in last))
            for name, text in self.chosen.items()
        )
        where = Axis(self.against).at([last[0].size])
        return {"Tuning": f"at {where}, {'typically ' if len(last) > 1 else ''}{values}"}


def _row(job: Job, split: Split, fitted: Fitted) -> Row:
    error, of_points = split.measured(fitted)
    if math.isinf(error):
        return job.failure("its predictions are not finite")
    metric, probe = split.problem.metric, split.probe("test")
    found = of_points | fitted.evidence
    least = float(_ROUNDING * (np.sqrt(np.mean(probe.values**2)) or 1))
    found.setdefault("resolution", least**2 if metric == "mse" else least)
    freedom = job.size if split.is_exact else 0  # else unknown, so the error must tell
    found["series_resolved"] = is_resolved(probe.target, freedom, error, metric)
    return job.row(error or found["resolution"], **found)


@dataclass(frozen=True, kw_only=True)
class Spline(OtherModel):
    kind = "spline"
    chosen: ClassVar[dict[str, str]] = {
        "parameters": "{} coefficients",
        "penalty": "penalty {:.2g}",
    }

    def tried_out(self, given: Given) -> Self:
        if self.problem.classes:
            raise InputError(f"{flag.model} spline fits numbers, and not classes. Use kernel.")
        if (dim := self.problem.dim) > 1:
            remedy = f"Use {flag.dim} 1" if self.uses("dim") else f"Leave one with {flag.ignore}"
            raise InputError(
                f"{flag.model} spline takes one input, and there are {dim}. {remedy}, or "
                f"{flag.model} kernel."
            )
        return self

    def inapplicable(self) -> dict[str, str]:
        return super().inapplicable() | self._without_width("whose size is tuned or swept")

    def fit(self, job: Job, split: Split) -> Fitted | None:
        from ratecli.subjects.models_job import fit_spline

        return fit_spline(split)

    def describe(self) -> Description:
        how = "with W coefficients" if self.problem.is_exact else "with a roughness penalty"
        return self._described("Model", [f"cubic spline {how}"])

    def theory(self, rows: Sequence[Row]) -> Theory:
        if not isinstance(regime := self.problem.regime(), Regime):
            return regime
        if isinstance(best := self.problem.best_rate(), Prediction):
            lacking = unmet({f"s at most {_ORDER} for a cubic spline": regime.s <= _ORDER})
            return replace(best, unmet=lacking)
        return Prediction(regime.exponent(min(regime.s, _ORDER), 1), "guarantee", "cubic splines")


@dataclass(frozen=True, kw_only=True)
class Boosting(OtherModel):
    kind = "boosting"

    def inapplicable(self) -> dict[str, str]:
        reasons = super().inapplicable() | self._without_width("which has no width")
        return reasons | {"select": f"{self.why_foreign('select')}, which fits itself"}

    def fitting(self, job: Job) -> AbstractContextManager[object]:
        from ratecli.subjects.own_job import as_a_job

        return as_a_job(job.seed, is_alone=False)

    def fit(self, job: Job, split: Split) -> Fitted | None:
        from ratecli.subjects.own_job import fit_boosting

        return fit_boosting(split)

    def describe(self) -> Description:
        return self._described("Model", ["scikit-learn's histogram gradient boosting"])


@dataclass(frozen=True, kw_only=True)
class Kernel(OtherModel):
    kind = "kernel"
    chosen: ClassVar[dict[str, str]] = {"scale": "scale {:.2g}", "penalty": "penalty {:.2g}"}
    most_default_samples = 4096

    def inapplicable(self) -> dict[str, str]:
        return super().inapplicable() | self._without_width("which has no width")

    def cost_of(self, setup: Setup, checked: bool) -> Cost:
        rows = setup.points.rows
        seconds = 0.3 + (2e-10 * rows**3 if setup.points.dim > 2 else 0)
        return Cost(seconds, 32 * rows**2, interpreted=0.2 / seconds)

    def fit(self, job: Job, split: Split) -> Fitted | None:
        from ratecli.subjects.models_job import fit_kernel

        return fit_kernel(split)

    def describe(self) -> Description:
        return self._described("Model", ["ridge regression with a Gaussian kernel"])
