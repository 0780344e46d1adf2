"""Approximate with a deep network: from a structured start of depth 3, and from depth 2.

Descent from an even start makes poor use of W^2 weights, and poorer as W grows. It still wins by a
constant factor at small widths, so taking the better of the two at each width would flatten the
curve. It therefore runs only where it can win at every width: see `_solve_core`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import starts, structured
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, Network
from ratecli.nets.formulas import has_kink, is_ramp
from ratecli.nets.losses import Units
from ratecli.nets.search import LevenbergSearch
from ratecli.nets.setup import CHECK_FACTOR
from ratecli.nets.solvers import LM_STEPS, MOST_DESCENDED, POLISH_SHARE
from ratecli.nets.task import Task
from ratecli.nets.tuning import Winner

_SHARPNESS_STEP, _MOST_FRAMES = 1.25, 6
_PROMISING = 2.0  # times the best error
_CLEARLY_BETTER = 0.5  # times the error
_WIDEST = 1024
_BRIEF = 8  # steps
_PEAKED = 6.0  # a kurtosis; that of Gaussian noise is 3


@dataclass(frozen=True)
class DeepSearch(LevenbergSearch):
    """The layers past the third only pass the output on, unless descent pays."""

    # For the checks, by L2 coefficient: the network of depth 3, and whether all layers descended.
    _cores: dict[float, Tensor] = field(default_factory=dict)
    _descended: set[float] = field(default_factory=set)

    def solve(self, decay: float) -> Tensor:
        task, core = self.task, self._core
        self._cores[decay], descent_pays = self._solve_core(decay)
        found = [_deepened(core, self._cores[decay], task)]
        if core is not task:
            descent_pays = descent_pays or self._is_harmed(found[0], self._cores[decay])
            descent_pays = descent_pays and task.architecture.parameters <= MOST_DESCENDED
            if descent_pays:
                found.append(self.challenge(decay, super().solve(decay), found[0]))
        if descent_pays:
            self._descended.add(decay)
        if self.narrower is not None:
            found.append(starts.widened(task.architecture, found[0], self.narrower, task.ball))
        best = min(found, key=task.score)
        return self._or_folded(decay, best) if self._is_relu_on_a_line else best

    def gains_nothing_from_depth(self, winner: Winner) -> bool:
        at_depth_3 = self._core.score(self._cores[winner.weight_decay])
        return self._core is not self.task and (
            self.task.score(winner.theta) > _CLEARLY_BETTER * at_depth_3
        )

    def _harder(self, winner: Winner) -> list[Tensor]:
        decay, core = winner.weight_decay, self._core
        if decay in self._descended:
            return super()._harder(winner)
        longer = self._descend(core, decay, self._cores[decay], (CHECK_FACTOR - 1) * POLISH_SHARE)
        return [_deepened(core, longer, self.task)]

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        decay, core = winner.weight_decay, task.at_depth(3)
        found = [_deepened(core, self._structured(core, decay), task)]
        return found + (super()._again(task, winner) if decay in self._descended else [])

    @property
    def _core(self) -> Task:
        return self.task.at_depth(3)

    @property
    def _is_relu_on_a_line(self) -> bool:
        return self.task.architecture.dim == 1 and is_ramp(self.task.architecture.activation)

    def _solve_core(self, decay: float) -> tuple[Tensor, bool]:
        """The best network of depth 3, and whether descent from even starts had its turn."""
        core, shallow = self._core, self.task.at_depth(2)
        structured = self._structured(core, decay)
        from_shallow = _deepened(shallow, LevenbergSearch(shallow).solve(decay), core)
        if not (
            core.score(from_shallow) < _CLEARLY_BETTER * core.score(structured)
            or (has_kink(core.architecture.activation) and not self._is_relu_on_a_line)  # no spline
            or has_isolated_features(core)
        ):
            return min(structured, from_shallow, key=core.score), False
        search = LevenbergSearch(core, narrower=self.narrower if core is self.task else None)
        best = search.challenge(decay, search.solve(decay), from_shallow)
        return min(best, structured, key=core.score), True

    def _is_harmed(self, deep: Tensor, core: Tensor) -> bool:
        """Whether the added layers distort the output, as they do under a tight bound."""
        task = self.task
        rounding = task.points.resolution(task.network(deep))
        return _CLEARLY_BETTER * task.score(deep) > max(self._core.score(core), rounding)

    def _or_folded(self, decay: float, best: Tensor) -> Tensor:
        """Folds have the most pieces, but bend them all alike, so they suit only a parabola."""
        task, architecture = self.task, self.task.architecture
        start = starts.folded(architecture, task.loss, task.ball)
        one_step = (architecture.parameters <= MOST_DESCENDED) / task.training.steps
        folded = self._descend(task, decay, starts.inside(architecture, start, task.ball), one_step)
        if one_step and task.score(folded) < _PROMISING * task.score(best):
            folded = self._descend(task, decay, folded, 1)
        return min(best, folded, key=task.score)

    def _structured(self, core: Task, decay: float) -> Tensor:
        """The start that is fitted by linear least squares, polished in all its weights."""
        if self._is_relu_on_a_line:
            spline = structured.spline(core.architecture, core.loss, core.ball)
            start = starts.inside(core.architecture, spline, core.ball)
        else:
            start = _best_frame(core)
        return min(start, self._descend(core, decay, start, POLISH_SHARE), key=core.score)


def _best_frame(core: Task) -> Tensor:
    """Walk each promising layout's sharpness up, or else down, for as long as the error falls."""

    def attempt(layout: structured.Layout, steps: int) -> Tensor:
        rng, sharpness = stream(core.seed, "frame"), _SHARPNESS_STEP**steps
        networks = structured.paired(
            core.architecture, core.loss, core.ball, layout, sharpness, rng
        )
        failed = core.loss.y.new_full([core.architecture.parameters], math.nan)
        return core.ball.project(min(networks, key=core.score, default=failed))

    best = None
    for layout in structured.LAYOUTS:
        first = attempt(layout, 0)
        if best is not None and not core.score(first) < core.score(best):
            continue
        best = first
        for direction in 1, -1:
            for steps in range(1, _MOST_FRAMES):
                if not core.score(trial := attempt(layout, direction * steps)) < core.score(best):
                    break
                best = trial
            if best is not first:
                break
    assert best is not None
    return best


