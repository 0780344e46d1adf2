"""The law in two sizes, error = E + A a^-alpha + B b^-beta, with little heed to outliers."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ratecli.arrays import ROUND_OFF, Array

STEEPEST = 20  # exponent. A term that falls faster is gone by the second size
_STARTS = np.geomspace(0.05, 8, 10)  # exponents
_TRIED = 3  # of the best pairs of those
_MOST_POINTS = 2000  # from which a start is chosen
_DEVIATION = 1.4826  # of a normal distribution, over the median of its distances from the mean


@dataclass(frozen=True, eq=False)
class JointLaw:
    """It takes positions x of shape (N, 2), measured from `centre`, and gives log errors.

    The parameters are the two exponents, the logs of the two terms at the centre, and any floor.
    The last three are in units of exp(`unit`).
    """

    parameters: Array
    centre: Array
    unit: float

    @property
    def alphas(self) -> Array:
        return self.parameters[:2]

    @property
    def log_constants(self) -> Array:
        return self.parameters[2:4] + self.unit + self.alphas * self.centre

    @property
    def floor(self) -> float | None:
        return float(self.parameters[4] * np.exp(self.unit)) if len(self.parameters) > 4 else None

    def __call__(self, x: Array) -> Array:
        return self.unit + np.log(self._terms(x).sum(axis=1) + self.parameters[4:].sum())

    def tangents(self, x: Array) -> Array:
        """The derivatives of the log error in the parameters."""
        terms, floor = self._terms(x), np.ones((len(x), len(self.parameters) - 4))
        columns = np.hstack([(self.centre - x) * terms, terms, floor])
        return columns * np.exp(self.unit - self(x))[:, None]

    def _terms(self, x: Array) -> Array:
        return np.exp(np.clip(self.parameters[2:4] - self.alphas * (x - self.centre), -300, 300))


def fit_joint(x: Array, y: Array, has_floor: bool) -> tuple[JointLaw, float]:
    """The law, and the residual near which its loss turns smoothly from square to linear."""
    from scipy.optimize import least_squares, nnls

    def law(parameters: Array) -> JointLaw:
        return JointLaw(parameters, x.mean(axis=0), float(y.min()))

    def descend(start: Array, turn: float) -> tuple[float, Array]:
        found = np.errstate(all="ignore")(least_squares)(
            lambda p: law(p)(x) - y,
            start,
            lambda p: law(p).tangents(x),
            bounds=(
                [0, 0, -np.inf, -np.inf, 0][: len(start)],
                [STEEPEST] * 2 + [np.inf] * (len(start) - 2),
            ),
            loss="soft_l1",
            f_scale=turn,
            x_scale="jac",
            ftol=1e-12,
            xtol=1e-12,
            gtol=1e-14,
            max_nfev=200,
        )
        return found.cost, found.x

    def turn_at(parameters: Array) -> float:
        """The smallest residuals are passed over, as the fit has made as many of them small."""
        residuals = np.sort(abs(law(parameters)(x) - y))[len(parameters) // 2 :]
        return max(_DEVIATION * float(np.median(residuals)), ROUND_OFF)

    some = slice(None, None, 1 + len(y) // _MOST_POINTS)
    starts = []
    for alphas in product(_STARTS, repeat=2):  # given these, the relative error is linear
        powers = np.exp(np.clip(np.multiply(alphas, x.mean(axis=0) - x[some]), -100, 100))
        columns = np.hstack([powers, np.ones((len(powers), int(has_floor)))])
        constants, misfit = nnls(columns * np.exp(y.min() - y[some, None]), np.ones(len(powers)))
        terms = np.maximum(constants[:2], 1e-3 / powers.max(axis=0))
        starts.append((misfit, [*alphas, *np.log(terms), *constants[2:] + 1e-6]))
    best = [np.array(start) for _, start in sorted(starts)[:_TRIED]]
    turn = turn_at(best[0])
    _, parameters = min((descend(start, turn) for start in best), key=lambda found: found[0])
    for _ in range(3):
        _, parameters = descend(parameters, turn := turn_at(parameters))
    return law(parameters), turn
