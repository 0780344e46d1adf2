"""The settings that trained and constructed networks share: the target, and the network's shape."""

import math
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, WrapValidator

from ratecli import usercode
from ratecli.activations import ACTIVATIONS, properties
from ratecli.core.subject import Subject
from ratecli.core.values import Given
from ratecli.errors import InputError, suggest
from ratecli.stats.cautions import Checks
from ratecli.stats.fit import Fit
from ratecli.stats.table import Row
from ratecli.subjects.common.checks import CHECKS, Evidence
from ratecli.targets.base import MAX_DIM, Target
from ratecli.targets.catalog import FAMILIES, is_saved
from ratecli.targets.data import Data, beta_parameters, stream
from ratecli.targets.saved import load, smoothness_in_json
from ratecli.wording import count

# Both kinds report all of these, in this order, and the keys of stored runs are hashes of them all.
_REPORTED = """against metric target dim smoothness noise inputs activation depth width norm bound
truncate samples widths points repeats seed width_growth bound_growth solver init steps lr
weight_decay decay_growth select check device dtype engine""".split()  # noqa: SIM905


def _check_activation(name: str) -> str:
    if not (name in ACTIVATIONS or usercode.is_function(name)):
        remedy = suggest(name, ACTIVATIONS)
        raise InputError(f"Unknown activation {name}. {remedy}", setting="activation")
    return name


_Name = Annotated[
    str, WrapValidator(lambda name, as_text: name if isinstance(name, str) else as_text(name))
]  # which leaves a `usercode.Carried` as it is


class NetworkSettings(Subject, frozen=True):
    checks: ClassVar[Checks] = CHECKS
    blank_evidence: ClassVar[dict[str, Any]] = asdict(Evidence())

    against: Literal["samples", "width"] = "samples"
    metric: Literal["mse", "l2", "linf", "h1"] = "mse"

    target: _Name = "fourier"
    dim: Annotated[int, Field(ge=1, le=MAX_DIM)] | None = None  # None: the target's own
    smoothness: Annotated[float, Field(gt=0, le=100, allow_inf_nan=False)] | None = None
    inputs: Annotated[str, AfterValidator(lambda law: beta_parameters(law) and law)] = "uniform"

    activation: Annotated[_Name, AfterValidator(_check_activation)] = "gelu"
    depth: Annotated[int, Field(ge=2, le=1000)] = 2
    norm: Literal["linf", "l2", "none"] = "linf"

    device: str = "auto"
    dtype: Literal["float32", "float64"] = "float32"

    target_smoothness: float | None = Field(None, exclude=True)  # no setting, but a finding

    @property
    def name(self) -> str:
        return str(self.activation)

    @property
    def dimension(self) -> int:
        """`dim`, which `resolve` has always set."""
        return self.dim or 1

    @property
    def data(self) -> Data:
        return Data(self.target, self.dim, self.smoothness, self.inputs)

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
            target = self.data.draw_target(self.seeds[0])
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
        }
        return self.model_copy(update=found)

    def settings(self) -> dict[str, Any]:
        return dict.fromkeys(_REPORTED) | super().settings()

    @property
    def extent_settings(self) -> Collection[str]:
        return "samples", "widths", "cells", "repeats", "check"

    def fingerprints(self) -> dict[str, str]:
        found = {}
        if isinstance(self.target, usercode.Carried):
            x = stream(0, "fingerprint").random((1024, self.dimension))
            found["target"] = usercode.hash_values(self.data.draw_target(0)(x).tolist())
        elif is_saved(self.target):
            found["target"] = usercode.hash_files([Path(self.target)])
        if isinstance(self.activation, usercode.Carried):
            from ratecli.networks.formulas import values_at

            points = np.sinh(np.linspace(-10, 10, 1024))  # dense near 0, and out to 10,000
            found["activation"] = usercode.hash_values(values_at(self.activation, points))
        for setting in "target", "activation":
            if usercode.is_reference(text := getattr(self, setting)):
                found[setting] = usercode.hash_reference(text)
        return found

    def findings(self) -> dict[str, Any]:
        return {"target_smoothness": smoothness_in_json(self.target_smoothness)}

    @classmethod
    def restore(cls, settings: Given, findings: Given) -> Self:
        smoothness = findings.get("target_smoothness")
        found = {"target_smoothness": math.inf if smoothness == "infinite" else smoothness}
        return super().restore({**settings, **found}, findings)

    def portable(self) -> Self:
        carried = {}
        if is_saved(self.target):
            carried["target"] = usercode.Carried(self.target, load(Path(self.target)))
        if usercode.is_reference(self.activation):
            from ratecli.networks.formulas import values_at

            values_at(self.activation, np.zeros(1))  # which loads whatever it imports when called
        for setting in "target", "activation":
            if usercode.is_reference(text := getattr(self, setting)):
                carried[setting] = usercode.carried(text)
        return self.model_copy(update=carried)

    def session(self) -> AbstractContextManager[object]:
        from ratecli.networks.devices import arithmetic_restored

        return arithmetic_restored()

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        return {"activation": self.activation_fields()}

    def activation_fields(self) -> dict[str, Any]:
        known = properties(self.activation)
        smoothness = smoothness_in_json(known.smoothness)
        return {"smoothness": smoothness, "assumptions": known.assumptions}

    def _target_phrases(self, noise: float | None = None) -> list[str]:
        return [
            self.target,
            count(self.dimension, "dimension"),
            f"smoothness {self.smoothness:g}" if self.smoothness else "",
            "" if noise is None else f"noise {noise:g}",
            f"{self.inputs} inputs",
        ]


def _try_out(target: Target) -> None:
    points = stream(0, "probe").random((61, target.dim))
    values = target(np.vstack([points, np.full((1, target.dim), 0.5), points.round()]))
    if not np.allclose(target(points[:7]), values[:7], rtol=0, atol=1e-5 * abs(values).max()):
        raise InputError(
            f"The target {target.description} gave two values at one point. It must depend on that "
            "point alone; for noise, use --noise."
        )
