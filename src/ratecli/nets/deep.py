"""Approximate with a deep network, as the best of a list of candidates.

The structured start, an even fit of depth 2 and the network of the width before are always on the
list. Descent from an even start makes poor use of W^2 weights, and poorer as W grows. So it joins
only where the trial of `pilot.py` finds that it can win, and then at every width.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import frames, pilot, starts, structured
from ratecli.nets.dense import Network
from ratecli.nets.formulas import is_ramp
from ratecli.nets.levenberg import Levenberg
from ratecli.nets.pilot import CLEARLY_BETTER, PROMISING
from ratecli.nets.search import Found, LevenbergSearch
from ratecli.nets.setup import MOST_DESCENDED
from ratecli.nets.solvers.squares import CHECKING_STEPS, LM_STEPS, DeepSolver
from ratecli.nets.task import Task
from ratecli.nets.tuning import Winner

_BRIEF = 8  # steps


@dataclass(frozen=True)
class _Core:
    """A core is the layers that do the fitting. Any further ones pass the output on."""

    task: Task
    found: Found

    @cached_property
    def score(self) -> float:
        return self.task.score(self.found.theta)

    def deepened(self, task: Task) -> Found:
        network = self.task.network(self.found.theta)
        theta = starts.deepened(task.architecture, network, self.task.loss.x, task.ball)
        return self.found._replace(theta=theta)


@dataclass(frozen=True)
class DeepSearch(LevenbergSearch):
    """A deep approximation has no penalty, so `decay` is always 0."""

    def solve(self, decay: float) -> Found:
        task, found = self.task, [self._core.deepened(self.task)]
        if self._can("descent in all layers"):
            found.append(self.challenge(decay, super().solve(decay), found[0]))
        if self.narrower is not None:
            wider = starts.widened(task.architecture, found[0].theta, self.narrower, task.ball)
            found.append(Found(wider, "narrower", descended=False))
        if "folds" in self._plan.candidates:
            found.append(Found(pilot.folded(task), "folded", descended=False))
        if self._can("folds") and self._score(found[-1]) < PROMISING * min(map(self._score, found)):
            found.append(Found(self._descend(task, decay, found[-1].theta, 1), "folded"))
        return min(found, key=self._score)

    @cached_property
    def _core(self) -> _Core:
        """Return the best of the candidates that fit with fewer layers, and pass the output on."""
        task, candidates = self.task, self._plan.candidates
        two, three = LevenbergSearch(task.at_depth(2)), task.at_depth(3)
        descends = "descent at depth 2" in candidates
        theta = two.solve(0.0).theta if descends else two.even_fit()
        shallow = _Core(two.task, Found(theta, "shallow", descends)).deepened(three)
        cores = [self._structured(task), _Core(three, shallow)]
        if "descent at depth 3" in candidates and _can_descend(three):
            search = LevenbergSearch(three, narrower=self.narrower if three is task else None)
            cores.insert(0, _Core(three, search.challenge(0.0, search.solve(0.0), shallow)))
        return min(cores, key=lambda core: core.score)

    def _structured(self, task: Task) -> _Core:
        cores = (task.at_depth(depth) for depth in range(3, self._plan.deepest + 1))
        built = [_Core(core, Found(structured.built(core), "structured", False)) for core in cores]
        best = min(built, key=lambda core: core.score)
        if not (task.training.polish and _can_descend(best.task)):
            return best
        theta = pilot.polished(best.task, start := best.found.theta, task.training.steps)
        return _Core(best.task, Found(theta, "structured", descended=theta is not start))

    @cached_property
    def _plan(self) -> pilot.Plan:
        return pilot.plan_for(self.task)

    def _can(self, candidate: pilot.Candidate) -> bool:
        return candidate in self._plan.candidates and _can_descend(self.task)

    @property
    def _moves_all_layers(self) -> bool:
        return self._can("descent at depth 3") or self._can("descent in all layers")

    # For the checks

    def useful_depth(self, winner: Winner) -> int:
        task, core = self.task, self._core
        if core.task is task or task.score(winner.theta) <= CLEARLY_BETTER * core.score:
            return task.model.depth
        return core.task.model.depth

    def shortfall(self) -> str | None:
        if not structured.has_start(self.task):
            return "no start"
        if "descent at depth 3" in self._plan.candidates and not _can_descend(
            self.task.at_depth(3)
        ):
            return "no descent"
        is_due = self.task.training.polish and not self.task.points.is_alone
        return "no descent" if is_due and not _can_descend(self._core.task) else None

    def retrained(self, winner: Winner) -> Network | None:
        return super().retrained(winner) if _can_descend(self._core.task) else None

    def _harder(self, winner: Winner) -> list[Tensor]:
        if self._moves_all_layers:
            return super()._harder(winner)
        core, found = self._core.task, self._core.found
        longer = found._replace(theta=pilot.polished(core, found.theta, CHECKING_STEPS))
        return (
            [] if longer.theta is found.theta else [_Core(core, longer).deepened(self.task).theta]
        )

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        found = [self._structured(task).deepened(task).theta]
        return found + (super()._again(task, winner) if self._moves_all_layers else [])


def _can_descend(task: Task) -> bool:
    return task.parameters <= MOST_DESCENDED


# What other fits make of a deep network's task. One that does better shows a local optimum.


def shallow_rivals(task: Task) -> Iterator[Network]:
    """Return two networks of depth 2: one of the same size, one of the same width.

    That size is the parameter count at depth 3, since further layers multiply it by a constant,
    which moves no exponent. Unless the target has isolated features, its neurons stay evenly spread
    and only the output layer is fitted; for ReLU on a line that is a linear spline.
    """
    narrow = _by_default(task).changed(depth=2)
    wide = narrow.changed(width=DeepSolver().rival_width(task), steps=_BRIEF)
    is_isolated = not task.is_structured or "descent at depth 3" in pilot.plan_for(task).candidates
    if is_isolated and _can_descend(wide) and pilot.has_isolated_features(task):
        yield wide.network(LevenbergSearch(wide).solve(0.0).theta)
    else:
        margins = (0.0, -1.0) if is_ramp(task.model.activation) else (1.5, 1.5)
        even = starts.lattice(wide.architecture, wide.loss.x, stream(task.seed, "start"), margins)
        solver = Levenberg(wide.architecture, wide.loss, wide.ball)
        yield wide.network(solver.train(starts.inside(wide.architecture, even, wide.ball), 0))
    if not task.is_structured:  # which starts from this one, and so is never worse
        yield narrow.network(LevenbergSearch(narrow).solve(0.0).theta)


def reference(task: Task) -> Network | None:
    """Build a structured start whose rate this network could have, unless it came from that.

    A ramp has a ceiling of its own. Any other activation is set beside the one whose start is
    surest, since by the paper's theorems all smooth ones have the same rate.
    """
    is_own = is_ramp(task.model.activation) or task.model.activation == frames.REFERENCE
    if is_own and (task.is_structured or not structured.has_start(task)):
        return None
    core = _by_default(task).changed(depth=3)
    if is_own:
        return core.network(structured.built(core))
    core = core.changed(activation=frames.REFERENCE, probed=None)
    _, theta = frames.scored_network(core, frames.suited(frames.REFERENCE, core.points.dim))
    return core.network(theta)


def _by_default(task: Task) -> Task:
    """Return the task for the default solver, on its own device unless that has no QR."""
    device = "cpu" if task.training.device.startswith("mps") else task.training.device
    usual = task.changed(solver="lm", init="spread", steps=LM_STEPS, batch_size=None)
    return usual.changed(weight_decay=(0.0,), device=device)
