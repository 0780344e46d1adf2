"""Points that stand in for the domain. Fitting, validation and test each have their own."""

import numpy as np
import torch
from scipy.special import betaln, expit, xlog1py, xlogy
from torch.quasirandom import SobolEngine

from ratecli.arrays import Array, stream
from ratecli.nets.metrics import Probe
from ratecli.subjects.common.learner import Learner
from ratecli.targets.data import Data, beta_parameters
from ratecli.usercode import cached

_CROWDED_DIMS = 3  # in more, the weights of crowded points would vary too much


def probe(learner: Learner, seed: int, size: int, purpose: str, metric: str) -> Probe:
    """The `fitting`, `validation` or `test` points for one size. They grow with the network."""
    count = learner.points_at(size) if learner.against == "width" else 1
    if purpose != "fitting":
        count = max(2048, 1 << (count - 1).bit_length())  # Sobol points come in powers of two
    if purpose == "test":
        count *= 2 if learner.dimension == 1 else 4
    return _probe(learner.draws, seed, count, purpose, metric == "linf")


@cached(128)  # a long series costs more to evaluate than a small network to train
def _probe(data: Data, seed: int, count: int, purpose: str, sup: bool) -> Probe:
    dim, rng = data.recipe.dim or 1, stream(seed, purpose)
    if dim == 1 and purpose == "fitting":
        x = ((np.arange(count) + rng.uniform(0.4, 0.6)) / count)[:, None]
    else:
        sobol = SobolEngine(dim, scramble=True, seed=int(rng.integers(2**62)))
        x = sobol.draw(count, dtype=torch.float64).numpy()
    weights = np.ones(count)
    if sup:
        x = _with_boundary(x)
    else:
        if dim <= _CROWDED_DIMS:
            x, weights = _crowd(x)
        if data.inputs != "uniform":
            x, weights = _reweight(x, weights, data)
    return Probe(data.draw_target(seed), x, weights / weights.sum())


def _crowd(x: Array) -> tuple[Array, Array]:
    """A smooth map of the cube, five times as dense at the faces, and its Jacobian.

    Near a face, a fit of high order is freest to swing, and its error peaks.
    """
    angles = 2 * np.pi * x
    return x - 0.8 * np.sin(angles) / (2 * np.pi), (1 - 0.8 * np.cos(angles)).prod(axis=1)


def _with_boundary(x: Array) -> Array:
    """Points for the sup norm, which is the same under any inputs and often peaks on a face."""
    count, dim = x.shape
    reach = max(1 / count, 0.25 * count ** (-1 / dim) / dim)
    return np.clip((1 + 2 * reach) * _crowd(x)[0] - reach, 0, 1)


def _reweight(x: Array, weights: Array, data: Data) -> tuple[Array, Array]:
    """Importance sampling of density p from p + 1, since errors are largest where p is thin."""
    a, b = beta_parameters(data.inputs)
    x = np.vstack([x, data.distribute(x)])
    inner = x.clip(1e-300, 1 - 1e-16)
    log_density = (xlogy(a - 1, inner) + xlog1py(b - 1, -inner) - betaln(a, b)).sum(axis=1)
    return x, np.tile(weights, 2) * expit(log_density)
