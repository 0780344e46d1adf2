"""What every solver says of itself."""

from typing import ClassVar

from ratecli.errors import flag
from ratecli.nets.setup import CHECK_FACTOR, MOST_TUNED, Setup
from ratecli.nets.widths import Ladder

UNPOLISHED = {"polish": "here, but to the structured start of a deep network against width"}


class Solver:
    title: str
    search: ClassVar[str]  # its subclass of `Search`, as module:name
    inapplicable: ClassVar[dict[str, str]] = UNPOLISHED  # each with the end of a sentence
    factorises: ClassVar[bool] = False  # whether its device needs QR and SVD
    # The budget of mending, which raises nothing that adds work beyond these.
    most_steps: ClassVar[int] = 128
    most_in_a_step: ClassVar[int] = 2**22  # points times parameters

    def method(self, setup: Setup) -> int:
        """Return its version, to be raised when what it computes changes beyond rounding."""
        return 1

    def variant(self, setup: Setup) -> "Solver":
        """Return the solver that stands behind this name for these settings."""
        return self

    def is_chained(self, setup: Setup) -> bool:
        """Say whether each width starts from the network of the one before."""
        return False

    def checks_every_size(self, setup: Setup) -> bool:
        """Say whether narrow networks may gain as much from more optimization as the widest."""
        return setup.points.is_exact and bool(setup.training.batch_size)

    def can_afford(self, setup: Setup, parameters: int) -> bool:
        """Say whether a training of so many parameters is within the budget of mending."""
        is_taught = setup.points.is_exact and setup.training.batch_size  # whose steps are small
        most = self.most_steps * (40 if is_taught else 1)
        is_short = setup.training.steps <= most or "steps" in self.inapplicable
        return is_short and setup.rows_in_a_step * parameters <= self.most_in_a_step

    def can_double(self, setup: Setup) -> bool:
        """Say whether the width check can afford to go on from this network."""
        return setup.model.width < 256 and setup.parameters < 2000

    def ladder(self, setup: Setup) -> Ladder:
        """Return the widths that --width auto tries."""
        return Ladder(least=64, most=MOST_TUNED if setup.model.depth == 2 else 128)

    def freedom(self, setup: Setup) -> int:
        """Count the parameters that it fits to the target."""
        return setup.parameters

    def phrases(self, setup: Setup) -> tuple[str, ...]:
        """Describe it for the output's line on training."""
        init = setup.training.init
        return self.title, "descent alone" if init == "descent" else f"{init} start"

    def check_steps(self, setup: Setup) -> int:
        return CHECK_FACTOR * setup.training.steps

    def check_effort(self, setup: Setup) -> str:
        return f"{self.check_steps(setup):,} steps"

    def fused_obstacle(self, setup: Setup) -> str | None:
        """Say why the fused engine cannot train this, as the end of a sentence."""
        return f"runs only {flag.solver} adam"
