"""What simpler fits make of a deep network's task. One that does better shows a local optimum."""

import torch

from ratecli.arrays import stream
from ratecli.nets import structured
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.losses import Problem
from ratecli.subjects.network.search.levenberg import LevenbergSearch
from ratecli.subjects.network.settings import LM_STEPS
from ratecli.subjects.network.task import Task

_WIDEST = 1024
_BRIEF = 8  # steps
_PEAKED = 6.0  # a kurtosis; that of Gaussian noise is 3


def shallow_error(task: Task) -> float:
    """The lesser error of two networks of depth 2: one of the same width, one of the same size.

    That size is the parameter count at depth 3, since further layers multiply it by a constant,
    which moves no exponent. Unless the target has isolated features, its neurons stay evenly spread
    and only the output layer is fitted; for ReLU on a line that is a linear spline.
    """
    solver = {"solver": "lm", "init": "spread", "steps": LM_STEPS, "weight_decay": (0.0,)}
    experiment = task.experiment.model_copy(update=solver | {"depth": 2, "device": "cpu"})
    core = task.at_depth(3)
    width = min(core.architecture.parameters // (experiment.dimension + 2), _WIDEST)
    wide = Task.of(experiment.model_copy(update={"steps": _BRIEF}), task.seed, width)
    search = LevenbergSearch(wide)
    errors = [
        wide.test_error(search.solve(0.0) if has_isolated_features(core) else search.even_fit())
    ]
    if not task.experiment.is_structured:  # which starts from this one, and so is never worse
        narrow = Task.of(experiment, task.seed, task.size)
        errors.append(narrow.test_error(LevenbergSearch(narrow).solve(0.0)))
    return min(errors)


def has_isolated_features(task: Task) -> bool:
    """Whether an even fit leaves its error in a few places, to which descent could move neurons.

    The fit is the same whatever the width and the activation, so all of them are treated alike.
    """
    rule, dim = task.probe("fitting"), task.architecture.dim
    x, y, weights = (torch.tensor(a, device="cpu") for a in (rule.x, rule.values, rule.weights))
    problem = Problem(x, y, weights)
    even = Architecture(dim, 16, 3, "tanh")
    networks = structured.paired(
        even, problem, Ball(), structured.LAYOUTS[0], 1.0, stream(task.seed, "frame")
    )
    outputs = (even.output(theta, problem.x) for theta in networks)
    squares = (min(outputs, key=problem.loss) - problem.y).square()
    return bool(problem.weights @ squares**2 > _PEAKED * (problem.weights @ squares) ** 2)
