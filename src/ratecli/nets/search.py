"""How each solver looks for the best network of a task, and tries harder for the checks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import NamedTuple

from numpy.random import Generator
from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import company, mirrored, optimizers, starts
from ratecli.nets.adam import Adam, Candidate, Engine, Order, train_batch
from ratecli.nets.dense import Network
from ratecli.nets.formulas import probe
from ratecli.nets.levenberg import Levenberg
from ratecli.nets.losses import Loss
from ratecli.nets.setup import CHECK_FACTOR, Setup
from ratecli.nets.solvers import solver_of
from ratecli.nets.task import Task
from ratecli.nets.tuning import BLOWN_UP, CLEAR_MARGIN, SLIGHT_MARGIN, Trials, Tuner, Winner

TOUCHING = 0.9  # of the bound, from which a network is trained again without it
_WARM_UP = 15  # steps. Adam's first ones move every weight by the whole rate, spoiling a good start
_MARGINS = (0.0, -1.0), (0.5, 0.5), (1.5, 1.5)  # the first suits ramps, which reach the right end
_BROAD = 0.3, 0.45  # times the usual slope; very smooth targets want these
_RESPACINGS = 2
_RAGGED = 2.0  # the factor by which the errors of overfitted networks differ by chance
_DECAY_STEP, _NOISELESS_STEP = 3.0, 1e4  # from the end of a grid to the next L2 coefficient
# Other starts are trained in rounds, and dropped if clearly worse. Each round has its share of the
# steps, and the most that a start's error may be, as a multiple of the best, to take part.
_ELIMINATION_ROUNDS = (0.0, math.inf), (0.25, 8.0), (0.75, 1.3)


@dataclass(frozen=True)
class Search(ABC):
    """`narrower` holds the layers of the previous width's winner, if there is one."""

    task: Task
    threads: int = 1
    narrower: list[Tensor] | None = None

    @abstractmethod
    def tune(self) -> Winner | None:
        """Return the best network over the tuning grid; None if every candidate diverged."""

    def best(self) -> "Trained | None":
        """Train at the task's width, or at the best one if that is tuned."""
        if not self.task.model.tunes_width:
            return self.at_its_width()
        found, _, is_capped = solver_of(self.task).ladder(self.task).climb(self.scored_at)
        return found and found._replace(is_capped=is_capped)

    def scored_at(self, width: int) -> "tuple[float, Trained | None]":
        found = replace(self, task=self.task.changed(width=width)).at_its_width()
        return self.task.points.score(found.network) if found else math.inf, found

    def at_its_width(self) -> "Trained | None":
        winner = self.tune()
        return Trained(self.task.network(winner.theta), winner, self) if winner else None

    def retrained(self, winner: Winner) -> Network | None:
        """Return the best after more optimization, which competes with the winner.

        Longer training often does worse, since the winner's penalty was tuned for fewer steps.
        That shows a stale penalty, not an exponent held back by the optimizer.
        None if the check would cost too much.
        """
        return self.task.network(min([winner.theta, *self._harder(winner)], key=self.task.score))

    def feels_bound(self, winner: Winner) -> bool:
        ball = self.task.ball
        return ball.size(ball.enclose(winner.theta)) >= TOUCHING * ball.bound

    def unbounded(self, winner: Winner) -> Network:
        task = self.task.changed(norm="none")
        return task.network(min([winner.theta, *self._again(task, winner)], key=task.score))

    def useful_depth(self, winner: Winner) -> int:
        """Return a depth below the task's, if the winner is no better than such a network."""
        return self.task.model.depth

    def shortfall(self) -> str | None:
        """Name a way of finding networks that might have won, and that this task lacked."""
        return None

    @property
    def check_steps(self) -> int:
        return solver_of(self.task).check_steps(self.task)

    def _harder(self, winner: Winner) -> list[Tensor]:
        return self._again(self.task.changed(steps=self.check_steps), winner)

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        """Return networks like the winner, for a task with another ball."""
        return [found.theta] if (found := replace(self, task=task).tune()) else []

    @property
    def _first_name(self) -> str:
        return "spread" if (init := self.task.training.init) == "descent" else init

    def _first_start(self, task: Task, rng: Generator) -> Tensor:
        architecture, loss = task.architecture, task.loss
        if task.training.init == "mirrored":
            return mirrored.start(task)
        if task.training.init == "torch":
            return task.ball.project(starts.torch_default(architecture, loss.x, rng))
        return starts.inside(architecture, starts.spread(architecture, loss, rng), task.ball)


class Trained(NamedTuple):
    network: Network
    winner: Winner  # with the settings that tuning chose
    search: Search  # which can try harder
    is_capped: bool = False  # whether the width was tuned, and the widest allowed won


