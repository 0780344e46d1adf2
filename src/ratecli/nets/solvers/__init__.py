"""What is known of each solver without loading torch: its defaults, its checks and its costs.

Times are those of one core in docs/runs.md.
"""

from ratecli.errors import InputError, flag, suggest
from ratecli.nets.setup import Setup
from ratecli.nets.solvers.adam import AdamSolver
from ratecli.nets.solvers.base import Solver
from ratecli.nets.solvers.squares import LevenbergSolver, LinearSolver

DRAWING = 1e-7  # seconds, for each sample on a line

SOLVERS: dict[str, Solver] = {
    "adam": AdamSolver(),
    "lm": LevenbergSolver(),
    "linear": LinearSolver(),
}


def solver_of(setup: Setup) -> Solver:
    if (name := setup.training.solver) not in SOLVERS:
        raise InputError(f"{flag.solver} cannot be {name}. {suggest(name, SOLVERS)}")
    if setup.training.init == "descent" and not setup.points.is_exact:
        raise InputError(
            f"{flag.init} descent is for {flag.against} width. Against samples, Adam and "
            "Levenberg-Marquardt have no structured start to leave out. Drop it."
        )
    return SOLVERS[name].variant(setup)
