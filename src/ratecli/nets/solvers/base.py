"""What every solver says of itself."""

from typing import Any, ClassVar

from ratecli.errors import flag
from ratecli.nets.setup import CHECK_FACTOR, MOST_TUNED, Setup
from ratecli.nets.widths import Ladder

UNPOLISHED = {"polish": "here, but to the structured start of a deep network against width"}


class Solver:
    title: str
    search: ClassVar[str]  # its subclass of `Search`, as module:name
    inapplicable: ClassVar[dict[str, str]] = UNPOLISHED  # each with the end of a sentence
    factorises: ClassVar[bool] = False  # whether its device needs QR and SVD
    memory_remedy: ClassVar[str] = "Lower the width, depth or samples."

    def method(self, setup: Setup) -> int:
        """Raise it when what it computes changes by more than rounding."""
        return 1

    def variant(self, setup: Setup) -> "Solver":
        """The solver that stands behind this name for these settings."""
        return self

    def defaults(self, setup: Setup) -> dict[str, Any]:
        """Those that differ from the options' own."""
        return {}

    def is_chained(self, setup: Setup) -> bool:
        """Whether each width starts from the network of the one before."""
        return False

    def checks_every_size(self, setup: Setup) -> bool:
        """Say whether narrow networks may gain as much from more optimization as the widest."""
        return setup.points.is_exact and bool(setup.training.batch_size)

    def can_double(self, setup: Setup) -> bool:
        """Whether the width check can afford to go on from this network."""
        return setup.model.width < 256 and setup.parameters < 2000

    def ladder(self, setup: Setup) -> Ladder:
        """The widths that --width auto tries."""
        return Ladder(least=64, most=MOST_TUNED if setup.model.depth == 2 else 128)

    def tried(self, setup: Setup) -> list[Setup]:
        """For the costs: the networks that a job is likely to train, the widest last."""
        if not setup.model.tunes_width:
            return [setup]
        ladder = self.ladder(setup)
        last = min(ladder.most, 2 * ladder.least)
        return [setup.changed(width=last >> k) for k in range(4, -1, -1)]

    def freedom(self, setup: Setup) -> int:
        """The parameters that it fits to the target."""
        return setup.parameters

    def phrases(self, setup: Setup) -> tuple[str, ...]:
        """For the output's line on training."""
        init = setup.training.init
        return self.title, "descent alone" if init == "descent" else f"{init} start"

    def check_steps(self, setup: Setup) -> int:
        return CHECK_FACTOR * setup.training.steps

    def check_effort(self, setup: Setup) -> str:
        return f"{self.check_steps(setup):,} steps"

    def fused_obstacle(self, setup: Setup) -> str | None:
        """Why the fused engine cannot train this, as the end of a sentence."""
        return f"runs only {flag.solver} adam"

    def seconds(self, setup: Setup, checked: bool) -> float:
        return 1e-3 * setup.training.steps

    def interpreted_seconds(self, setup: Setup, checked: bool) -> float:
        return self.seconds(setup, checked)

    def is_small(self, setup: Setup) -> bool:
        """Whether the CPU's cores would finish a step while a GPU was still being told of it."""
        return False

    def numbers_held(self, setup: Setup) -> int:
        """At once, beside the data."""
        return setup.parameters
