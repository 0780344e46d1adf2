"""Every solver, by the name that --solver takes."""

from ratecli.subjects.network.settings import Experiment
from ratecli.subjects.network.solvers.adam import Adam
from ratecli.subjects.network.solvers.base import Solver
from ratecli.subjects.network.solvers.levenberg import Levenberg

SOLVERS: dict[str, Solver] = {
    "adam": Adam(),
    "lm": Levenberg(),
}


def solver_of(experiment: Experiment) -> Solver:
    return SOLVERS[experiment.solver].variant(experiment)
