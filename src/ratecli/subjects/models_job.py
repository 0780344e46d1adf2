"""Fit the two classical baselines."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import LinAlgError, solveh_banded
from torch import Tensor

from ratecli.arrays import Array
from ratecli.nets.losses import Loss
from ratecli.problems.base import Split
from ratecli.subjects.learner import Fitted

_DEGREE = 3
_ROUGHNESSES = 10.0 ** np.array([-12, -9, -6, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 2, 4])
_MOST_INTERVALS = 4096
_SCALES = range(-24, 9)  # powers of sqrt(2), times the cube's diagonal
_PENALTIES = range(-26, 8)  # powers of 3
_SHARPNESSES = range(2, 15)  # powers of sqrt(2), which turn the fits of 0 and 1 into log odds
_LOW_RANK, _NEGLIGIBLE = 128, 1e-14
_HOPELESS = 3  # times the best score, past which no smaller scale is tried
_GAIN = 1.01  # the least by which a step of the local search must divide the score
_ENTRIES = 2**23  # of a kernel matrix between new points and the sample, at one time


# Cubic splines with equally spaced knots on [0,1].
#
# Against samples it is a P-spline: the second differences of the coefficients are penalised, and
# both their number and the penalty are tuned. Against width it is least squares.


def fit_spline(split: Split) -> Fitted | None:
    if split.is_exact:
        return next(_splines(split.loss(plain=True), split.size, [0.0]), None)
    loss = split.condensed()
    most = min(len(loss.y), _MOST_INTERVALS)
    intervals = np.unique(np.sqrt(2.0 ** np.arange(2 * most.bit_length() - 1)).round().astype(int))
    splines = (one for k in intervals.tolist() for one in _splines(loss, k + _DEGREE, _ROUGHNESSES))
    return _tuned(split, min(splines, key=split.score, default=None))


def _tuned(split: Split, best: Fitted | None) -> Fitted | None:
    return best and replace(best, evidence=best.evidence | {"selection": split.problem.selection})


def _splines(loss: Loss, count: int, penalties: Sequence[float] | Array) -> Iterator[Fitted]:
    """Fit a spline for each penalty, which is constant beyond [0,1], where rows may lie."""
    x, y, degree = loss.x, loss.y, min(_DEGREE, count - 1)
    knots = np.arange(-degree, count + 1) / (count - degree)
    design = BSpline.design_matrix(x[:, 0], knots, degree)
    weights = loss.weights * count  # so that each coefficient's points weigh about 1
    gram = _bands(design.T @ (design * weights[:, None]), degree)
    unit = sparse.eye_array(count, format="csr")
    second = unit[2:] - 2 * unit[1:-1] + unit[:-2]
    roughness, pull = _bands(second.T @ second, degree), design.T @ (weights * (y - y.mean()))
    for penalty in penalties:
        with suppress(LinAlgError):
            coefficients = y.mean() + solveh_banded(gram + penalty * roughness, pull)
            yield _fitted(BSpline.construct_fast(knots, coefficients, degree), float(penalty))


def _bands(matrix: Any, degree: int) -> Array:
    """Return the upper diagonals of a symmetric sparse matrix, as `solveh_banded` takes them."""
    return np.array([np.pad(matrix.diagonal(k), (k, 0)) for k in range(degree, -1, -1)])


def _fitted(spline: BSpline, penalty: float) -> Fitted:
    evidence = {"parameters": len(spline.c), "penalty": penalty}
    return Fitted(spline, lambda x: spline(x[:, 0].clip(0, 1)), evidence, lambda x: spline(x, nu=1))


# Ridge regression with the kernel exp(-|x - x'|^2 / (2 scale^2)), about the sample's mean.
#
# The penalty is added to the kernel matrix's diagonal. Where that matrix has a low rank, the score
# has many local minima, but one factorisation serves every penalty, so all are tried. Elsewhere
# each trial costs n^3, and a local search starts from the best settings for a quarter of the
# sample. Each class has a fit of its own, and a tuned factor turns these into log odds.


def fit_kernel(split: Split) -> Fitted | None:
    scale, penalty = _best(split, rows := len(split.loss().y))
    return _tuned(split, _Ridge(split, rows, scale).fitted(penalty))


def _best(split: Split, rows: int) -> tuple[int, int]:
    """Choose the scale and the penalty, for the first `rows` of the sample."""
    found: dict[int, tuple[float, int]] = {}  # at each scale, the best score and its penalty
    guess = 0

    def at(scale: int, ridge: "_Ridge | None" = None) -> float:
        if scale not in found:
            near = found.get(scale + 1) or found.get(scale - 1) or (0, guess)
            found[scale] = (ridge or _Ridge(split, rows, scale)).best(near[1])
        return found[scale][0]

    for scale in _SCALES[::-2]:
        if not (ridge := _Ridge(split, rows, scale)).low_rank:
            start, guess = _best(split, max(_LOW_RANK, rows // 4))
            _descend(at, start, _SCALES)
            break
        if at(scale, ridge) > _HOPELESS * min(found.values())[0]:
            break
    scale = _descend(at, min(found, key=at), _SCALES)
    return scale, found[scale][1]


@dataclass(frozen=True)
class KernelRidge:
    """Saved models hold it, so its fields and its place must stay."""

    centres: Tensor
    length: float
    factor: Tensor | None  # of the centres' kernel matrix, if they are the pivots of a low rank
    weights: Tensor  # (centres, outputs)
    mean: Tensor
    classes_: Any = None

    def features(self, x: Tensor) -> Tensor:
        values = _kernel(x, self.centres, self.length)
        if self.factor is None:
            return values
        return torch.linalg.solve_triangular(self.factor, values, upper=True, left=False)

    def outputs(self, x: Array) -> Array:
        parts = torch.tensor(x).split(max(1, _ENTRIES // len(self.weights)))
        return self.from_features(map(self.features, parts))

    def from_features(self, parts: Iterable[Tensor]) -> Array:
        outputs = torch.cat([part @ self.weights + self.mean for part in parts]).numpy()
        return outputs[:, 0] if self.classes_ is None else outputs

    def predict(self, x: Array) -> Any:
        outputs = self.outputs(x)
        return outputs if self.classes_ is None else self.classes_[outputs.argmax(axis=1)]

    def predict_proba(self, x: Array) -> Array:
        return torch.tensor(self.outputs(x)).softmax(1).numpy()


def _kernel(a: Tensor, b: Tensor, length: float) -> Tensor:
    distances = torch.cdist(a, b, compute_mode="donot_use_mm_for_euclid_dist")
    return distances.square_().mul_(-0.5 / length**2).clamp_(min=-300).exp_()


class _Ridge:
    def __init__(self, split: Split, rows: int, scale: int) -> None:
        self.split, x, y = split, (loss := split.loss()).x, loss.y
        y = np.eye(split.classes)[y[:rows].astype(int)] if split.classes else y[:rows, None]
        self.x, self.mean = torch.tensor(x[:rows]), torch.tensor(y.mean(axis=0))
        self.y, self.length = torch.tensor(y) - self.mean, math.sqrt(x.shape[1] * 2.0**scale)
        self._sharpness = 6
        self._last: tuple[Array, Tensor] | None = None

    def best(self, guess: int) -> tuple[float, int]:
        @cache
        def score(penalty: int) -> float:
            return self.split.score(found) if (found := self.fitted(penalty)) else math.inf

        penalty = (
            min(_PENALTIES, key=score) if self.low_rank else _descend(score, guess, _PENALTIES)
        )
        return score(penalty), penalty

    def fitted(self, power: int) -> Fitted | None:
        """Fit it, or return None if rounding leaves the matrix singular."""
        penalty = 3.0**power
        if self.low_rank:
            left, singular, right = self._spectrum
            weights = right.T @ ((singular / (singular**2 + penalty))[:, None] * (left.T @ self.y))
            factor, pivots = self.low_rank
            model = KernelRidge(self.x[pivots], self.length, factor[:, pivots], weights, self.mean)
        else:
            factor, failed = torch.linalg.cholesky_ex(self._matrix.fill_diagonal_(1 + penalty).mT)
            if failed:
                return None
            half = torch.linalg.solve_triangular(factor, self.y, upper=False)
            weights = torch.linalg.solve_triangular(factor.mT, half, upper=True)
            model = KernelRidge(self.x, self.length, None, weights, self.mean)
        evidence = {"parameters": len(self.y), "scale": self.length, "penalty": penalty}
        if not (labels := self.split.labels):
            return Fitted(model, partial(self.predict, model), evidence)

        def sharpened(power: int) -> Fitted:
            k = math.sqrt(2.0**power)
            sharp = replace(
                model, weights=k * weights, mean=k * self.mean, classes_=np.array(labels)
            )
            return Fitted(sharp, partial(self.predict, sharp), evidence)

        score = cache(lambda power: self.split.score(sharpened(power)))
        self._sharpness = _descend(score, self._sharpness, _SHARPNESSES)
        return sharpened(self._sharpness)

    @cached_property
    def low_rank(self) -> tuple[Tensor, list[int]] | None:
        """Return a pivoted Cholesky factor, (rank, rows), and its pivots, if the rank is low."""
        factor, pivots = self.x.new_zeros(_LOW_RANK, len(self.y)), list[int]()
        left = self.x.new_ones(len(self.y))  # of the diagonal
        while left[pivot := int(left.argmax())] > _NEGLIGIBLE:
            if (rank := len(pivots)) == _LOW_RANK:
                return None
            row = (
                _kernel(self.x[pivot, None], self.x, self.length)[0]
                - factor[:rank, pivot] @ factor[:rank]
            )
            factor[rank] = row / left[pivot].sqrt()
            left -= factor[rank] ** 2
            left[pivot] = 0
            pivots.append(pivot)
        return factor[: len(pivots)], pivots

    @cached_property
    def _spectrum(self) -> tuple[Tensor, Tensor, Tensor]:
        assert self.low_rank is not None
        return torch.linalg.svd(self.low_rank[0].T, full_matrices=False)

    @cached_property
    def _matrix(self) -> Tensor:
        return _kernel(self.x, self.x, self.length)

    def predict(self, model: KernelRidge, x: Array) -> Array:
        """Every penalty meets the same points in turn, so their features are kept."""
        if len(x) * len(model.weights) > _ENTRIES:
            return model.outputs(x)
        if not self._last or self._last[0] is not x:
            self._last = x, model.features(torch.tensor(x))
        return model.from_features(self._last[1:])


def _descend(score: Callable[[int], float], start: int, allowed: range) -> int:
    """Walk to a value that no neighbour clearly beats, going upward from a failure."""
    while math.isinf(score(start)) and start + 1 in allowed:
        start += 1
    for step in -1, 1:
        while start + step in allowed and _GAIN * score(start + step) < score(start):
            start += step
    return start