def train(setup: Setup, threads: int = 1, narrower: Network | None = None) -> Trained | None:
    """Return the best network that the setup's solver finds; None if every candidate diverged.

    Its device and engine must be real ones, as from `task.device_and_engine`.
    """
    layers = narrower.architecture.layers(narrower.theta) if narrower else None
    return resolve_name(solver_of(setup).search)(Task.of(setup), threads, layers).best()


# Adam, and torch's other optimizers


class AdamSearch(Search):
    """Adam's networks are in standard units, until they are scored or returned."""

    def tune(self) -> Winner | None:
        task, winner = self.task, self._tuner().tune()
        return winner and replace(
            winner, theta=task.in_target_units(winner.theta), start=self._first_name
        )

    def _tuner(self) -> Tuner:
        task = self.task
        return Tuner(task, self._train, lambda t: task.score(task.in_target_units(t)))

    def _harder(self, winner: Winner) -> list[Tensor]:
        task = self.task
        start = replace(winner, theta=task.architecture.to_standard(winner.theta, task.units))
        further = self._tuner().further(
            start, self.check_steps, lambda name: AdamSearch(task.changed(solver=name))._train
        )
        return list(map(task.in_target_units, further))

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        candidate = Candidate(winner.lr or 0.0, winner.weight_decay)
        (theta,) = replace(self, task=task)._train([candidate], task.training.steps)
        return [task.in_target_units(theta)]

    def _train(
        self, candidates: list[Candidate], steps: int, start: Tensor | None = None
    ) -> list[Tensor]:
        """Train them from the task's first start, unless another is given."""
        task, centred = self.task, self.task.training.init != "torch"
        warm_up = min(_WARM_UP, math.ceil(steps / 5)) if centred else 1
        adam = Adam(task.architecture, task.ball, steps, centred, task.units, warm_up)
        start = self._start if start is None else start
        thetas = self._engine()(adam, start, self._batches, candidates)
        return list(thetas.where(self._losses(thetas)[:, None] <= self._most_loss, math.nan))

    @cached_property
    def _batches(self) -> Loss:
        return self.task.standard_loss.in_batches(self.task.training.batch_size)

    @cached_property
    def _start(self) -> Tensor:
        task, rng = self.task, stream(self.task.seed, "start")
        architecture, loss = task.architecture, task.standard_loss
        if task.training.init == "torch":
            return self._first_start(task, rng)
        if task.training.init == "mirrored":
            return architecture.to_standard(self._first_start(task, rng), task.units)
        start = starts.spread(architecture, loss, rng)
        free = task.in_target_units(start)
        inside = starts.inside(architecture, free, task.ball)
        return start if inside.equal(free) else task.architecture.to_standard(inside, task.units)

    @cached_property
    def _most_loss(self) -> float:
        """A bound keeps a wild run finite, but it has diverged all the same."""
        first = self._losses(self._start[None]).item()
        return BLOWN_UP * max(first, self.task.standard_loss.of_zero, 1e-12)

    def _losses(self, thetas: Tensor) -> Tensor:
        task, units = self.task, self.task.units
        networks = Network(task.architecture, task.in_target_units(thetas))
        return self._batches.batch(0).objective(
            lambda x: (networks(x).movedim(0, -1) - units.shift) / units.scale, 1
        )

    def _engine(self) -> Engine:
        if (solver := self.task.training.solver) != "adam":
            return partial(optimizers.train, solver)
        if self.task.training.engine == "torch":
            return train_batch
        if self.task.training.shares_launches:
            from ratecli.nets.cuda.engine import train_all

            return lambda *order: company.trained(train_all, Order(*order))
        from ratecli.nets.simd import engine

        return partial(engine.train, threads=self.threads)


# Levenberg-Marquardt


class Found(NamedTuple):
    theta: Tensor
    start: str  # the kind from which it came
    descended: bool = True  # whether descent moved its hidden layers from there


