"""What a solver lowers.

A problem states its loss in NumPy arrays, and a task converts those to tensors. Beyond weighted
squares of values, a subclass may change:

- what is squared: `seen`, for a linear map of a function's value and `derivatives` at each point;
  and `rows`, for a linear map of what is seen at all the points.
- the squares themselves: `objective` for Adam and `newton` for Levenberg-Marquardt, as a loss for
  classes does. That needs `of_squares = False`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ratecli.arrays import Array, stream

if TYPE_CHECKING:
    from torch import Tensor

    from ratecli.nets.signals import Signals

Function = Callable[["Tensor"], "Tensor"]  # from points, (n, dim), to k functions' values, (n, k)

_DEVIATION = 0.5  # of y in standard units; the default rates and penalties suit it
_ADAM_POWER, _NEWTON_POWER = 32, 48  # the highest p of the p-norms that stand in for the maximum
_LEAST_WEIGHT = 1e-4  # of the largest, so that no point is forgotten


@dataclass(frozen=True)
class Units:
    """Standard units for a target, in which its own scale and offset have no part in training.

    A value in the target's units is `scale` times the standard one, plus `shift`.
    """

    scale: float = 1.0
    shift: float = 0.0

    @classmethod
    def of(cls, mean: float, deviation: float) -> Self:
        return cls(float(deviation / _DEVIATION or abs(mean) or 1), float(mean))


@dataclass(frozen=True)
class Loss:
    """The sum of weights * (output - y)^2 over the points x."""

    of_squares: ClassVar[bool] = True  # whether it is the sum of its terms' squared residuals

    x: Any  # (n, dim)
    y: Any
    weights: Any  # summing to 1
    # The mean and the deviation of the samples' values, if these points only stand for them.
    moments: tuple[float, float] | None = field(default=None, kw_only=True)

    @property
    def derivatives(self) -> int:
        """Return how many of a function's derivatives the loss looks at."""
        return 0

    @property
    def signals(self) -> Signals:
        from ratecli.nets.signals import Signals

        return Signals(self.x, self.derivatives)

    @property
    def of_values(self) -> Loss:
        """Return the part of the loss whose y are a function's values."""
        return self

    @property
    def final(self) -> Self:
        """Return the loss for which Levenberg-Marquardt solves the output layer in the end."""
        return self

    @property
    def is_plain(self) -> bool:
        """Say whether this is the plain weighted sum of squares, which can be taken in parts."""
        return type(self) is Loss

    def units(self) -> Units:
        return Units.of(*self.moments or (self.y.mean(), self.y.std()))

    def converted(self, tensor: Callable[[Array], Tensor], units: Units) -> Self:
        """Convert to tensors. y takes `units` before rounding, so all targets give like digits."""
        arrays = {name: a for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        arrays["y"] = (self.y - units.shift) / units.scale
        tensors: dict[str, Any] = {name: tensor(array) for name, array in arrays.items()}
        return replace(self, **tensors)

    def in_batches(self, size: int | None) -> Self:
        """Shuffle once and add a first axis of batches. The last is filled up from the first."""
        if not size or size >= len(self.y):
            return self
        order = stream(0, "batches").permutation(len(self.y))
        rows = np.resize(order, (math.ceil(len(order) / size), size))
        weights = self.weights[rows]
        return replace(
            self, x=self.x[rows], y=self.y[rows], weights=weights / weights.sum(1)[:, None]
        )

    def parts(self, size: int) -> Iterator[Loss]:
        """Yield losses over about `size` points each, whose `rows` together are this one's."""
        for first in range(0, len(self.y), size):
            yield Loss(*(k[first : first + size] for k in (self.x, self.y, self.weights)))

    @property
    def is_in_batches(self) -> bool:
        return bool(self.y.ndim == 2)

    @cached_property
    def layouts(self) -> dict[Any, Any]:
        """Return the cache in which an engine keeps the points as it has laid them out."""
        return {}

    def batch(self, step: Tensor | int) -> Self:
        """Return this step's batch, or the whole if unbatched. A tensor `step` has one element."""
        if not self.is_in_batches:
            return self
        turn, parts = step % len(self.y), (self.x, self.y, self.weights)
        x, y, weights = (
            k[turn] if isinstance(turn, int) else k.index_select(0, turn)[0] for k in parts
        )
        return replace(self, x=x, y=y, weights=weights)

    def seen(self, signal: Tensor) -> Tensor:
        """Return what y stands for, (len(x), k), from the `signals` of k functions."""
        return signal[0]

    def rows(self, columns: Tensor) -> Tensor:
        """Map what is seen, (len(x), k), linearly to the terms of the sum."""
        return columns * self.weights.sqrt()[:, None]

    def terms(self, function: Function) -> Tensor:
        return self.rows(
            self.seen(self.signals.of(function)) if self.derivatives else function(self.x)
        )

    @property
    def observed(self) -> Tensor:
        """Return the values that the terms should have."""
        return self.rows(self.y[:, None])[:, 0]

    def at(self, output: Tensor) -> float:
        """Return the squared error of what is seen of one network."""
        return self.rows((output - self.y)[:, None]).square().sum().item()

    def objective(self, function: Function, progress: Tensor | float) -> Tensor:
        """Return what Adam lowers, for each of k functions, after this share of its steps."""
        return (self.terms(function) - self.observed[:, None]).square().sum(0)

    @property
    def of_zero(self) -> float:
        """Return the objective of a network that gives 0 everywhere."""
        return self.objective(lambda x: 0 * x.flatten(1)[:, :1], 1).item()

    def newton(self, output: Tensor, iteration: int) -> tuple[Loss, Callable[[Tensor], Tensor]]:
        """Return the least squares of a Newton step from this output, and what it must lower."""
        raise NotImplementedError


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """The loss for classes. y is each point's class; functions give log odds, (n, classes, k)."""

    of_squares = False

    classes: int

    def units(self) -> Units:
        return Units()

    def objective(self, function: Function, progress: Tensor | float) -> Tensor:
        logs = function(self.x).log_softmax(1)
        own = logs.gather(1, self.y.long()[:, None, None].expand(-1, 1, logs.shape[2]))
        return -self.weights @ own[:, 0]

    @property
    def of_zero(self) -> float:
        return math.log(self.classes)


@dataclass(frozen=True)
class WithQuotients(Loss):
    """The H1 norm: the squared difference quotients of the residual join the sum.

    x stacks the n points, and then their neighbours `steps[k]` away along each axis k. Unlike a
    derivative, a quotient moves smoothly as a ReLU's kink passes, so it tells the solver where to
    put the kink.
    """

    steps: Any  # (dim, n)

    def parts(self, size: int) -> Iterator[Loss]:
        copies = len(self.steps) + 1
        x, y, size = *(k.unflatten(0, (copies, -1)) for k in (self.x, self.y)), size // copies + 1
        for first in range(0, len(self.weights), size):
            part = slice(first, first + size)
            stacked = x[:, part].flatten(0, 1), y[:, part].flatten()
            yield WithQuotients(*stacked, self.weights[part], self.steps[:, part])

    def rows(self, columns: Tensor) -> Tensor:
        values = columns.unflatten(0, (-1, len(self.weights)))
        blocks = values.clone()
        blocks[1:] = (values[1:] - values[:1]) / self.steps[..., None]
        return super().rows(blocks).flatten(0, 1)


@dataclass(frozen=True)
class Largest(Loss):
    """The largest residual. No gradient lowers a maximum, so both solvers lower rising p-norms."""

    of_squares = False

    def at(self, output: Tensor) -> float:
        return (output - self.y).abs().max().square().item()

    def objective(self, function: Function, progress: Tensor | float) -> Tensor:
        residuals, p = function(self.x) - self.y[:, None], 2 * (_ADAM_POWER / 2) ** progress**2
        scale = residuals.detach().abs().amax(0) + 1e-37
        return scale.square() * (residuals / scale).abs().pow(p).mean(0).pow(2 / p)

    def newton(self, output: Tensor, iteration: int) -> tuple[Loss, Callable[[Tensor], Tensor]]:
        """Weigh each point by |r|^(p - 2), and aim 1 / (p - 1) of the way from the output to y."""
        p, residual = min(_NEWTON_POWER, 2 * 1.3 ** min(iteration + 1, 50)), output - self.y
        peak = residual.abs().max()
        weights = (residual / peak).abs() ** (p - 2) + _LEAST_WEIGHT
        squares = Loss(self.x, self.y + residual * (1 - 1 / (p - 1)), weights / weights.sum())
        return squares, lambda found: ((found - self.y) / peak).norm(p)
