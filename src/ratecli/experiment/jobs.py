"""Split an experiment into independent jobs."""

from dataclasses import dataclass

from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import LM_STEPS, Experiment

CHECK_FACTOR = 4  # the optimizer check's multiple of the steps
_FEWEST_ADAM_STEPS = 200


@dataclass(frozen=True)
class Job:
    """One seed of one curve. Its numbers depend on these fields and on nothing else.

    Against width, `sizes` is the whole ascending chain, since each width starts from the last.
    `check` asks for the optimizer check at the last size.
    """

    label: str
    experiment: Experiment
    seed: int
    sizes: tuple[int, ...]
    check: bool

    def cost(self, size: int) -> float:
        """The work at one size, in units that serve to order jobs and to estimate time left."""
        e = self.experiment
        if isinstance(e, Construction):
            return float(size) ** (3 * e.dimension)
        parameters = e.parameters_at(size)
        steps = e.steps * len(e.weight_decay) * (len(e.lr) if e.solver == "adam" else 1)
        if self.check and size == self.sizes[-1]:
            steps += check_steps(e)
        per_step = e.points_at(size) * parameters
        return steps * per_step * (1 if e.solver == "adam" else 100 + parameters / 4)


def check_steps(experiment: Experiment) -> int:
    """The steps of the optimizer check's run, which are enough to show up a very short one."""
    if experiment.solver == "adam":
        return max(_FEWEST_ADAM_STEPS, CHECK_FACTOR * experiment.steps)
    return max(
        LM_STEPS, experiment.steps * (CHECK_FACTOR if experiment.against == "samples" else 1)
    )


def plan(label: str, experiment: Experiment) -> list[Job]:
    if isinstance(experiment, Construction):
        sizes = experiment.cells
        return [
            Job(label, experiment, seed, (k,), False) for k in sizes for seed in experiment.seeds
        ]
    if experiment.against == "width":
        # Fresh starts cost as much as the widest fit, so every other seed gets them.
        stride = 2 if experiment.solver == "lm" else 1
        return [
            Job(label, experiment, seed, experiment.widths, experiment.check and not seed % stride)
            for seed in experiment.seeds
        ]
    return [
        Job(label, experiment, seed, (n,), experiment.check and n == experiment.samples[-1])
        for n in experiment.samples
        for seed in experiment.seeds
    ]
