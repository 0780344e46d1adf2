"""The distance of a network, or any other model, from its target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ratecli.arrays import Array
from ratecli.settings.curve import DERIVATIVES
from ratecli.targets.base import Target

if TYPE_CHECKING:
    from ratecli.nets.dense import Network

_PEAKS = 64  # how many of the worst points are climbed from
_CLIMBS = 24
_AXES_AT_ONCE = 16
_ROUNDINGS = 100  # solvers stall within about this many of them
_JITTERS = 3  # an error of fewer is largely noise
_MOST_LOG_LOSS = -math.log(np.finfo(float).eps)  # of one row, as in scikit-learn

OF_NUMBERS = "mse", "l2", "linf", "rmse", "mae"  # the metrics of a data set
OF_CLASSES = "error-rate", "log-loss"
OF_ROWS = OF_NUMBERS + OF_CLASSES
ROOTS = "l2", "rmse", "h1", "h2", "residual"


class Predictor(Protocol):
    @property
    def predict(self) -> Callable[[Array], Array]:
        """Map points x, (n, dim), to the values, (n,), or to log odds, (n, classes)."""

    def slopes(self, x: Array) -> Array:
        """Return the gradients, (n, dim)."""

    def curvatures(self, x: Array) -> Array:
        """Return the Hessians, (n, dim, dim)."""


@dataclass(frozen=True, eq=False)
class Probe:
    """A probe integrates under the inputs' distribution, and knows the target at its points."""

    target: Target
    x: Array
    weights: Array  # summing to 1

    @cached_property
    def values(self) -> Array:
        return self.target(self.x)

    @cached_property
    def gradients(self) -> Array:
        return self.target.gradient(self.x)

    @cached_property
    def hessians(self) -> Array:
        return self.target.hessian(self.x)

    @cached_property
    def laplacians(self) -> Array:
        return self.target.laplacian(self.x)


def error_at(model: Predictor, probe: Probe, metric: str) -> float:
    return summary(losses(model, probe, metric), metric, probe.weights)


@np.errstate(all="ignore")
def losses(model: Predictor, probe: Probe, metric: str) -> Array:
    """Return each point's loss. A model that can `decide` on a class is taken at its word."""
    if metric == "error-rate" and (decide := getattr(model, "decide", None)):
        return 1.0 * (decide(probe.x) != probe.values)
    if metric == "residual":
        return sizes(model.curvatures(probe.x).trace(axis1=1, axis2=2) - probe.laplacians, metric)
    values = model.predict(probe.x)
    if metric in OF_CLASSES:
        logs = values - values.max(axis=1, keepdims=True)
        if metric == "error-rate":
            return (values.argmax(axis=1) != probe.values) + logs.max(axis=1)  # or NaN
        own = logs[np.arange(len(logs)), probe.values.astype(int)]
        return np.minimum(np.log(np.exp(logs).sum(axis=1)) - own, _MOST_LOG_LOSS)
    found = sizes(values - probe.values, metric)
    if metric in DERIVATIVES:
        found += np.sum((model.slopes(probe.x) - probe.gradients) ** 2, axis=1)
    if metric == "h2":
        found += np.sum((model.curvatures(probe.x) - probe.hessians) ** 2, axis=(1, 2))
    return found


def sizes(residuals: Array, metric: str) -> Array:
    return abs(residuals) if metric in ("mae", "linf") else residuals**2


@np.errstate(all="ignore")
def summary(losses: Array, metric: str, weights: Array | None = None) -> float:
    mean = losses.mean() if weights is None else np.sum(weights * losses)
    if not math.isfinite(total := float(losses.max() if metric == "linf" else mean)):
        return math.inf
    return math.sqrt(total) if metric in ROOTS else total


def error(model: Predictor, probe: Probe, metric: str) -> float:
    """Measure it over the domain. For the sup norm, that takes a search between the points."""
    if metric != "linf":
        return error_at(model, probe, metric)
    heights = np.abs(model.predict(probe.x) - probe.values)
    return _climb(model, probe, heights) if np.isfinite(heights).all() else math.inf


def resolution(network: "Network", probe: Probe, metric: str) -> float:
    """Return the error below which rounding, in the network and the target, hides progress."""
    scale = float(np.sqrt(np.mean(probe.values**2))) or 1.0
    x = probe.x[:512]
    least = max(_ROUNDINGS * network.rounding(x, scale), _JITTERS * network.jitter(x))
    if metric in DERIVATIVES:  # each multiplies every term by its slope
        return least * max(1.0, network.steepest) ** DERIVATIVES[metric]
    return {"mse": least**2, "linf": 4 * least}.get(metric, least)


def _climb(model: Predictor, probe: Probe, heights: Array) -> float:
    """Search by compass from the worst points, which needs no derivative and so finds kinks."""
    count, dim = probe.x.shape
    distinct = np.unique(probe.x, axis=0, return_index=True)[1]
    worst = distinct[np.argsort(heights[distinct])[-_PEAKS:]]
    peaks, heights = probe.x[worst], heights[worst]
    strides = np.full(len(peaks), min(0.25, 2 * count ** (-1 / dim)))
    axes = min(dim, _AXES_AT_ONCE)
    for climb in range(_CLIMBS + 4 * axes):
        moves = np.roll(np.vstack([np.eye(axes, dim), -np.eye(axes, dim)]), climb * axes, axis=1)
        trials = np.clip(peaks[:, None] + strides[:, None, None] * moves, 0, 1)
        flat = trials.reshape(-1, dim)
        found = np.abs(model.predict(flat) - probe.target(flat)).reshape(len(peaks), -1)
        higher = found.max(axis=1) > heights
        peaks[higher] = trials[higher, found.argmax(axis=1)[higher]]
        heights = np.maximum(heights, found.max(axis=1))
        strides[~higher] /= 2
    return float(heights.max())
