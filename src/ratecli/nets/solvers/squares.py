"""What is known of the solvers of least squares."""

import math

from ratecli.errors import InputError, flag
from ratecli.nets.setup import CHECK_FACTOR, MOST_TUNED, Setup
from ratecli.nets.solvers.base import UNPOLISHED, Solver
from ratecli.nets.widths import FineLadder, Ladder

LM_STEPS, MIRRORED_STEPS = 32, 8
CHECKING_STEPS = 4  # by which a structured start is polished, to see if that moves the exponent
ROWS_AT_ONCE = 4096  # of a linear fit

_MOST_JACOBIAN = 2**23  # numbers, in the check of a linear fit
_OF_ADAM = dict.fromkeys(("lr", "batch_size"), f"to {flag.solver} lm, but to {flag.solver} adam")


class LevenbergSolver(Solver):
    title, search = "Levenberg-Marquardt", "ratecli.nets.search:LevenbergSearch"
    inapplicable = _OF_ADAM | UNPOLISHED
    factorises = True
    most_in_a_step = 2**23

    def method(self, setup: Setup) -> int:
        return 2 if max(setup.training.weight_decay) else 1

    def variant(self, setup: Setup) -> Solver:
        if setup.points.classes:
            raise InputError(f"{flag.solver} lm fits numbers, and not classes. Drop it.")
        if setup.training.init == "mirrored":
            return MirroredSolver()
        return DeepSolver() if setup.is_structured else self

    def is_chained(self, setup: Setup) -> bool:
        return setup.points.is_exact

    def checks_every_size(self, setup: Setup) -> bool:
        return setup.is_structured or (setup.points.is_exact and setup.training.init == "mirrored")

    def can_double(self, setup: Setup) -> bool:
        return setup.parameters < 300  # since a step costs their cube

    def ladder(self, setup: Setup) -> Ladder:
        return Ladder(least=16, most=256 if setup.model.depth == 2 else 32)

    def check_steps(self, setup: Setup) -> int:
        return max(LM_STEPS, setup.training.steps * (1 if setup.points.is_exact else CHECK_FACTOR))

    def check_effort(self, setup: Setup) -> str:
        return "fresh starts"


class MirroredSolver(LevenbergSolver):
    search = "ratecli.nets.search:MirroredSearch"

    def is_chained(self, setup: Setup) -> bool:
        return False

    def check_steps(self, setup: Setup) -> int:
        return setup.training.steps + max(MIRRORED_STEPS, setup.training.steps)

    def check_effort(self, setup: Setup) -> str:
        return Solver.check_effort(self, setup)


class DeepSolver(LevenbergSolver):
    search = "ratecli.nets.deep:DeepSearch"
    inapplicable = _OF_ADAM
    most_in_a_step = 2**26  # since it takes few steps, or none

    def method(self, setup: Setup) -> int:
        return 4

    def freedom(self, setup: Setup) -> int:
        return setup.changed(depth=3).parameters  # later layers fit nothing more

    def phrases(self, setup: Setup) -> tuple[str, ...]:
        is_ramp = setup.model.traits.piecewise_degree == 1 and setup.points.dim <= 2
        if setup.has_kink and not is_ramp:
            return "descent alone", self.title
        return (
            "structured start",
            f"{self.title} {'after it' if setup.training.polish else 'if needed'}",
        )

    def check_effort(self, setup: Setup) -> str:
        return "more descent"

    def rival_width(self, setup: Setup) -> int:
        """Return the width at which depth 2 has as many parameters, if that is not too many."""
        return min(self.freedom(setup) // (setup.points.dim + 2), MOST_TUNED)


class LinearSolver(Solver):
    title, search = "least squares", "ratecli.nets.linear:LinearSearch"
    inapplicable = dict.fromkeys(
        ("lr", "batch_size", "steps", "init", "polish", "weight_decay", "decay_growth"),
        f"to {flag.solver} linear, which has no descent and no penalty",
    )
    factorises = True

    def method(self, setup: Setup) -> int:
        return 1 if setup.frame_depth == 2 else 2

    def variant(self, setup: Setup) -> Solver:
        if setup.points.is_exact:
            raise InputError(f"{flag.solver} linear is for samples. Against width, drop it.")
        if setup.points.classes:
            raise InputError(f"{flag.solver} linear fits numbers, and not classes. Drop it.")
        return self

    def can_double(self, setup: Setup) -> bool:
        return 2 * self.freedom(setup) <= MOST_TUNED

    def ladder(self, setup: Setup) -> Ladder:
        most = min(MOST_TUNED, setup.points.rows)
        if setup.frame_depth == 2:
            return FineLadder(8, most, interpolates=most < MOST_TUNED)
        return FineLadder(6, max(2, math.isqrt(2 * most) - 1), 2, 2**0.25, most < MOST_TUNED)

    def checked(self, setup: Setup) -> Setup | None:
        """Return the network that the check trains by descent, unless that would cost too much.

        It has fewer parameters than the winner has coefficients, or it could only overfit.
        """
        width, depth = setup.model.width, setup.frame_depth
        narrow = setup.changed(width=max(2, round(width / (4 if depth == 2 else 2))), depth=depth)
        return (
            narrow if narrow.parameters * setup.points.condensed_rows() <= _MOST_JACOBIAN else None
        )

    def phrases(self, setup: Setup) -> tuple[str, ...]:
        return self.title, f"{'even' if setup.frame_depth == 2 else 'structured'} start"

    def check_steps(self, setup: Setup) -> int:
        return LM_STEPS // 2

    def check_effort(self, setup: Setup) -> str:
        return "moving the hidden layers"

    def freedom(self, setup: Setup) -> int:
        return setup.coefficients or setup.parameters
