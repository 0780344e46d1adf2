"""The settings of one curve of trained networks. The names are those of the flags."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from ratecli.core.values import (
    Count,
    Decays,
    NonNegative,
    Positive,
    Power,
    Rates,
    Sizes,
    split_list,
)
from ratecli.subjects.common.settings import NetworkSettings

CHECK_FACTOR = 4  # the optimizer check's multiple of the steps
NARROW = 64  # below this width, the width check tunes the L2 coefficient again
LM_STEPS = 32
RACE_SHARE, BRANCH_SHARE = 0.05, 0.2  # of Adam's steps, to try a rate and an L2 coefficient
STRUCTURED_WIDTHS = 8, 12, 16, 24, 32
POLISH_SHARE = 0.25  # of the steps, for the structured start, which has little left to gain
MOST_DESCENDED = 2500  # parameters; a larger network beyond depth 3 is trained at depth 3 only
REFERENCE_SAMPLES = 128  # the n at which a growing setting has its stated value
_FEWEST_PARAMETERS = 128  # a smaller network gets as many points as this one


def _grid_names(names: Any) -> Any:
    listed = split_list(names) if isinstance(names, str) else names
    return sorted({str(name).replace("-", "_") for name in listed} - {"none"})


_Extended = Annotated[tuple[Literal["lr", "weight_decay"], ...], BeforeValidator(_grid_names)]


class Experiment(NetworkSettings, frozen=True):
    """The defaults here are those against samples. `resolve` and the solvers supply the others."""

    noise: NonNegative = 0.1

    width: Count = 64
    bound: Positive = 1000.0
    truncate: Positive | None = None

    samples: Sizes = (128, 256, 512, 1024, 2048)
    widths: Sizes = (8, 16, 32, 64, 128)
    points: Annotated[int, Field(ge=1, le=10**6)] = 3  # per parameter
    width_growth: Power = 0.0
    bound_growth: Power = 0.0

    solver: str = "adam"
    init: Literal["spread", "torch"] = "spread"
    steps: Annotated[int, Field(ge=1, le=10**7)] = 1500
    lr: Rates = (0.01, 0.04)
    weight_decay: Decays = (1.4e-4, 3e-4, 7e-4)
    decay_growth: Power = -1.0
    extend: _Extended = ()  # the grids whose values are only where tuning starts
    select: Literal["validation", "holdout", "test"] = "validation"
    check: bool = True
    engine: Literal["auto", "torch", "fused"] = "auto"

    @property
    def size_setting(self) -> str:
        return "samples" if self.against == "samples" else "widths"

    @property
    def is_noisy(self) -> bool:
        return self.against == "samples" and self.noise > 0

    @property
    def is_structured(self) -> bool:
        """Whether it is a deep approximation that begins from the structured start."""
        solved_by = self.against, self.solver, self.init, max(self.weight_decay)
        return self.depth > 2 and solved_by == ("width", "lm", "spread", 0)

    @property
    def lowers_squared_error(self) -> bool:
        """Only against width is the target known well enough to lower the sup or H1 error."""
        return self.against == "samples" or self.metric in ("mse", "l2")

    @property
    def checks_width(self) -> bool:
        """Where the width keeps up with n, more of it would lower every error alike."""
        return self.check and self.against == "samples" and self.width_growth < 1

    def widest(self) -> Self:
        """As the width check first trains it."""
        return self.model_copy(update={"width": self.width * (2 if self.checks_width else 1)})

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

    def rows_at(self, size: int) -> int:
        """Of the least-squares problem, which for h1 has the gradients too."""
        gradients = self.against == "width" and self.metric == "h1"
        return self.points_at(size) * (self.dimension + 1 if gradients else 1)

    def inapplicable(self) -> dict[str, str]:
        reasons = super().inapplicable()
        if self.against == "width":
            for name in ("noise", "samples", "select", "width_growth", "bound_growth"):
                reasons[name] = "against width, where the target is known exactly"
            reasons["decay_growth"] = "against width"
            reasons["width"] = "against width, which takes --widths"
        else:
            reasons["widths"] = reasons["points"] = "against samples, but with --against width"
        if self.norm == "none":
            reasons["bound"] = reasons["bound_growth"] = "with --norm none"
        return reasons

    def _growth(self, size: int, power: float) -> float:
        return float((size / REFERENCE_SAMPLES) ** power) if self.against == "samples" else 1.0
