"""Approximate with a deep network: from the structured start, from depth 2, and by descent.

Descent from an even start makes poor use of W^2 weights, and poorer as W grows. It runs only where
the trial of `pilot.py` finds that it can win at every width.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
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

_WITHIN_REACH = 8.0  # times the best error, from which descent at depth 2 may catch up
_BRIEF = 8  # steps


@dataclass(frozen=True)
class _Core:
    """The layers that do the fitting. Any further ones pass the output on."""

    task: Task
    found: Found
    had_descent: bool = False  # whether descent from even starts had its turn

    @cached_property
    def score(self) -> float:
        return self.task.score(self.found.theta)

    def deepened(self, task: Task) -> Found:
        network = self.task.network(self.found.theta)
        theta = starts.deepened(task.architecture, network, self.task.loss.x, task.ball)
        return self.found._replace(theta=theta)


@dataclass(frozen=True)
class DeepSearch(LevenbergSearch):
    """It has no penalty, so `decay` is always 0."""

    def solve(self, decay: float) -> Found:
        task, found = self.task, [self._passed_on]
        if self._descends_in_full and task.model.depth > 3:
            found.append(self.challenge(decay, super().solve(decay), found[0]))
        if self.narrower is not None:
            wider = starts.widened(task.architecture, found[0].theta, self.narrower, task.ball)
            found.append(Found(wider, "narrower", descended=False))
        if self._plan.folds:
            found.append(Found(pilot.folded(task), "folded", descended=False))
            is_promising = self._score(found[-1]) < PROMISING * min(map(self._score, found))
            if is_promising and _can_descend(task):
                found.append(Found(self._descend(task, decay, found[-1].theta, 1), "folded"))
        return min(found, key=self._score)

    def useful_depth(self, winner: Winner) -> int:
        task, core = self.task, self._core
        if core.task is task or task.score(winner.theta) <= CLEARLY_BETTER * core.score:
            return task.model.depth
        return core.task.model.depth

    def shortfall(self) -> str | None:
        if not structured.has_start(self.task):
            return "no start"
        if self._plan.descends and not _can_descend(self.task.at_depth(3)):
            return "no descent"
        is_due = self.task.training.polish and not self.task.points.is_alone
        return "no descent" if is_due and not _can_descend(self._core.task) else None

    def retrained(self, winner: Winner) -> Network | None:
        return super().retrained(winner) if _can_descend(self._core.task) else None

    def _harder(self, winner: Winner) -> list[Tensor]:
        if self._descends_in_full:
            return super()._harder(winner)
        core, found = self._core.task, self._core.found
        longer = found._replace(theta=pilot.polished(core, found.theta, CHECKING_STEPS))
        return (
            [] if longer.theta is found.theta else [_Core(core, longer).deepened(self.task).theta]
        )

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        found = [self._structured(task).deepened(task).theta]
        return found + (super()._again(task, winner) if self._descends_in_full else [])

    @cached_property
    def _plan(self) -> pilot.Plan:
        return pilot.plan_for(self.task)

    @cached_property
    def _core(self) -> _Core:
        """The best of the structured start, of depth 2, and of descent at depth 3."""
        task, built = self.task, self._structured(self.task)
        shallow, three = task.at_depth(2), task.at_depth(3)
        search = LevenbergSearch(shallow)
        flat = _Core(shallow, Found(search.even_fit(), "shallow", descended=False))
        if self._plan.descends or flat.score < _WITHIN_REACH * built.score:
            flat = _Core(shallow, Found(search.solve(0.0).theta, "shallow"))
        flat = _Core(three, flat.deepened(three))
        descends = self._plan.descends or flat.score < CLEARLY_BETTER * built.score
        if not descends or not _can_descend(three):
            return min(built, flat, key=lambda core: core.score)
        search = LevenbergSearch(three, narrower=self.narrower if three is task else None)
        descended = _Core(three, search.challenge(0.0, search.solve(0.0), flat.found))
        return replace(min(descended, built, key=lambda core: core.score), had_descent=True)

    @cached_property
    def _passed_on(self) -> Found:
        return self._core.deepened(self.task)

    @cached_property
    def _descends_in_full(self) -> bool:
        """Added layers distort the output under a tight bound, and descent may then mend that."""
        task, core, theta = self.task, self._core, self._passed_on.theta
        if not _can_descend(task):
            return False
        if core.had_descent or core.task is task:
            return core.had_descent
        least = max(core.score, task.points.resolution(task.network(theta)))
        return CLEARLY_BETTER * task.score(theta) > least

    def _structured(self, task: Task) -> _Core:
        cores = (task.at_depth(depth) for depth in range(3, self._plan.deepest + 1))
        built = [_Core(core, Found(structured.built(core), "structured", False)) for core in cores]
        best = min(built, key=lambda core: core.score)
        if not (task.training.polish and _can_descend(best.task)):
            return best
        theta = pilot.polished(best.task, start := best.found.theta, task.training.steps)
        return _Core(best.task, Found(theta, "structured", descended=theta is not start))


def _can_descend(task: Task) -> bool:
    return task.parameters <= MOST_DESCENDED


# What other fits make of a deep network's task. One that does better shows a local optimum.


def shallow_rivals(task: Task) -> Iterator[Network]:
    """Two networks of depth 2: one of the same size, one of the same width.

    That size is the parameter count at depth 3, since further layers multiply it by a constant,
    which moves no exponent. Unless the target has isolated features, its neurons stay evenly spread
    and only the output layer is fitted; for ReLU on a line that is a linear spline.
    """
    narrow = _by_default(task).changed(depth=2)
    wide = narrow.changed(width=DeepSolver().rival_width(task), steps=_BRIEF)
    is_isolated = not task.is_structured or pilot.plan_for(task).descends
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
    """A structured start whose rate this network could have too, unless that is how it was found.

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
    return task.changed(
        solver="lm", init="spread", steps=LM_STEPS, weight_decay=(0.0,), device=device
    )