class LevenbergSearch(Search):
    def tune(self) -> Winner | None:
        extend, trials = self.task.training.extend, Trials(self.task.score)
        decays, found = list(self.task.training.weight_decay), dict[float, Found]()
        while decays:
            found |= {decay: self.solve(decay) for decay in decays}
            trials.add([(None, decay) for decay in decays], (found[d].theta for d in decays))
            if "weight_decay" not in extend:
                break
            if self.task.points.is_noisy:
                decays = trials.beyond("weight_decay", SLIGHT_MARGIN, _DECAY_STEP)
                decays = decays or trials.heavier(_RAGGED, _DECAY_STEP)
            else:
                decays = trials.beyond("weight_decay", CLEAR_MARGIN, _NOISELESS_STEP)
        if (winner := trials.winner(extend)) is None:
            return None
        _, start, descended = found[winner.weight_decay]
        return replace(winner, start=start, descended=descended)

    def even_fit(self) -> Tensor:
        """Return the best of the evenly spread starts, with only its output layer fitted."""
        task, rng = self.task, stream(self.task.seed, "start")
        start = self._start(task, 0.0, rng)
        others = (self._descend(task, 0.0, rival.theta, 0) for rival in self._rivals(start, rng))
        return min([start, *others], key=task.score)

    def _harder(self, winner: Winner) -> list[Tensor]:
        """More steps do not free a stalled run, so this starts afresh."""
        task, decay = self.task, winner.weight_decay
        training, start = task.training, self._start(task, decay, stream(task.seed, "restart"))
        tries = [self._descend(task, decay, start, self.check_steps / training.steps)]
        if task.points.is_exact and (task.model.depth > 2 or training.init == "torch"):
            # These start far from any optimum, so no fresh start catches up with the chain.
            tries.append(self._descend(task, decay, winner.theta, CHECK_FACTOR - 1))
        return tries

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        decay = winner.weight_decay
        fresh = self._start(task, decay, stream(task.seed, "start"))
        return [self._descend(task, decay, start, 0.25) for start in (winner.theta, fresh)]

    def solve(self, decay: float) -> Found:
        task, rng = self.task, stream(self.task.seed, "start")
        start = self._start(task, decay, rng)
        name = "even" if self._starts_evenly(task) else self._first_name
        best = Found(self._descend(task, decay, start, 1), name)
        if task.points.is_noisy:
            return best
        for rival in self._rivals(start, rng):
            best = self.challenge(decay, best, rival)
        architecture = task.architecture
        if (architecture.dim, architecture.depth, self._degree) == (1, 2, 1):
            for _ in range(_RESPACINGS):
                moved = starts.respaced(architecture, best.theta, task.loss)
                rival = Found(starts.inside(architecture, moved, task.ball), "respaced")
                best = self.challenge(decay, best, rival)
        return best

    def challenge(self, decay: float, best: Found, rival: Found) -> Found:
        """Train the rival until it is eliminated, and return the best network seen."""
        task = self.task
        found, scores = [best, rival], [self._score(best), self._score(rival)]
        for share, factor in _ELIMINATION_ROUNDS:
            if scores[-1] > factor * scores[0]:
                break
            theta = self._descend(task, decay, found[-1].theta, share)
            found.append(Found(theta, rival.start, rival.descended or share > 0))
            scores.append(task.score(theta))
        return found[scores.index(min(scores))]

    def _score(self, found: Found) -> float:
        return self.task.score(found.theta)

    @staticmethod
    def _starts_evenly(task: Task) -> bool:
        return not (task.points.is_noisy or task.training.init == "torch")

    @property
    def _degree(self) -> int | None:
        return probe(self.task.architecture.activation).piecewise_degree

    def _start(self, task: Task, decay: float, rng: Generator) -> Tensor:
        """Start, if there is no noise, from evenly spread bends with the margins that fit best."""
        architecture = task.architecture
        if not self._starts_evenly(task):
            return self._first_start(task, rng)
        lattices = [starts.lattice(architecture, task.loss.x, rng, ends) for ends in _MARGINS]
        fitted = (starts.inside(architecture, lattice, task.ball) for lattice in lattices)
        return min((self._descend(task, decay, start, 0) for start in fitted), key=task.score)

    def _rivals(self, fresh: Tensor, rng: Generator) -> Iterator[Found]:
        architecture, loss, ball = self.task.architecture, self.task.loss, self.task.ball
        init = self.task.training.init
        if init == "spread" and architecture.depth > 2 and architecture.dim == 1:
            folded = starts.folded(architecture, loss, ball)
            yield Found(starts.inside(architecture, folded, ball), "folded", descended=False)
        if init != "torch" and not self._degree:  # a ramp has no scale
            margin = min(8, architecture.width / 4)
            for slope in _BROAD:
                broad = starts.lattice(architecture, loss.x, rng, (margin, 0.75 * margin), slope)
                yield Found(starts.inside(architecture, broad, ball), "broad", descended=False)
        if self.narrower is not None:
            yield Found(starts.widened(architecture, fresh, self.narrower, ball), "narrower")

    def _descend(self, task: Task, decay: float, start: Tensor, share: float) -> Tensor:
        """Train for a share of the steps, and as many again if the loss is no sum of squares."""
        solver = Levenberg(task.architecture, task.loss, task.ball, decay, task.units)
        steps = math.ceil(share * task.training.steps)
        theta = solver.train(start, steps)
        return theta if task.loss.of_squares else solver.refine(theta, steps)


class MirroredSearch(LevenbergSearch):
    """Descend in all the weights from the mirrored start, which has no rival."""

    def solve(self, decay: float) -> Found:
        task, start = self.task, mirrored.start(self.task)
        return Found(mirrored.descend(task, start, task.training.steps, decay), "mirrored")

    def _harder(self, winner: Winner) -> list[Tensor]:
        more = self.check_steps - self.task.training.steps
        return [mirrored.descend(self.task, winner.theta, more, winner.weight_decay)]

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        return [replace(self, task=task).solve(winner.weight_decay).theta]
