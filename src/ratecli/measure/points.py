"""The points on which networks are trained, chosen and judged. No two purposes share any."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch.quasirandom import SobolEngine

from ratecli.experiment.data import distribute
from ratecli.experiment.jobs import fitting_points
from ratecli.experiment.settings import Experiment, stream
from ratecli.targets.base import Array, Target

_CROWDED_DIMS = 3  # in more, the weights of crowded points would vary too much


@dataclass(frozen=True)
class Probe:
    """Equally weighted points, with the target there."""

    target: Target
    x: Array

    @cached_property
    def values(self) -> Array:
        return self.target(self.x)

    @cached_property
    def gradients(self) -> Array:
        return self.target.gradient(self.x)


def probe(experiment: Experiment, seed: int, size: int, purpose: str, metric: str) -> Probe:
    """The `validation` or `test` points for one size. Their number grows with the network."""
    count = 2048
    if experiment.against == "width":
        count = max(count, fitting_points(experiment.parameters_at(size)))
    count = 1 << (count - 1).bit_length()  # Sobol points are balanced in powers of two
    return _probe(experiment, seed, count * (4 if purpose == "test" else 1), purpose, metric)


@lru_cache(maxsize=128)  # a long series costs more to evaluate than a small network to train
def _probe(experiment: Experiment, seed: int, count: int, purpose: str, metric: str) -> Probe:
    unit = _sobol(count, experiment.dimension, seed, purpose)
    x = _with_boundary(unit) if metric == "linf" else distribute(unit, experiment.inputs)
    return Probe(experiment.draw_target(seed), x)


def quadrature(experiment: Experiment, seed: int, count: int) -> tuple[Array, Array]:
    """Points and weights that stand in for the domain when fitting against width.

    They crowd toward the boundary, where a fit of high order would otherwise be free to swing.
    """
    dim = experiment.dimension
    if dim == 1:
        shift = stream(seed, "fitting").uniform(0.4, 0.6)
        unit = ((np.arange(count) + shift) / count)[:, None]
    else:
        unit = _sobol(count, dim, seed, "fitting")
    weights = np.ones(count)
    if experiment.metric == "linf":
        return _with_boundary(unit), weights / count
    if dim <= _CROWDED_DIMS:
        unit, weights = _crowd(unit)
    return distribute(unit, experiment.inputs), weights / weights.sum()


def _crowd(unit: Array) -> tuple[Array, Array]:
    """A smooth map of the cube, five times as dense at the faces, and its Jacobian."""
    angles = 2 * np.pi * unit
    return unit - 0.8 * np.sin(angles) / (2 * np.pi), (1 - 0.8 * np.cos(angles)).prod(axis=1)


def _with_boundary(unit: Array) -> Array:
    """Points for the sup norm, which is the same under any inputs and often peaks on a face."""
    reach = max(1 / len(unit), 0.25 * len(unit) ** (-1 / unit.shape[1]) / unit.shape[1])
    return np.asarray(np.clip((1 + 2 * reach) * _crowd(unit)[0] - reach, 0, 1))


def _sobol(count: int, dim: int, seed: int, purpose: str) -> Array:
    engine = SobolEngine(dim, scramble=True, seed=int(stream(seed, purpose).integers(2**62)))
    return np.asarray(engine.draw(count, dtype=torch.float64).numpy())
