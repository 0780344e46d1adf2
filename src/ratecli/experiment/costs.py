"""What a job will take, known without loading torch.

Times are those of one core of the machine in docs/performance.md. They order the jobs, share them
out and foretell the wait, so a factor of two does no harm.
"""

from ratecli.activations import ACTIVATIONS, properties
from ratecli.experiment.construction import Construction
from ratecli.experiment.jobs import POLISH_SHARE, Job, check_steps
from ratecli.experiment.settings import Experiment

MOST_DESCENDED = 2500  # parameters; a larger network beyond depth 3 is trained at depth 3 only
_SET_UP = 0.03  # seconds to draw the data, and to measure the candidates
_LANES = 16  # to a multiple of which the kernel pads the width
_FRAMES = 10  # the iterations that a structured start's linear fits are worth
_SHALLOW = 0.5  # seconds, for the network of depth 2 that a deep one also starts from
_PER_POINT = 2e-4  # seconds, to evaluate a long series at each fitting point and its test points
_RIVALS = 2  # without noise, the other starts multiply the iterations by about this


def seconds(job: Job) -> float:
    e, size = job.experiment, job.size
    if isinstance(e, Construction):
        return _to_construct(e, size)
    checking = check_steps(e) if job.check else 0
    if e.is_structured:
        steps = POLISH_SHARE * e.steps * (len(e.weight_decay) + job.check)
        core = _per_iteration(e.model_copy(update={"depth": 3}), size)
        iterations = _FRAMES + steps * (2 if e.metric == "linf" else 1)
        return _SHALLOW + iterations * core + _PER_POINT * _rows(e, size)
    if e.solver == "lm":
        iterations = e.steps * len(e.weight_decay) * (1 if e.is_noisy else _RIVALS) + checking
        return iterations * _per_iteration(e, size) * (2 if e.metric == "linf" else 1)
    candidates = len(e.lr) * len(e.weight_decay)
    return _SET_UP + e.steps * _per_step(e, size, candidates) + checking * _per_step(e, size, 1)


def interpreted_seconds(job: Job) -> float:
    """The part of the time in which a thread would keep others waiting for the interpreter."""
    return _SET_UP if _is_fused(job.experiment) else seconds(job)


def is_small(experiment: Experiment) -> bool:
    """Whether the CPU's cores would finish a step while a GPU was still being told of it."""
    e, size = experiment, experiment.sizes[-1]
    if e.solver == "lm":
        return _per_iteration(e, size) < 0.1
    return _per_step(e, size, len(e.lr) * len(e.weight_decay)) < 0.004


def memory(experiment: Experiment) -> float:
    """Roughly the bytes that the largest training holds at once."""
    e, needs = experiment, []
    for size in e.sizes:
        count, points = e.parameters_at(size), _rows(e, size)
        numbers = 4 * points * (e.dimension + 2)
        if e.is_structured and count > MOST_DESCENDED:
            core = e.model_copy(update={"depth": 3})
            numbers += 4 * points * size
            count = max(core.parameters_at(size), MOST_DESCENDED)
            points = points * count // e.parameters_at(size)
        if e.solver == "lm":
            numbers += 4 * points * count + 6 * count**2
        else:
            per_candidate = 6 * count
            if not e.lowers_squared_error:  # not tiled
                per_candidate += 4 * points * size * e.depth
            numbers += per_candidate * len(e.lr) * len(e.weight_decay)
        needs.append(8 * numbers)
    return max(needs)


def fused_obstacle(experiment: Experiment) -> str | None:
    """Why the fused engine cannot train this, as the end of a sentence."""
    if experiment.solver != "adam":
        return "runs only --solver adam"
    if not experiment.device.startswith(("auto", "cpu")):
        return "runs only on the CPU"
    if experiment.activation not in ACTIVATIONS:
        return "has only the built-in activations"
    if not experiment.lowers_squared_error:
        return f"cannot lower the {experiment.metric} error"
    return None


def _is_fused(e: Experiment) -> bool:
    return not (e.engine == "torch" or isinstance(e, Construction) or fused_obstacle(e))


def _rows(e: Experiment, size: int) -> int:
    gradients = e.against == "width" and e.metric == "h1"
    return e.points_at(size) * (e.dimension + 1 if gradients else 1)


def _per_step(e: Experiment, size: int, candidates: int) -> float:
    """Of Adam. At each point, a parameter costs some products and a neuron its activation."""
    curved = not properties(e.activation).piecewise_degree
    parameters, neurons = e.parameters_at(size), e.width_at(size) * (e.depth - 1)
    if _is_fused(e):
        overhead = 2e-6 * candidates
        nanoseconds = 0.08 * parameters + (0.7 if curved else 0.1) * neurons
        nanoseconds *= 1 + -e.width_at(size) % _LANES / e.width_at(size)
    else:
        overhead, nanoseconds = 1.5e-4 * e.depth, 0.15 * parameters + (5 if curved else 2) * neurons
    doubled = 2 if e.dtype == "float64" else 1
    return overhead + 1e-9 * nanoseconds * doubled * _rows(e, size) * candidates


def _per_iteration(e: Experiment, size: int) -> float:
    """Of Levenberg-Marquardt, which forms and factorises normal equations."""
    rows, count = _rows(e, size), e.parameters_at(size)
    return 2e-3 * e.depth + 1e-9 * (20 * rows * count + 0.1 * rows * count**2 + 0.05 * count**3)


def _to_construct(c: Construction, cells: int) -> float:
    """Every parameter meets every point, and on a line the points grow with the cells."""
    if c.folded:
        return 0.01 + 4e-8 * c.depth * cells**c.depth
    d = min(c.dimension, 8)  # far past any that fits in memory
    width = (2**d if c.depth == 7 else 1) * (5 + 4 * c.degree) * (2.0 * cells) ** d
    return 0.1 + width**2 * (4e-7 * cells if d == 1 else 1.2e-6)
