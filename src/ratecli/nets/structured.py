"""The structured start: a deep network that is built by linear least squares, with no descent.

Which construction serves depends on the activation and the dimension:

- `pairs.py`, in the frames of `frames.py`: any activation without a kink, in any dimension
- `splines.py`: ramps on a line, at depths 3 to 5
- `creases.py`: ramps in a plane
"""

import math
from collections.abc import Iterator

from torch import Tensor

from ratecli.nets import creases, frames, splines, starts
from ratecli.nets.formulas import is_ramp
from ratecli.nets.task import Task


def has_start(task: Task) -> bool:
    return task.points.dim <= 2 if is_ramp(task.model.activation) else not task.has_kink


def is_spline(task: Task) -> bool:
    return task.points.dim == 1 and is_ramp(task.model.activation)


def is_creased(task: Task) -> bool:
    return task.points.dim == 2 and is_ramp(task.model.activation)


def built(core: Task) -> Tensor:
    """Build the start at the task's depth, which is above 3 only for a spline; NaN if none."""
    if not core.has_kink:
        return frames.best_network(core)
    inside = (starts.inside(core.architecture, theta, core.ball) for theta in of_ramps(core))
    return min(inside, key=core.score, default=core.loss.y.new_full([core.parameters], math.nan))


def of_ramps(core: Task) -> Iterator[Tensor]:
    if is_spline(core):
        yield from splines.networks(core.architecture, core.loss)
    elif is_creased(core):
        yield from creases.networks(core.architecture, core.loss)
