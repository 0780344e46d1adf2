"""Split an experiment into jobs."""

from dataclasses import dataclass

from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import LM_STEPS, Experiment

CHECK_FACTOR = 4  # the optimizer check's multiple of the steps
POLISH_SHARE = 0.25  # of the steps, for the structured start, which has little left to gain
_FEWEST_ADAM_STEPS = 200

# Raise a solver's version when a release changes what its jobs compute by more than rounding.
METHODS = {"construction": 1, "adam": 1, "lm": 1, "deep lm": 2}


@dataclass(frozen=True, eq=False)
class Job:
    """One size and seed of one curve. Its numbers depend on these fields and on nothing else.

    `check` asks for the optimizer check too, which changes no other number.
    """

    label: str
    experiment: Experiment
    seed: int
    size: int
    check: bool = False
    before: tuple[int, ...] = ()  # the widths that come earlier in its chain


Chain = tuple[Job, ...]  # to be done in order, as each starts from the network of the last


def check_steps(experiment: Experiment) -> int:
    """The steps of the optimizer check's run, which are enough to show up a very short one."""
    if experiment.solver == "adam":
        return max(_FEWEST_ADAM_STEPS, CHECK_FACTOR * experiment.steps)
    return max(
        LM_STEPS, experiment.steps * (CHECK_FACTOR if experiment.against == "samples" else 1)
    )


def method(experiment: Experiment) -> int:
    if isinstance(experiment, Construction):
        return METHODS["construction"]
    return METHODS["deep lm" if experiment.is_structured else experiment.solver]


def is_chained(experiment: Experiment) -> bool:
    return experiment.against == "width" and experiment.solver == "lm"


def plan(label: str, experiment: Experiment) -> list[Chain]:
    e, sizes, chained = experiment, experiment.sizes, is_chained(experiment)
    checked = e.check and not isinstance(e, Construction)
    stride = 2 if chained else 1  # fresh starts cost as much as the widest fit

    def job(seed: int, k: int) -> Job:
        check = checked and k == len(sizes) - 1 and not seed % stride
        return Job(label, e, seed, sizes[k], check, sizes[:k] if chained else ())

    if chained:
        return [tuple(job(seed, k) for k in range(len(sizes))) for seed in e.seeds]
    return [(job(seed, k),) for seed in e.seeds for k in range(len(sizes))]
