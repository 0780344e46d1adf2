"""The settings that say which function is to be learned or approximated."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field

from ratecli import usercode
from ratecli.arrays import stream
from ratecli.core.subject import Subject
from ratecli.core.values import Given, Name
from ratecli.errors import InputError
from ratecli.stats.cautions import Checks
from ratecli.subjects.common.checks import CHECKS, FROM_CHECKS, Evidence
from ratecli.targets.base import MAX_DIM, Recipe, UserFunction
from ratecli.targets.catalog import FAMILIES, is_saved
from ratecli.targets.data import Data, beta_parameters, refuse_poles, try_out
from ratecli.targets.expression import Expression
from ratecli.targets.saved import load, smoothness_in_json
from ratecli.wording import count

_NARROWEST = 1e-4  # spread of the inputs

# These are reported only if set, which leaves the keys of runs that were stored without them alone.
_IF_SET = """frequency_scale intrinsic_dim activation_smoothness extend model data response held_out
ignore drop_invalid""".split()  # noqa: SIM905


class TargetSettings(Subject, frozen=True):
    checks: ClassVar[Checks] = CHECKS
    blank_evidence: ClassVar[dict[str, Any]] = asdict(Evidence())
    check_evidence: ClassVar[tuple[str, ...]] = FROM_CHECKS

    against: Literal["samples", "width"] = "samples"
    metric: Literal["mse", "l2", "linf", "h1"] = "mse"

    target: Name = "fourier"
    dim: Annotated[int, Field(ge=1, le=MAX_DIM)] | None = None  # None: the target's own
    smoothness: Annotated[float, Field(gt=0, le=100, allow_inf_nan=False)] | None = None
    frequency_scale: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    intrinsic_dim: Annotated[int, Field(ge=1, le=MAX_DIM)] | None = None
    inputs: Annotated[str, AfterValidator(lambda law: beta_parameters(law) and law)] = "uniform"

    target_smoothness: float | None = Field(None, exclude=True)  # no setting, but a finding

    @property
    def dimension(self) -> int:
        """`dim`, which `resolve` has always set."""
        return self.dim or 1

    @property
    def setting_phrase(self) -> str:
        return f"on the target {self.target}"

    @property
    def draws(self) -> Data:
        recipe = Recipe(self.dim, self.smoothness, self.frequency_scale, self.intrinsic_dim)
        return Data(self.target, recipe, self.inputs)

    def inapplicable(self) -> dict[str, str]:
        reasons = {}
        if self.target != "fourier":
            reasons["frequency_scale"] = "to a target other than fourier"
        if self.target != "compositional" and not is_saved(self.target):
            reasons["intrinsic_dim"] = "to a target other than compositional"
        return reasons

    @classmethod
    def resolve(cls, arms: Sequence[Given]) -> Sequence[Self]:
        subjects = cls._resolve_arms(arms)
        if len({subject.target for subject in subjects}) > 1:  # whose default dimensions may differ
            dim = max(subject.dimension for subject in subjects)
            subjects = cls._resolve_arms([{"dim": dim, **arm} for arm in arms])
        return subjects

    @classmethod
    def _resolve_arms(cls, arms: Sequence[Given]) -> Sequence[Self]:
        return super().resolve(arms)

    def with_target(self) -> Self:
        """Try the target out, at the cube's corners too, and note its dimension and smoothness."""
        try:
            target = self.draws.draw_target(self.seeds[0])
            try_out(target)
            if isinstance(target, Expression | UserFunction):
                refuse_poles(target)
        except InputError as error:
            error.setting = "target"
            raise
        if np.std(self.draws.distribute(np.linspace(0.01, 0.99, 9))) < _NARROWEST:
            raise InputError(
                f"--inputs {self.inputs} puts all the inputs at nearly one point, where there is "
                "nothing to learn. Use a and b nearer to 1, as in 'beta(2,5)'."
            )
        finite = target.smoothness != math.inf and self.target in FAMILIES
        smoothness = target.smoothness if finite else self.smoothness
        found = {
            "dim": target.dim,
            "smoothness": smoothness,
            "target_smoothness": target.smoothness,
            "intrinsic_dim": target.intrinsic_dim,
        }
        return self.model_copy(update=found)

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        for name in settings.keys() & _IF_SET:
            if not settings[name] or getattr(self, name) == type(self).model_fields[name].default:
                del settings[name]
        return settings

    def fingerprints(self) -> dict[str, str]:
        if isinstance(self.target, usercode.Carried):
            x = stream(0, "fingerprint").random((1024, self.dimension))
            return {"target": usercode.hash_values(self.draws.draw_target(0)(x).tolist())}
        if usercode.is_reference(self.target):
            return {"target": usercode.hash_reference(self.target)}
        return {"target": usercode.hash_files([Path(self.target)])} if is_saved(self.target) else {}

    def function_values(self) -> dict[str, list[float]]:
        if not usercode.is_reference(self.target):
            return {}
        x = stream(0, "fingerprint").random((256, self.dimension))
        return {"target": self.draws.draw_target(0)(x).tolist()}

    def findings(self) -> dict[str, Any]:
        return {"target_smoothness": smoothness_in_json(self.target_smoothness)}

    @classmethod
    def restore(cls, settings: Given, findings: Given) -> Self:
        found = {"target_smoothness": from_json(findings.get("target_smoothness"))}
        return super().restore({**settings, **found}, findings)

    def portable(self) -> Self:
        target = self.target
        if is_saved(target):
            target = usercode.Carried(target, load(Path(target)))
        elif usercode.is_reference(target):
            target = usercode.carried(target)
        return self.model_copy(update={"target": target})

    def session(self) -> AbstractContextManager[object]:
        from ratecli.nets.devices import arithmetic_restored

        return arithmetic_restored()

    def _target_phrases(self, noise: float | None = None) -> list[str]:
        stated = self.model_fields_set & self.settings().keys()
        return [
            self.target,
            count(self.dimension, "dimension"),
            f"smoothness {self.smoothness:g}" if self.smoothness else "",
            f"intrinsic dimension {self.intrinsic_dim}" if self.intrinsic_dim else "",
            f"frequency scale {self.frequency_scale:g}" if "frequency_scale" in stated else "",
            "" if noise is None else f"noise {noise:g}",
            f"{self.inputs} inputs",
        ]


def from_json(number: Any) -> Any:
    return math.inf if number == "infinite" else number
