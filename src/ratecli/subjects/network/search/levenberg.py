"""Give Levenberg-Marquardt its starts, and keep the best result."""

import math
from collections.abc import Iterator

from numpy.random import Generator
from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import starts
from ratecli.nets.dense import Architecture
from ratecli.nets.levenberg import Levenberg
from ratecli.nets.probing import probe
from ratecli.subjects.network.search.base import Search
from ratecli.subjects.network.search.trials import CLEAR_MARGIN, SLIGHT_MARGIN, Trials, Winner
from ratecli.subjects.network.task import Task
from ratecli.subjects.network.tuned import CHECK_FACTOR

_MARGINS = (0.0, -1.0), (0.5, 0.5), (1.5, 1.5)  # the first suits ramps, which reach the right end
_BROAD = 0.3, 0.45  # times the usual slope; very smooth targets want these
_RESPACINGS = 2
_RAGGED = 2.0  # the factor by which the errors of overfitted networks differ by chance
_DECAY_STEP, _NOISELESS_STEP = 3.0, 1e4  # from the end of a grid to the next L2 coefficient
_MOST_DOUBLED = 300  # parameters, since a step costs their cube
# Other starts are trained in rounds, and dropped if clearly worse. Each round has its share of the
# steps, and the most that a start's error may be, as a multiple of the best, to take part.
_ELIMINATION_ROUNDS = (0.0, math.inf), (0.25, 8.0), (0.75, 1.3)


class LevenbergSearch(Search):
    def tune(self) -> Winner | None:
        e, trials = self.task.experiment, Trials(self.task.score)
        decays = e.decays_at(self.task.size)
        while decays:
            trials.add([(None, decay) for decay in decays], map(self.solve, decays))
            if "weight_decay" not in e.extend:
                break
            if e.is_noisy:
                decays = trials.beyond("weight_decay", SLIGHT_MARGIN, _DECAY_STEP)
                decays = decays or trials.heavier(_RAGGED, _DECAY_STEP)
            else:
                decays = trials.beyond("weight_decay", CLEAR_MARGIN, _NOISELESS_STEP)
        return trials.winner(e.extend)

    def even_fit(self) -> Tensor:
        """The best of the evenly spread starts, with only its output layer fitted."""
        task, rng = self.task, stream(self.task.seed, "start")
        start = self._start(task, 0.0, rng)
        others = (self._descend(task, 0.0, rival, 0) for rival in self._rivals(start, rng))
        return min([start, *others], key=task.score)

    def _can_double(self, architecture: Architecture) -> bool:
        return architecture.parameters < _MOST_DOUBLED

    def _harder(self, winner: Winner) -> list[Tensor]:
        """More steps do not free a stalled run, so this starts afresh."""
        task, decay = self.task, winner.weight_decay
        experiment, start = task.experiment, self._start(task, decay, stream(task.seed, "restart"))
        tries = [self._descend(task, decay, start, self.check_steps / experiment.steps)]
        if experiment.against == "width" and (experiment.depth > 2 or experiment.init == "torch"):
            # These start far from any optimum, so no fresh start catches up with the chain.
            tries.append(self._descend(task, decay, winner.theta, CHECK_FACTOR - 1))
        return tries

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        decay = winner.weight_decay
        fresh = self._start(task, decay, stream(task.seed, "start"))
        return [self._descend(task, decay, start, 0.25) for start in (winner.theta, fresh)]

    def solve(self, decay: float) -> Tensor:
        task, rng = self.task, stream(self.task.seed, "start")
        start = self._start(task, decay, rng)
        best = self._descend(task, decay, start, 1)
        if task.experiment.is_noisy:
            return best
        for rival in self._rivals(start, rng):
            best = self.challenge(decay, best, rival)
        architecture = task.architecture
        if (architecture.dim, architecture.depth, self._degree) == (1, 2, 1):
            for _ in range(_RESPACINGS):
                rival = starts.respaced(architecture, best, task.problem)
                best = self.challenge(decay, best, starts.inside(architecture, rival, task.ball))
        return best

    def challenge(self, decay: float, best: Tensor, rival: Tensor) -> Tensor:
        """Train the rival until it is eliminated, and return the best network seen."""
        task = self.task
        thetas, scores = [best, rival], [task.score(best), task.score(rival)]
        for share, factor in _ELIMINATION_ROUNDS:
            if scores[-1] > factor * scores[0]:
                break
            thetas.append(self._descend(task, decay, thetas[-1], share))
            scores.append(task.score(thetas[-1]))
        return thetas[scores.index(min(scores))]

    @property
    def _degree(self) -> int | None:
        return probe(self.task.architecture.activation).piecewise_degree

    def _start(self, task: Task, decay: float, rng: Generator) -> Tensor:
        """Without noise, evenly spread bends with the margins that fit best."""
        architecture = task.architecture
        if task.experiment.is_noisy or task.experiment.init == "torch":
            return self._first_start(task, rng)
        lattices = [starts.lattice(architecture, task.problem.x, rng, ends) for ends in _MARGINS]
        fitted = (starts.inside(architecture, lattice, task.ball) for lattice in lattices)
        return min((self._descend(task, decay, start, 0) for start in fitted), key=task.score)

    def _rivals(self, fresh: Tensor, rng: Generator) -> Iterator[Tensor]:
        architecture, problem, ball = self.task.architecture, self.task.problem, self.task.ball
        if self.task.experiment.init == "spread":
            if architecture.depth > 2 and architecture.dim == 1:
                yield starts.inside(architecture, starts.folded(architecture, problem, ball), ball)
            if not self._degree:  # a ramp has no scale
                margin = min(8, architecture.width / 4)
                for slope in _BROAD:
                    broad = starts.lattice(
                        architecture, problem.x, rng, (margin, 0.75 * margin), slope
                    )
                    yield starts.inside(architecture, broad, ball)
        if self.narrower is not None:
            yield starts.widened(architecture, fresh, self.narrower, ball)

    def _descend(self, task: Task, decay: float, start: Tensor, share: float) -> Tensor:
        """Train for a share of the steps, and as many again toward the sup norm if that is due."""
        solver = Levenberg(task.architecture, task.problem, task.ball, decay, task.units)
        steps = math.ceil(share * task.experiment.steps)
        theta = solver.train(start, steps)
        return solver.level(theta, steps) if task.problem.worst_case else theta
