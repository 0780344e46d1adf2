"""One crude count of a training's work, in the times of the core in docs/runs.md.

It orders jobs, foretells waits, chooses a device and refuses what cannot fit in memory. No result
depends on it beyond rounding.
"""

from typing import NamedTuple

from ratecli.nets.setup import MOST_DESCENDED, Setup
from ratecli.nets.solvers import solver_of

_SET_UP = 0.04  # seconds to draw the points and measure the candidates
_TRAININGS = 2  # that tuning is worth, as is a check
_FITS, _RUNGS = 4, 5  # for a network that is built, and for a width that is tuned


class Cost(NamedTuple):
    seconds: float  # on one core
    memory: float = 0  # in bytes
    interpreted: float = 1  # the share of the time in which a thread keeps others waiting
    is_small: bool = True  # whether a CPU would finish a step while a GPU was being told of it


def cost(setup: Setup, checked: bool = False, parameters: int = 0) -> Cost:
    """Estimate a job's cost. `parameters` are those of a user's module, in our network's place."""
    solver, training, rows = solver_of(setup), setup.training, setup.rows_in_a_step
    count, steps = parameters or solver.freedom(setup), _TRAININGS * training.steps * (1 + checked)
    is_fused = not (parameters or training.engine == "torch" or solver.fused_obstacle(setup))
    signals = 0 if is_fused else 8 * min(rows, 2**16) * setup.model.width
    if solver.factorises:
        step, numbers = 5e-3 + rows * count * (2e-8 + 5e-11 * count), count**2 / 2 + signals
        if setup.is_structured or training.solver == "linear":
            steps = _FITS * (1 + checked + training.polish)
        if training.solver == "lm" and (count <= MOST_DESCENDED or not setup.is_structured):
            numbers = 4 * rows * count + 6 * count**2
    else:
        step = 2e-6 + 1e-10 * rows * count if is_fused else 4e-4 + 5e-10 * rows * count
        numbers = 36 * count + signals
    seconds = _SET_UP + steps * step * (_RUNGS if setup.model.tunes_width else 1)
    memory = 8 * (numbers + 4 * setup.rows * (setup.points.dim + 2))
    is_small = step < (0.1 if solver.factorises else 1e-3)
    return Cost(seconds, memory, _SET_UP / seconds if is_fused else 1, is_small)
