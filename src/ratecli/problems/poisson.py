"""Solving Poisson's equation: the target is the solution u of -Δu = f, and its error is measured.

Training and tuning see only f inside the cube, and u on its boundary.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.polynomial.legendre import leggauss

from ratecli.arrays import Array
from ratecli.errors import InputError, flag
from ratecli.nets.losses import Loss
from ratecli.problems import metrics
from ratecli.problems.approximation import Approximation, FittingPoints
from ratecli.problems.base import Description
from ratecli.problems.metrics import Predictor, Probe
from ratecli.problems.target import crowded
from ratecli.problems.theory import Prediction, Theory
from ratecli.settings.curve import DERIVATIVES, Model
from ratecli.settings.options import Given
from ratecli.targets.base import Target
from ratecli.targets.differences import has_two_derivatives
from ratecli.usercode import cached

if TYPE_CHECKING:
    from ratecli.nets.dense import Network

_BOUNDARY = 1e4  # the weight of its mean square, against that of the residual
_SMOOTHING = 0.002, 0.01, 1.0  # what is left of noise in f: in u, its gradient and its Hessian
_MOST_WAVES = 256
_FINEST = 2**17  # points at which f is integrated on a line. Fewer alias the waves of lacunary


@dataclass(frozen=True)
class Poisson(Approximation):
    @classmethod
    def suits(cls, given: Given) -> bool:
        return given.get("problem") == "poisson"

    def examined(self, given: Given, seed: int, most_samples: int) -> Self:
        if given.get("against", self.against) != self.against or "data" in given:
            raise InputError(
                f"{flag.problem} poisson solves for a known target, and draws no samples. Use "
                f"{flag.against} width, and no {flag.data}."
            )
        found = super().examined(given, seed, most_samples)
        target = found.draws.draw_target(seed)
        if (s := found.function.smoothness or target.smoothness or math.inf) <= 2:
            cause = f"has the smoothness {s:g}"
        elif target.is_stated and not has_two_derivatives(target, target.dim):
            cause = "has a jump, a kink or the rounding of float32"
        else:
            return found
        raise InputError(
            f"A solution of Poisson's equation needs over two derivatives here, and "
            f"{found.function.target} {cause}. Choose a smoother target, or for a random one a "
            f"{flag.smoothness} above 2.",
            "target",
        )

    def admit(self, name: str, derivatives: float | None) -> None:
        if derivatives is None:
            raise InputError(
                f"{name} fits values, and {flag.problem} poisson has none inside the cube. Use a "
                "trained network, or a torch module."
            )
        if derivatives < 2:
            raise InputError(
                f"{flag.problem} poisson needs two derivatives, and the slope of {name} jumps, "
                "which its Laplacian would miss. Use a smooth activation such as tanh, or relu2."
            )

    def inapplicable(self) -> dict[str, str]:
        why = f"to {flag.problem} poisson, whose equation holds on the whole cube"
        return super().inapplicable() | dict.fromkeys(("inputs", "truncate", "batch_size"), why)

    @property
    def metrics(self) -> tuple[str, ...]:
        return *super().metrics, "h2", "residual"

    @property
    def method(self) -> int:
        return int(self.dim == 1)

    def split(self, seed: int, size: int, parameters: int) -> "Collocation":
        return Collocation(self, seed, size, parameters)

    def network_rate(self, model: Model) -> Theory:
        """Return approximation's rate. A residual is an H2 error, and bounds no other so well."""
        found = super().network_rate(model)
        if not isinstance(found, Prediction):
            return found
        if found.kind == "guarantee" and DERIVATIVES.get(self.metric) == 2:
            return found
        return replace(found, kind="best", unmet=(*found.unmet, "a theorem for solvers"))

    def describe(self) -> Description:
        name, *others = (found := super().describe()).phrases["Target"]
        return found.with_phrases(Target=[f"{name} as the solution of -Δu = f", *others])


