"""The classical baselines as subjects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from ratecli.core.subject import Job, Memory
from ratecli.core.theory import NoPrediction, Prediction
from ratecli.core.values import Given
from ratecli.errors import InputError
from ratecli.stats.table import Row
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.theory import in_metric, unmet, usable_smoothness
from ratecli.subjects.model.base import Model

_ORDER = 4  # of a cubic spline


class Spline(Model, frozen=True):
    kind: ClassVar[str] = "spline"
    chosen: ClassVar[dict[str, str]] = {
        "parameters": "{} coefficients",
        "penalty": "penalty {:.2g}",
    }

    def defaults(self, given: Given) -> dict[str, Any]:
        defaults = super().defaults(given)
        defaults.pop("dim", None)
        # Three coefficients go to the ends, which would steepen the curve at fewer.
        return defaults | {"widths": "32..512"}

    @classmethod
    def with_defaults(cls, given: Given) -> Self:
        spline = super().with_defaults(given)
        if spline.dimension > 1:
            remedy = "Leave one with --ignore" if spline.data else "Use --dim 1"
            raise InputError(
                f"--model spline takes one input, and there are {spline.dimension}. {remedy}, or "
                "--model kernel."
            )
        return spline

    def inapplicable(self) -> dict[str, str]:
        return self._without_width("whose size is tuned") | super().inapplicable()

    def seconds(self, job: Job) -> float:
        return 0.05 + 3e-5 * self.points_at(job.size)

    def memory(self, room: float) -> Memory:
        return Memory(400 * self.points_at(self.job_sizes[-1]))

    def fit(self, job: Job) -> Fitted | None:
        from ratecli.subjects.model import spline

        return spline.fit(self, job)

    def describe(self) -> dict[str, list[str]]:
        how = "with W coefficients" if self.against == "width" else "with a roughness penalty"
        return self._described(f"cubic spline {how}")

    def theory(self, rows: Sequence[Row]) -> Prediction | NoPrediction | None:
        found, s = super().theory(rows), usable_smoothness(self)
        if isinstance(s, NoPrediction):
            return None if self.data else s
        if self.against == "width":
            return Prediction(in_metric(self, min(s, _ORDER), 1), "guarantee", "cubic splines")
        if isinstance(found, Prediction):
            lacking = unmet({f"s at most {_ORDER} for a cubic spline": s <= _ORDER})
            return replace(found, unmet=lacking)
        return Prediction(in_metric(self, _ORDER, 1), "guarantee", "cubic splines")


class Kernel(Model, frozen=True):
    kind: ClassVar[str] = "kernel"
    chosen: ClassVar[dict[str, str]] = {"scale": "scale {:.2g}", "penalty": "penalty {:.2g}"}
    most_default_samples: ClassVar[int] = 4096

    def defaults(self, given: Given) -> dict[str, Any]:
        if self.against == "width":
            raise InputError(
                "--model kernel has no width, as it grows with the sample. Use --against samples, "
                "or --model spline."
            )
        return super().defaults(given)

    def inapplicable(self) -> dict[str, str]:
        return super().inapplicable() | self._without_width("which has no width")

    def seconds(self, job: Job) -> float:
        return 0.3 + (2e-4 * job.size + 2e-10 * job.size**3) * (self.dimension > 2)

    def interpreted_seconds(self, job: Job) -> float:
        return 0.2

    def memory(self, room: float) -> Memory:
        return Memory(8 * 4 * self.samples[-1] ** 2, remedy="Lower --samples.")

    def fit(self, job: Job) -> Fitted | None:
        from ratecli.subjects.model import kernel

        return kernel.fit(self, job)

    def describe(self) -> dict[str, list[str]]:
        return self._described("ridge regression with a Gaussian kernel")
