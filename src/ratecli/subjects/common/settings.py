"""The settings that trained and constructed networks share: the network's shape."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from ratecli import usercode
from ratecli.activations import ACTIVATIONS, Activation
from ratecli.core.values import Given, Name
from ratecli.errors import InputError, suggest
from ratecli.stats.fit import Fit
from ratecli.stats.table import Row
from ratecli.subjects.common.target import TargetSettings, from_json
from ratecli.targets.saved import smoothness_in_json

# Both kinds report all of these, in this order, and the keys of stored runs are hashes of them all.
_REPORTED = """against metric target dim smoothness noise inputs activation depth width norm bound
truncate samples widths points repeats seed width_growth bound_growth solver init steps lr
weight_decay decay_growth select check device dtype engine""".split()  # noqa: SIM905


def _check_activation(name: str) -> str:
    if not (name in ACTIVATIONS or usercode.is_function(name)):
        remedy = suggest(name, ACTIVATIONS)
        raise InputError(f"Unknown activation {name}. {remedy}", setting="activation")
    return name


_Order = Annotated[
    float,
    Field(ge=1),
    BeforeValidator(lambda order: math.inf if order == "infinite" else order),
    PlainSerializer(smoothness_in_json),
]


class NetworkSettings(TargetSettings, frozen=True):
    activation: Annotated[Name, AfterValidator(_check_activation)] = "gelu"
    activation_smoothness: _Order | None = None
    depth: Annotated[int, Field(ge=2, le=1000)] = 2
    norm: Literal["linf", "l2", "none"] = "linf"

    device: str = "auto"
    dtype: Literal["float32", "float64"] = "float32"

    probed: Activation | None = Field(None, exclude=True)  # no setting, but a finding

    @property
    def name(self) -> str:
        return str(self.activation)

    @property
    def traits(self) -> Activation:
        """What is known of the activation, with what the user has declared."""
        if known := ACTIVATIONS.get(self.activation):
            return known
        found = self.probed or Activation(self.activation)
        return replace(found, smoothness=self.activation_smoothness or found.smoothness)

    def inapplicable(self) -> dict[str, str]:
        reasons = super().inapplicable()
        if self.activation in ACTIVATIONS:
            reasons["activation_smoothness"] = "to a built-in activation"
        return reasons

    def with_activation(self) -> Self:
        """Probe a user's own."""
        if self.activation in ACTIVATIONS:
            return self
        from ratecli.nets.probing import probe

        found = replace(probe(self.activation), name=self.name)
        if found.smoothness and (self.activation_smoothness or 0) > found.smoothness:
            raise InputError(
                f"--activation-smoothness is too high: derivative {found.smoothness:g} of "
                f"{self.activation} has a jump. Drop it."
            )
        return self.model_copy(update={"probed": found})

    def settings(self) -> dict[str, Any]:
        return dict.fromkeys(_REPORTED) | super().settings()

    @property
    def extent_settings(self) -> Collection[str]:
        return "samples", "widths", "cells", "repeats", "check", "activation_smoothness", "model"

    def fingerprints(self) -> dict[str, str]:
        found = super().fingerprints()
        if usercode.is_reference(self.activation):
            found["activation"] = usercode.hash_reference(self.activation)
        elif isinstance(self.activation, usercode.Carried):
            from ratecli.nets.formulas import values_at

            points = np.sinh(np.linspace(-10, 10, 1024))  # dense near 0, and out to 10,000
            found["activation"] = usercode.hash_values(values_at(self.activation, points))
        return found

    def function_values(self) -> dict[str, list[float]]:
        found = super().function_values()
        if usercode.is_reference(self.activation):
            from ratecli.nets.formulas import values_at

            with suppress(InputError):  # it may work only on a GPU
                found["activation"] = values_at(self.activation, np.linspace(-6, 6, 24), self.dtype)
        return found

    def findings(self) -> dict[str, Any]:
        if not self.probed:
            return super().findings()
        slope = smoothness_in_json(self.probed.lipschitz)  # which may be infinite too
        return super().findings() | {"probed": asdict(self.probed) | {"lipschitz": slope}}

    @classmethod
    def restore(cls, settings: Given, findings: Given) -> Self:
        if probed := findings.get("probed"):
            probed = Activation(**probed | {"lipschitz": from_json(probed["lipschitz"])})
        return super().restore({**settings, "probed": probed}, findings)

    def portable(self) -> Self:
        if not usercode.is_reference(self.activation):
            return super().portable()
        from ratecli.nets.formulas import values_at

        values_at(self.activation, np.zeros(1))  # which loads whatever it imports when called
        carried = {"activation": usercode.carried(self.activation)}
        return super().portable().model_copy(update=carried)

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        return super().json_fields(fit, rows) | {"activation": self.activation_fields()}

    def activation_fields(self) -> dict[str, Any]:
        known = self.traits
        smoothness = smoothness_in_json(known.smoothness)
        return {"smoothness": smoothness, "assumptions": known.assumptions}