def _deepened(source: Task, theta: Tensor, task: Task) -> Tensor:
    return starts.deepened(task.architecture, source.network(theta), source.loss.x, task.ball)


# What simpler fits make of a deep network's task. One that does better shows a local optimum.


def shallow_rivals(task: Task) -> Iterator[Network]:
    """Two networks of depth 2: one of the same size, one of the same width.

    That size is the parameter count at depth 3, since further layers multiply it by a constant,
    which moves no exponent. Unless the target has isolated features, its neurons stay evenly spread
    and only the output layer is fitted; for ReLU on a line that is a linear spline.
    """
    solver = {"solver": "lm", "init": "spread", "steps": LM_STEPS, "weight_decay": (0.0,)}
    narrow, core = task.changed(**solver, depth=2, device="cpu"), task.at_depth(3)
    width = min(core.parameters // (task.points.dim + 2), _WIDEST)
    search = LevenbergSearch(wide := narrow.changed(width=width, steps=_BRIEF))
    yield wide.network(search.solve(0.0) if has_isolated_features(core) else search.even_fit())
    if not task.is_structured:  # which starts from this one, and so is never worse
        yield narrow.network(LevenbergSearch(narrow).solve(0.0))


def has_isolated_features(task: Task) -> bool:
    """Whether an even fit leaves its error in a few places, to which descent could move neurons.

    The fit is the same whatever the width and the activation, so all of them are treated alike.
    """
    loss = task.points.loss(plain=True).converted(partial(torch.tensor, device="cpu"), Units())
    even = Architecture(task.points.dim, 16, 3, "tanh")
    networks = structured.paired(
        even, loss, Ball(), structured.LAYOUTS[0], 1.0, stream(task.seed, "frame")
    )
    outputs = (even.output(theta, loss.x) for theta in networks)
    squares = (min(outputs, key=loss.at) - loss.y).square()
    return bool(loss.weights @ squares**2 > _PEAKED * (loss.weights @ squares) ** 2)
