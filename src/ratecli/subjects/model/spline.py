"""Cubic splines with equally spaced knots on [0,1].

Against samples it is a P-spline: the second differences of the coefficients are penalised, and
both their number and the penalty are tuned. Against width it is least squares.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import LinAlgError, solveh_banded

from ratecli.arrays import Array
from ratecli.core.subject import Job
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.common.split import Split

_DEGREE = 3
_PENALTIES = 10.0 ** np.array([-12, -9, -6, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 2, 4])
_MOST_INTERVALS = 4096


def fit(learner: Learner, job: Job) -> Fitted | None:
    split = Split(learner, job.seed, job.size)
    if learner.against == "width":
        return next(_splines(split, job.size, [0.0]), None)
    most = min(len(split.weights), _MOST_INTERVALS)
    intervals = np.unique(np.sqrt(2.0 ** np.arange(2 * most.bit_length() - 1)).round().astype(int))
    splines = (one for k in intervals.tolist() for one in _splines(split, k + _DEGREE, _PENALTIES))
    return min(splines, key=split.score, default=None)


def _splines(split: Split, count: int, penalties: Sequence[float] | Array) -> Iterator[Fitted]:
    """One for each penalty. Beyond [0,1], where rows of a file may lie, it is constant."""
    (x, y), degree = split.training, min(_DEGREE, count - 1)
    knots = np.arange(-degree, count + 1) / (count - degree)
    design = BSpline.design_matrix(x[:, 0], knots, degree)
    weights = split.weights * count  # so that each coefficient's points weigh about 1
    gram = _bands(design.T @ (design * weights[:, None]), degree)
    unit = sparse.eye_array(count, format="csr")
    second = unit[2:] - 2 * unit[1:-1] + unit[:-2]
    roughness, pull = _bands(second.T @ second, degree), design.T @ (weights * (y - y.mean()))
    for penalty in penalties:
        with suppress(LinAlgError):
            coefficients = y.mean() + solveh_banded(gram + penalty * roughness, pull)
            yield _fitted(BSpline.construct_fast(knots, coefficients, degree), float(penalty))


def _bands(matrix: Any, degree: int) -> Array:
    """The upper diagonals of a symmetric sparse matrix, as `solveh_banded` takes them."""
    return np.array([np.pad(matrix.diagonal(k), (k, 0)) for k in range(degree, -1, -1)])


def _fitted(spline: BSpline, penalty: float) -> Fitted:
    evidence = {"parameters": len(spline.c), "penalty": penalty}
    return Fitted(lambda x: spline(x[:, 0].clip(0, 1)), evidence, lambda x: spline(x, nu=1))
