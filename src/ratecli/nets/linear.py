"""The estimator of the learning theorem: plain least squares within the ball, with no penalty.

Descent does not find the least of a network's squares, and with noise it need not. Here the hidden
layers are a frame that knows nothing of the target, and all that is fitted is one linear problem:
the output layer at depth 2, and the W^2 / 2 weights of `pairs.py` at depth 3. Further layers
pass the output on. So the fit is exact, and only the width decides how much of the noise it takes.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import frames, pairs, readout, splines, starts
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, Network, join, with_ones
from ratecli.nets.formulas import is_ramp, natural_scale, probe
from ratecli.nets.levenberg import Levenberg
from ratecli.nets.losses import Loss
from ratecli.nets.search import TOUCHING, Search
from ratecli.nets.solvers.squares import ROWS_AT_ONCE, LinearSolver
from ratecli.nets.subspace import Projection, projections
from ratecli.nets.task import Task
from ratecli.nets.tuning import Winner

# From sharp neurons to broad ones, which suit smoother targets and less noise but need larger
# weights. On a line each has a margin, since a broad neuron's neighbours reach further outside.
_ON_A_LINE = (0.9, 1.5), (0.55, 3.0), (0.4, 5.0), (0.3, 8.0)
_IN_A_CUBE = 0.42, 0.3, 0.21, 0.15
_WORTH_BROADENING = 1.1  # the factor by which that must lower the score
_NARROW, _CHEAP = 48, 2**26  # the width, or else the rows times its square, up to which it is tried
_RESOLVED = 10  # the factor by which the score falls when the width first resolves a target
_SETTLED_WIDTH = 12  # from which the projections are judged against each other
_BEHIND, _FAR_BEHIND = 2, 10  # times the best score
_SHARED_L2 = 0.3  # of an L2 bound, from which a layer's share of it may have held the layer back


@dataclass(frozen=True)
class LinearSearch(Search):
    # Those still worth trying, by their dimension. The searches at all widths share them.
    _views: dict[int, "_View"] = field(default_factory=dict)

    def tune(self) -> Winner | None:
        task, core = self.task, self._core
        if (found := self._best_view(core)) is None:
            return None
        dim, theta = found
        theta = starts.deepened(task.architecture, core.network(theta), core.loss.x, task.ball)
        name = "even" if core.model.depth == 2 else "structured"
        start = name if dim == task.points.dim else f"{name}, projected"
        return Winner(theta, 0.0, start=start, descended=False)

    def retrained(self, winner: Winner) -> Network | None:
        """Descend from a narrower frame, which wins if uneven neurons are better, as at a cusp."""
        if (narrow := LinearSolver().checked(self.task)) is None:
            return None
        core, rivals = Task.of(narrow), [self.task.network(winner.theta)]
        if found := self._best_view(core):
            loss = core.changed(solver="lm").loss  # on all the points, as neurons may now crowd
            solver, theta = Levenberg(core.architecture, loss, core.ball), found[1]
            for _ in range(2):  # since it overfits in the end
                rivals.append(core.network(theta := solver.train(theta, self.check_steps // 2)))
        return min(rivals, key=self.task.points.score)

    def feels_bound(self, winner: Winner) -> bool:
        ball = self.task.ball
        is_shared = ball.norm == "l2" and ball.size(winner.theta) >= _SHARED_L2 * ball.bound
        return is_shared or super().feels_bound(winner)

    def unbounded(self, winner: Winner) -> Network:
        """Fit with no bound. Retune the width, as a bound curbs overfitting and blunts neurons."""
        task = self.task.changed(norm="none")
        free, ladder = replace(self, task=task), LinearSolver().ladder(task)
        width, is_tuned = task.model.width, task.model.tunes_width
        found = ladder.descend(free.scored_at, width) if is_tuned else free.at_its_width()
        rivals = self.task.network(winner.theta), *([found.network] if found else [])
        return min(rivals, key=task.points.score)

    @property
    def _core(self) -> Task:
        return self.task.at_depth(self.task.frame_depth)

    def _best_view(self, core: Task) -> tuple[int, Tensor] | None:
        """Return the best network's number of inputs, all or projected, and that network."""
        if not (views := self._views):
            fewer = projections(core.loss, stream(core.seed, "pilot"))
            views |= {one.dim: _View(one) for one in fewer} | {core.points.dim: _View(None)}
        width = core.model.width
        due = [dim for dim, view in views.items() if width not in view.resting] or list(views)
        thetas = {dim: views[dim].fit(core) for dim in due}
        scores = {dim: core.score(theta) for dim, theta in thetas.items()}
        best = min(scores, key=scores.__getitem__)
        for dim, score in scores.items() if width >= _SETTLED_WIDTH else ():
            if dim < best and score > _BEHIND * scores[best]:
                del views[dim]
            elif score > _FAR_BEHIND * scores[best]:  # with more inputs, it may win when far wider
                views[dim].resting = range(width // 2, 4 * width)
            else:
                views[dim].resting = range(0)
        return None if math.isinf(scores[best]) else (best, thetas[best])


@dataclass
class _View:
    """Networks that see all the inputs or a projection, and what the last width showed of them."""

    projection: Projection | None
    breadth: int = 0  # the place of the frame that won
    score: float = math.inf
    resting: range = range(0)  # the widths at which it is not tried

    def fit(self, core: Task) -> Tensor:
        """Fit a network of depth 2 or 3 to this view of the inputs."""
        projection, is_even = self.projection, core.points.is_uniform and not self.projection
        inner = replace(core.architecture, dim=projection.dim if projection else core.points.dim)

        def whole(theta: Tensor) -> Tensor:
            return projection.before(inner, theta) if projection else theta

        def shallow(breadth: int) -> Tensor:
            return _with_output(core, whole(_frame(core, inner, breadth)), is_even)

        if inner.depth == 2:
            has_no_scale = probe(inner.activation).piecewise_degree
            return shallow(0) if has_no_scale else self._best_frame(core, shallow)
        loss = projection.of(core.loss) if projection else core.loss
        networks = (_within_ball(core, whole(one)) for one in _deep(core, inner, loss))
        failed = loss.y.new_full([core.parameters], math.nan)
        return min(networks, key=partial(_squares, core) if is_even else core.score, default=failed)

    def _best_frame(self, core: Task, fit: Callable[[int], Tensor]) -> Tensor:
        """Go on to broader frames while they gain. A dear fit keeps to the frame that last won."""
        is_cheap = core.rows * core.model.width**2 <= _CHEAP or core.model.width <= _NARROW
        self.breadth = 0 if is_cheap else self.breadth
        score = core.score(best := fit(self.breadth))
        if is_cheap or _RESOLVED * score < self.score:
            step, gain = 1, _WORTH_BROADENING
        else:  # a sharper one needs smaller weights
            step, gain = -int(core.ball.size(best) >= TOUCHING * core.ball.bound), 0.98
        while step and 0 <= self.breadth + step < len(_ON_A_LINE):
            if not gain * (new := core.score(other := fit(self.breadth + step))) < score:
                break
            best, score, self.breadth = other, new, self.breadth + step
        self.score = score
        return best


def _frame(core: Task, inner: Architecture, breadth: int) -> Tensor:
    """Return a network of depth 2 with even bends and no output."""
    width, dim, degree = inner.width, inner.dim, probe(inner.activation).piecewise_degree
    spacing = natural_scale(inner.activation).spacing
    if dim > 1:
        layer = core.tensor(starts.hyperplanes(dim, width, stream(core.seed, "frame")))
        slope = _IN_A_CUBE[breadth] * spacing * width ** (1 / dim)
    else:
        sharpness, margin = _ON_A_LINE[breadth]
        left, right = (degree - 1, -1) if degree else (min(margin, width / 4),) * 2
        cells = max(1.0, width - 1 - left - right)
        layer = core.tensor(np.array([np.ones(width), (left - np.arange(width)) / cells]))
        slope = sharpness * spacing * cells
    return join([layer if degree else slope * layer, layer.new_zeros(width + 1, 1)])


def _deep(core: Task, inner: Architecture, loss: Loss) -> Iterator[Tensor]:
    if inner.dim == 1 and is_ramp(inner.activation):
        yield from splines.networks(inner, loss)
    else:
        frame, rng = frames.suited(inner.activation, inner.dim), stream(core.seed, "frame")
        taken = inner.width**2 / 2 / len(loss.y)  # the share of the noise that the fit takes
        yield from pairs.networks(inner, loss, core.ball, frame, rng, slack=min(0.1, taken / 200))


def _within_ball(core: Task, theta: Tensor) -> Tensor:
    return theta if core.ball.size(theta) <= core.ball.bound else _with_output(core, theta, True)


def _squares(core: Task, theta: Tensor) -> float:
    found = core.loss.at(core.architecture.output(theta, core.loss.x))
    return found if math.isfinite(found) else math.inf


def _with_output(core: Task, theta: Tensor, is_even: bool) -> Tensor:
    """Scale the hidden layers into the ball, and add the best output layer that fits beside them.

    The rows are folded into a triangle a block at a time, so the memory does not grow with them.
    Where samples are not spread evenly, a neuron may meet too few, and would swing wildly. There,
    each weight pays what it would under a Gaussian prior of the target's own deviation.
    """
    architecture, ball, loss = core.architecture, core.ball, core.loss
    count = len(theta) - architecture.width - 1
    theta = starts.inside(architecture, torch.cat([theta[:count], 0 * theta[count:]]), ball)
    if ball.norm == "l2":
        ball = Ball("l2", math.sqrt(ball.bound**2 - ball.size(theta) ** 2))
    rows = theta.new_zeros(0, architecture.width + 2)
    for part in loss.parts(ROWS_AT_ONCE):
        block = torch.column_stack([with_ones(architecture.features(theta, part.x)), part.y])
        rows = torch.linalg.qr(torch.cat([rows, part.rows(block)]), mode="r").R
    if not rows.square().sum().isfinite():
        return theta * math.nan
    noise = rows[-1, -1].item() / core.units.scale
    ridge = 0 if is_even else noise**2 / max(1, len(loss.y) - architecture.width)
    output = readout.solve(rows[:, :-1], rows[:, -1], ball, ridge, core.units.shift)
    return torch.cat([theta[:count], output.weights])
