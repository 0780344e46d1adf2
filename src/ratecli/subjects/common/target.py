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
from ratecli.core.subject import Subject
from ratecli.core.values import Given, Name
from ratecli.errors import InputError
from ratecli.stats.cautions import Checks
from ratecli.subjects.common.checks import CHECKS, FROM_CHECKS, Evidence
from ratecli.targets.base import MAX_DIM, Recipe, Target
from ratecli.targets.catalog import FAMILIES, is_saved
from ratecli.targets.data import Data, beta_parameters, stream
from ratecli.targets.saved import load, smoothness_in_json
from ratecli.wording import count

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
            _try_out(target)
        except InputError as error:
            error.setting = "target"
            raise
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
        from ratecli.networks.devices import arithmetic_restored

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


def _try_out(target: Target) -> None:
    points = stream(0, "probe").random((61, target.dim))
    values = target(np.vstack([points, np.full((1, target.dim), 0.5), points.round()]))
    if not np.allclose(target(points[:7]), values[:7], rtol=0, atol=1e-5 * abs(values).max()):
        raise InputError(
            f"The target {target.description} gave two values at one point. It must depend on that "
            "point alone; for noise, use --noise."
        )
