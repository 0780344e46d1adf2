"""What is known of each solver without loading torch: its checks, and its limits."""

from ratecli.errors import InputError, flag, suggest
from ratecli.nets.setup import Setup
from ratecli.nets.solvers.adam import AdamSolver, TorchSolver
from ratecli.nets.solvers.base import Solver
from ratecli.nets.solvers.squares import LevenbergSolver, LinearSolver
from ratecli.usercode import is_function

DECOUPLED = "adamw", "muon"  # whose weight decay is no part of the gradient
OPTIMIZERS: dict[str, AdamSolver] = {  # which can train users' modules too
    "adam": AdamSolver(),
    "adamw": TorchSolver("AdamW"),
    "sgd": TorchSolver("SGD with momentum"),
    "lbfgs": TorchSolver("L-BFGS"),
    "muon": TorchSolver("Muon"),
}
SOLVERS: dict[str, Solver] = OPTIMIZERS | {"lm": LevenbergSolver(), "linear": LinearSolver()}


def solver_of(setup: Setup) -> Solver:
    name, init = setup.training.solver, setup.training.init
    if name not in SOLVERS and not is_function(name):
        remedy = suggest(name, SOLVERS, f"Choose from {', '.join(SOLVERS)}, or file.py:function.")
        raise InputError(f"{flag.solver} cannot be {name}. {remedy}")
    if init == "descent" and not setup.points.is_exact:
        raise InputError(
            f"{flag.init} descent is for {flag.against} width. Against samples, Adam and "
            "Levenberg-Marquardt have no structured start to leave out. Drop it."
        )
    if init == "mirrored" and (setup.model.depth < 3 or setup.has_kink or setup.points.classes):
        raise InputError(
            f"{flag.init} mirrored needs {flag.depth} 3 or more, an activation without a kink, "
            "such as tanh, and numbers to predict. Give it those, or drop it."
        )
    if init == "mirrored" and setup.model.width < 2:
        raise InputError(f"{flag.init} mirrored puts neurons in pairs. Use widths of 2 or more.")
    return (SOLVERS.get(name) or TorchSolver(name)).variant(setup)
