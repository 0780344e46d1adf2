"""One curve's settings. The names are those of the flags."""

import math
import zlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, Field

from ratecli.experiment.values import (
    ActivationName,
    Count,
    Decays,
    Inputs,
    NonNegative,
    Positive,
    Power,
    Rates,
    Sizes,
)
from ratecli.targets.base import MAX_DIM, Target
from ratecli.targets.catalog import make_target

BUILT_ONLY = "cells", "degree"  # the settings that only a construction has
LM_STEPS = 32
MAX_REPEATS = 100_000
REFERENCE_SAMPLES = 128  # the n at which a growing setting has its stated value
_FEWEST_PARAMETERS = 128  # a smaller network gets as many points as this one

Metric = Literal["mse", "l2", "linf", "h1"]


class Experiment(BaseModel, frozen=True, extra="forbid"):
    """The defaults here are those against samples; `resolve` supplies the ones that depend."""

    against: Literal["samples", "width"] = "samples"
    metric: Metric = "mse"

    target: str = "fourier"
    dim: Annotated[int, Field(ge=1, le=MAX_DIM)] | None = None  # None: the target's own
    smoothness: Annotated[float, Field(gt=0, le=100, allow_inf_nan=False)] | None = None
    noise: NonNegative = 0.1
    inputs: Inputs = "uniform"

    activation: ActivationName = "gelu"
    depth: Annotated[int, Field(ge=2, le=1000)] = 2
    width: Count = 64
    norm: Literal["linf", "l2", "none"] = "linf"
    bound: Positive = 1000.0
    truncate: Positive | None = None

    samples: Sizes = (128, 256, 512, 1024, 2048)
    widths: Sizes = (8, 16, 32, 64, 128)
    points: Annotated[int, Field(ge=1, le=10**6)] = 3  # per parameter
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] = 8
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 0
    width_growth: Power = 0.0
    bound_growth: Power = 0.0

    solver: Literal["adam", "lm"] = "adam"
    init: Literal["spread", "torch"] = "spread"
    steps: Annotated[int, Field(ge=1, le=10**7)] = 1500
    lr: Rates = (0.01, 0.04)
    weight_decay: Decays = (1e-4, 3e-4, 1e-3, 3e-3)
    decay_growth: Power = -1.0
    select: Literal["validation", "holdout", "test"] = "validation"
    check: bool = True

    device: str = "auto"
    dtype: Literal["float32", "float64"] = "float32"
    engine: Literal["auto", "torch", "fused"] = "auto"

    # No setting: what `resolve` found, kept so that a stored run's theory needs no target.
    target_smoothness: float | None = Field(None, exclude=True)

    @property
    def size_setting(self) -> str:
        return "samples" if self.against == "samples" else "widths"

    @property
    def sizes(self) -> tuple[int, ...]:
        return getattr(self, self.size_setting)

    @property
    def is_noisy(self) -> bool:
        return self.against == "samples" and self.noise > 0

    @property
    def is_structured(self) -> bool:
        """Whether it is a deep approximation that begins from the structured start."""
        solved_by = self.against, self.solver, self.init
        return self.depth > 2 and solved_by == ("width", "lm", "spread")

    @property
    def lowers_squared_error(self) -> bool:
        """Only against width is the target known well enough to lower the sup or H1 error."""
        return self.against == "samples" or self.metric in ("mse", "l2")

    @property
    def seeds(self) -> range:
        """One per repeat. Two values of `seed` share none."""
        return range(self.seed * MAX_REPEATS, self.seed * MAX_REPEATS + self.repeats)

    def width_at(self, size: int) -> int:
        if self.against == "width":
            return size
        return max(1, round(self.width * self._growth(size, self.width_growth)))

    def bound_at(self, size: int) -> float:
        if self.norm == "none":
            return math.inf
        return self.bound * self._growth(size, self.bound_growth)

    def decays_at(self, size: int) -> list[float]:
        return [decay * self._growth(size, self.decay_growth) for decay in self.weight_decay]

    def parameters_at(self, size: int) -> int:
        width = self.width_at(size)
        return (self.dimension + 1) * width + (self.depth - 2) * width * (width + 1) + width + 1

    def points_at(self, size: int) -> int:
        """The samples, or against width the points that stand in for the whole domain."""
        if self.against == "samples":
            return size
        return self.points * max(_FEWEST_PARAMETERS, self.parameters_at(size))

    @property
    def dimension(self) -> int:
        """`dim`, which `resolve` has always set."""
        return self.dim or 1

    def draw_target(self, seed: int) -> Target:
        return make_target(self.target, self.dim, self.smoothness, stream(seed, "target"))

    def inapplicable(self) -> dict[str, str]:
        """The settings that have no effect here, each with the end of a sentence that says why."""
        reasons = {}
        if self.against == "width":
            for name in ("noise", "samples", "select", "width_growth", "bound_growth"):
                reasons[name] = "against width, where the target is known exactly"
            reasons["decay_growth"] = "against width"
            reasons["width"] = "against width, which takes --widths"
        else:
            reasons["widths"] = reasons["points"] = "against samples, but with --against width"
        if self.norm == "none":
            reasons["bound"] = reasons["bound_growth"] = "with --norm none"
        if self.solver == "lm":
            reasons["lr"] = "to --solver lm, but to --solver adam"
        return reasons

    def idle(self, given: Mapping[str, Any]) -> dict[str, str]:
        """Likewise those of the `given` settings that it passes over."""
        reasons = self.inapplicable() | dict.fromkeys(BUILT_ONLY, "without --construct")
        return {name: reason for name, reason in reasons.items() if name in given}

    def settings(self) -> dict[str, Any]:
        """The settings as JSON values, with null for those that have no effect."""
        return self.model_dump(mode="json") | dict.fromkeys(self.inapplicable())

    def _growth(self, size: int, power: float) -> float:
        return float((size / REFERENCE_SAMPLES) ** power) if self.against == "samples" else 1.0


def stream(seed: int, purpose: str) -> Generator:
    """Random numbers that depend on nothing else, so every arm and size sees the same ones."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), seed])
