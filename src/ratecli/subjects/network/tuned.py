"""The settings of training that our networks share with a user's torch module."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ratecli.core.values import Decays, Given, Positive, Power, Rates, split_list
from ratecli.subjects.common.learner import USUAL_DIM, Learner

CHECK_FACTOR = 4  # the optimizer check's multiple of the steps
_FEWEST_CHECK_STEPS = 200  # of Adam, enough to show up a very short run
CHECKED_EVERY = 3  # repeats, against samples, where the checks cost more than the tuning
TOUCHING = 0.9  # of the bound, from which a network is trained again without it
RACE_SHARE, BRANCH_SHARE = 0.05, 0.2  # of Adam's steps, to try a rate and an L2 coefficient


def _grid_names(names: Any) -> Any:
    listed = split_list(names) if isinstance(names, str) else names
    return sorted({str(name).replace("-", "_") for name in listed} - {"none"})


_Extended = Annotated[tuple[Literal["lr", "weight_decay"], ...], BeforeValidator(_grid_names)]


class Tuned(Learner, frozen=True):
    norm: Literal["linf", "l2", "none"] = "linf"
    bound: Positive = 1000.0
    bound_growth: Power = 0.0
    truncate: Positive | None = None

    steps: Annotated[int, Field(ge=1, le=10**7)] = 1500
    lr: Rates = (0.01, 0.04)
    weight_decay: Decays = (1.4e-4, 3e-4, 7e-4)
    decay_growth: Power = -1.0
    extend: _Extended = ()  # the grids whose values are only where tuning starts
    check: bool = True

    device: str = "auto"
    dtype: Literal["float32", "float64"] = "float32"

    def defaults(self, given: Given) -> dict[str, Any]:
        defaults = super().defaults(given)
        if self.against == "width":
            defaults |= {"dtype": "float64", "weight_decay": 0}
        if "weight_decay" in given:
            defaults["decay_growth"] = 0
        if self.data and not given.keys() & {"bound", "bound_growth"}:
            defaults["norm"] = "none"  # a bound would depend on the response's units
        return defaults | {"extend": {"lr", "weight_decay"} - {*defaults, *given}}

    def late_defaults(self) -> dict[str, Any]:
        decays = for_dimension(self.weight_decay, self.dimension)
        return super().late_defaults() | {"weight_decay": decays}

    def inapplicable(self) -> dict[str, str]:
        reasons = super().inapplicable()
        if self.against == "width":
            reasons["bound_growth"] = reasons["width_growth"]
            reasons["decay_growth"] = "against width"
        if self.norm == "none":
            reasons["bound"] = reasons["bound_growth"] = "with --norm none"
        return reasons

    @property
    def adam_check_steps(self) -> int:
        return max(_FEWEST_CHECK_STEPS, CHECK_FACTOR * self.steps)

    def bound_at(self, size: int) -> float:
        if self.norm == "none":
            return math.inf
        return self.bound * self._growth(size, self.bound_growth)

    def decays_at(self, size: int) -> list[float]:
        return [decay * self._growth(size, self.decay_growth) for decay in self.weight_decay]

    def _class_phrases(self) -> list[str]:
        bound = f"{self.norm} norm at most {self.bound:g}{self._growing(self.bound_growth)}"
        return [
            "no bound" if self.norm == "none" else bound,
            f"truncated at {self.truncate:g}" if self.truncate else "",
        ]


def for_dimension(decays: Sequence[float], dim: int) -> tuple[float, ...]:
    """In few dimensions, good networks have steep neurons, so the penalty must be lighter."""
    return tuple(round(min(dim, USUAL_DIM) * decay, 12) for decay in decays)
