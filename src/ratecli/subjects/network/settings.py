"""The settings of one curve of trained networks. The names are those of the flags."""

from typing import Literal, Self

from ratecli.subjects.common.settings import NetworkSettings
from ratecli.subjects.network.tuned import Tuned

NARROW = 64  # below this width, the width check tunes the L2 coefficient again
LM_STEPS = 32
STRUCTURED_WIDTHS = 8, 12, 16, 24, 32
POLISH_SHARE = 0.25  # of the steps, for the structured start, which has little left to gain
MOST_DESCENDED = 2500  # parameters; a larger network beyond depth 3 is trained at depth 3 only


class Experiment(NetworkSettings, Tuned, frozen=True):
    model: Literal["network"] | None = None  # stated only where it stands beside other models
    solver: str = "adam"
    init: Literal["spread", "torch"] = "spread"
    engine: Literal["auto", "torch", "fused"] = "auto"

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

    def parameters_at(self, size: int) -> int:
        width = self.width_at(size)
        return (self.dimension + 1) * width + (self.depth - 2) * width * (width + 1) + width + 1

    def rows_at(self, size: int) -> int:
        """Of the least-squares problem, which for h1 has the gradients too."""
        gradients = self.against == "width" and self.metric == "h1"
        return self.points_at(size) * (self.dimension + 1 if gradients else 1)
