"""What networks of depth 2 make of a deep network's task: evidence of a local optimum."""

from ratecli.experiment.settings import LM_STEPS
from ratecli.measure.levenberg_search import LevenbergSearch
from ratecli.measure.task import Task

_WIDEST = 1024


def shallow_error(task: Task) -> float:
    """The lesser error of a trained one of the same width, and an even one of the same size.

    The even one has only its output layer fitted; for ReLU on a line it is a linear spline. Its
    size is the parameter count at depth 3, since further layers multiply that by a constant, which
    moves no exponent.
    """
    solver = {"solver": "lm", "init": "spread", "steps": LM_STEPS, "weight_decay": (0.0,)}
    experiment = task.experiment.model_copy(update=solver | {"depth": 2, "device": "cpu"})
    parameters = task.at_depth(3).architecture.parameters
    wide = Task.of(experiment, task.seed, min(parameters // (experiment.dimension + 2), _WIDEST))
    errors = [wide.test_error(LevenbergSearch(wide).even_fit())]
    if not task.experiment.is_structured:  # which starts from this one, and so is never worse
        narrow = Task.of(experiment, task.seed, task.size)
        errors.append(narrow.test_error(LevenbergSearch(narrow).solve(0.0)))
    return min(errors)
