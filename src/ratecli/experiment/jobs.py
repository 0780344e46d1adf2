"""Split an experiment into independent jobs."""

from dataclasses import dataclass

from ratecli.experiment.settings import Experiment

CHECK_FACTOR = 4  # the optimizer check's multiple of the steps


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
        experiment = self.experiment
        parameters = experiment.parameters_at(size)
        points = experiment.points_at(size)
        runs = len(experiment.weight_decay) * (len(experiment.lr) if self._uses_adam else 1)
        if self.check and size == self.sizes[-1]:
            runs += CHECK_FACTOR if self._uses_adam or experiment.against == "samples" else runs
        step = points * parameters * (1 if self._uses_adam else 100 + parameters / 4)
        return runs * experiment.steps * step

    @property
    def _uses_adam(self) -> bool:
        return self.experiment.solver == "adam"


def plan(label: str, experiment: Experiment) -> list[Job]:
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