@dataclass(frozen=True)
class Collocation(FittingPoints):
    derivatives = 2

    @property
    def rows(self) -> int:
        return self._count * 9 // 8

    @property
    def has_plain_loss(self) -> bool:
        return False

    def loss(self, plain: bool = False) -> Loss:
        from ratecli.nets.residual import Residual

        (x, y, weights, waves), outside = self._source, self._with_boundary("fitting")[1]
        ends = np.eye(len(outside.x) * (self.dim == 1), len(outside.x) + len(x))
        waves = np.pad(waves, ((0, 0), (len(outside.x), 0)))
        return Residual(
            np.vstack([outside.x, x]),
            np.append(outside.values, y),
            np.append(_BOUNDARY * outside.weights, weights),
            is_inside=np.repeat([0.0, 1.0], [len(outside.x), len(x)]),
            # On a line, an error at the ends is the slowest wave of all.
            waves=np.vstack([waves, math.pi**2 * self._freedom**2 / _BOUNDARY**0.5 * ends]),
        )

    def known_values(self) -> Loss:
        inside = self.probe("fitting", "residual")
        return Loss(inside.x, -inside.laplacians, inside.weights)

    def score(self, model: Predictor) -> float:
        """Measure the residual, with its slow waves counted again for their error in u."""
        x, y, weights, waves = self._source
        with np.errstate(all="ignore"):
            if self.dim == 1:
                residuals = np.diff(model.slopes(x)[:, 0] + y, prepend=0)
            else:
                residuals = model.curvatures(x).trace(axis1=1, axis2=2) + y
            slow = np.linalg.norm(waves @ (residuals * np.sqrt(weights)))
        return math.hypot(self._misfit(model, "validation"), np.nan_to_num(slow, nan=math.inf))

    def resolution(self, model: "Network", purpose: str = "validation") -> float:
        """Return the score's resolution, or for the test points that of the error."""
        if purpose != "test":
            return metrics.resolution(model, self._with_boundary(purpose)[1], "residual")
        probe, metric = self.probe(purpose), self.problem.metric
        noise = probe.target.curvature_error * abs(probe.values).max()
        noise *= _SMOOTHING[DERIVATIVES.get(metric, 0)]
        return max(super().resolution(model, purpose), float(noise ** (1 + (metric == "mse"))))

    def measured(self, model: Predictor) -> tuple[float, dict[str, Any]]:
        """The fitting points have no error in u of their own, so the residual's gap stands in."""
        gap = self._misfit(model, "fitting") / (self._misfit(model, "validation") or math.inf)
        return (error := self.error(model)), {"fitting_error": error * (gap or 1)}

    @cached_property
    def _source(self) -> tuple[Array, Array, Array, Array]:
        """Return the x, y, weights and waves of a `Residual`, inside the cube.

        On a line, each term is the residual's mean over a small cell. At single points, the fine
        detail of f would pass for slow waves, which would then be most of the error in u.
        """
        inside = self.probe("fitting", "residual")
        if self.dim == 1:
            x = crowded(np.linspace(0, 1, self._count + 1)[:, None])[0]
            y, sizes = _integrated_source(inside.target, x[:, 0]), np.diff(x[:, 0], prepend=0)
            middles, weights = x - sizes[:, None] / 2, np.append(0, 1 / sizes[1:])
        else:
            x, y, weights = inside.x, -inside.laplacians, inside.weights
            middles, sizes = x, weights
        return x, y, weights, _slow_waves(middles, self._freedom) * np.sqrt(sizes)

    @property
    def _freedom(self) -> float:
        return min(self.parameters, self.size**2 + 4 * self.size) / 3  # the same from depth 3

    def _misfit(self, model: Predictor, purpose: str) -> float:
        inside, outside = self._with_boundary(purpose)
        on_boundary = _BOUNDARY**0.5 * metrics.error_at(model, outside, "l2")
        return math.hypot(metrics.error_at(model, inside, "residual"), on_boundary)

    def _with_boundary(self, purpose: str) -> tuple[Probe, Probe]:
        return (inside := self.probe(purpose, "residual")), _boundary(inside)


@cached(64)
def _boundary(inside: Probe) -> Probe:
    count, dim = inside.x.shape
    each = min(2 * round(count ** (1 - 1 / dim)), math.ceil(count / (2 * dim)))
    faces = ((axis, side) for axis in np.eye(dim, dtype=bool) for side in (0.0, 1.0))
    x = np.vstack([np.where(axis, side, inside.x[:each]) for axis, side in faces])
    return Probe(inside.target, x, np.full(len(x), 1 / len(x)))


def _integrated_source(solution: Target, ends: Array) -> Array:
    """Integrate f on a line, from the first of these points to each."""
    nodes, weights = leggauss(max(4, _FINEST // len(ends)))
    halves = np.diff(ends) / 2
    x = ends[:-1, None] + halves[:, None] * (nodes + 1)
    source = -solution.laplacian(x.reshape(-1, 1)).reshape(x.shape)
    return np.append(0, np.cumsum(halves * (source @ weights)))


def _slow_waves(x: Array, freedom: float) -> Array:
    """Return the Laplacian's first eigenfunctions over their eigenvalues, as u's error has them.

    Their scale is such that the finest wave which so many coefficients resolve would have norm 1.
    """
    dim = x.shape[1]
    side = max(1, int(min(freedom / 2, _MOST_WAVES) ** (1 / dim)))
    orders = 1 + np.array(list(product(range(side), repeat=dim)))
    waves = math.prod(2**0.5 * np.sin(np.pi * np.outer(orders[:, k], x[:, k])) for k in range(dim))
    return np.asarray(waves * freedom ** (2 / dim) / np.square(orders).sum(axis=1, keepdims=True))
