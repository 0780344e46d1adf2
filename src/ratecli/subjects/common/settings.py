"""The settings that trained and constructed networks share: the target, and the network's shape."""

import math
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, WrapValidator

from ratecli import usercode
from ratecli.activations import ACTIVATIONS, Activation
from ratecli.core.subject import Subject
from ratecli.core.values import Given
from ratecli.errors import InputError, suggest
from ratecli.stats.cautions import Checks
from ratecli.stats.fit import Fit
from ratecli.stats.table import Row
from ratecli.subjects.common.checks import CHECKS, FROM_CHECKS, Evidence
from ratecli.targets.base import MAX_DIM, Recipe, Target
from ratecli.targets.catalog import FAMILIES, is_saved
from ratecli.targets.data import Data, beta_parameters, stream
from ratecli.targets.saved import load, smoothness_in_json
from ratecli.wording import count

# Both kinds report all of these, in this order, and the keys of stored runs are hashes of them all.
_REPORTED = """against metric target dim smoothness noise inputs activation depth width norm bound
truncate samples widths points repeats seed width_growth bound_growth solver init steps lr
weight_decay decay_growth select check device dtype engine""".split()  # noqa: SIM905

# These came later, so they are reported only if set, which leaves the keys of stored runs alone.
_IF_SET = "frequency_scale", "intrinsic_dim", "activation_smoothness", "extend"


def _check_activation(name: str) -> str:
    if not (name in ACTIVATIONS or usercode.is_function(name)):
        remedy = suggest(name, ACTIVATIONS)
        raise InputError(f"Unknown activation {name}. {remedy}", setting="activation")
    return name


_Name = Annotated[
    str, WrapValidator(lambda name, as_text: name if isinstance(name, str) else as_text(name))
]  # which leaves a `usercode.Carried` as it is

_Order = Annotated[
    float,
    Field(ge=1),
    BeforeValidator(lambda order: math.inf if order == "infinite" else order),
    PlainSerializer(smoothness_in_json),
]


class NetworkSettings(Subject, frozen=True):
    checks: ClassVar[Checks] = CHECKS
    blank_evidence: ClassVar[dict[str, Any]] = asdict(Evidence())
    check_evidence: ClassVar[tuple[str, ...]] = FROM_CHECKS

    against: Literal["samples", "width"] = "samples"
    metric: Literal["mse", "l2", "linf", "h1"] = "mse"

    target: _Name = "fourier"
    dim: Annotated[int, Field(ge=1, le=MAX_DIM)] | None = None  # None: the target's own
    smoothness: Annotated[float, Field(gt=0, le=100, allow_inf_nan=False)] | None = None
    frequency_scale: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    intrinsic_dim: Annotated[int, Field(ge=1, le=MAX_DIM)] | None = None
    inputs: Annotated[str, AfterValidator(lambda law: beta_parameters(law) and law)] = "uniform"

    activation: Annotated[_Name, AfterValidator(_check_activation)] = "gelu"
    activation_smoothness: _Order | None = None
    depth: Annotated[int, Field(ge=2, le=1000)] = 2
    norm: Literal["linf", "l2", "none"] = "linf"

    device: str = "auto"
    dtype: Literal["float32", "float64"] = "float32"

    # No settings, but findings.
    target_smoothness: float | None = Field(None, exclude=True)
    probed: Activation | None = Field(None, exclude=True)

    @property
    def name(self) -> str:
        return str(self.activation)

    @property
    def dimension(self) -> int:
        """`dim`, which `resolve` has always set."""
        return self.dim or 1

    @property
    def setting_phrase(self) -> str:
        return f"on the target {self.target}"

    @property
    def data(self) -> Data:
        recipe = Recipe(self.dim, self.smoothness, self.frequency_scale, self.intrinsic_dim)
        return Data(self.target, recipe, self.inputs)

    @property
    def traits(self) -> Activation:
        """What is known of the activation, with what the user has declared."""
        if known := ACTIVATIONS.get(self.activation):
            return known
        found = self.probed or Activation(self.activation)
        return replace(found, smoothness=self.activation_smoothness or found.smoothness)

    def inapplicable(self) -> dict[str, str]:
        reasons = {}
        if self.target != "fourier":
            reasons["frequency_scale"] = "to a target other than fourier"
        if self.target != "compositional" and not is_saved(self.target):
            reasons["intrinsic_dim"] = "to a target other than compositional"
        if self.activation in ACTIVATIONS:
            reasons["activation_smoothness"] = "to a built-in activation"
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
            "intrinsic_dim": target.intrinsic_dim,
        }
        return self.model_copy(update=found)

    def with_activation(self) -> Self:
        """Probe a user's own."""
        if self.activation in ACTIVATIONS:
            return self
        from ratecli.networks.probing import probe

        found = replace(probe(self.activation), name=self.name)
        if found.smoothness and (self.activation_smoothness or 0) > found.smoothness:
            raise InputError(
                f"--activation-smoothness is too high: derivative {found.smoothness:g} of "
                f"{self.activation} has a jump. Drop it."
            )
        return self.model_copy(update={"probed": found})

    def settings(self) -> dict[str, Any]:
        settings = dict.fromkeys(_REPORTED) | super().settings()
        for name in settings.keys() & _IF_SET:
            if not settings[name] or getattr(self, name) == type(self).model_fields[name].default:
                del settings[name]
        return settings

    @property
    def extent_settings(self) -> Collection[str]:
        return "samples", "widths", "cells", "repeats", "check", "activation_smoothness"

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
        found: dict[str, Any] = {"target_smoothness": smoothness_in_json(self.target_smoothness)}
        if self.probed:  # whose slope may be infinite too
            fields = asdict(self.probed)
            found["probed"] = fields | {"lipschitz": smoothness_in_json(self.probed.lipschitz)}
        return found

    @classmethod
    def restore(cls, settings: Given, findings: Given) -> Self:
        found = {"target_smoothness": _from_json(findings.get("target_smoothness"))}
        if probed := findings.get("probed"):
            found["probed"] = Activation(**probed | {"lipschitz": _from_json(probed["lipschitz"])})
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
        known = self.traits
        smoothness = smoothness_in_json(known.smoothness)
        return {"smoothness": smoothness, "assumptions": known.assumptions}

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


def _from_json(number: Any) -> Any:
    return math.inf if number == "infinite" else number


def _try_out(target: Target) -> None:
    points = stream(0, "probe").random((61, target.dim))
    values = target(np.vstack([points, np.full((1, target.dim), 0.5), points.round()]))
    if not np.allclose(target(points[:7]), values[:7], rtol=0, atol=1e-5 * abs(values).max()):
        raise InputError(
            f"The target {target.description} gave two values at one point. It must depend on that "
            "point alone; for noise, use --noise."
        )
