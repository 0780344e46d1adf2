"""Ridge regression on every product of two sets of functions, in the memory of one triangle.

With h of size p and gates of size q, the model is the sum of g[i, j] h[i] gates[j], over all
their channels. Its matrix F has p q columns, and is never held whole. Blocks of its rows are folded
into the R of a QR factorisation, and F is applied through its two factors. For any values v, the
fit is then found by

    R'R (new g - g) = F'(v - F g) - ridge^2 g

One such step loses as many digits as normal equations would. But R is accurate, so each further
step wins most of them back.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ratecli.nets.losses import Loss
from ratecli.nets.signals import outer

Factors = Callable[[Loss], tuple[Tensor, Tensor]]  # h and the gates at its points, as signals

_LIGHTEST = 1e-12  # ridge, for factors of about size 1
_NUMBERS_AT_ONCE = 2**23
_PANEL = 128  # columns
_REFINEMENTS = 3


class Products:
    """A regression whose ridge starts as light as the arithmetic allows, and can only be raised."""

    def __init__(self, loss: Loss, factors: Factors) -> None:
        self._loss = loss
        self._h, self._gates = (factor.double() for factor in factors(loss))
        count = self._h.shape[-1] * self._gates.shape[-1]
        self.ridge = _LIGHTEST
        self._triangle = self._h.new_zeros(count + 1, count + 1)  # the last column is y's
        self._triangle.diagonal()[:-1] = self.ridge
        for part in loss.parts(max(_PANEL, _NUMBERS_AT_ONCE // count)):
            products = outer(*(factor.double() for factor in factors(part)))
            fold(self._triangle, part.rows(torch.column_stack([products, part.y])))

    @property
    def least(self) -> float:
        """Return the root of the least penalised loss, which no heavier ridge can get below."""
        return abs(self._triangle[-1, -1].item())

    def raise_ridge(self, ridge: float) -> None:
        if ridge > self.ridge:
            fold(self._triangle, self._triangle[:0], math.sqrt(ridge**2 - self.ridge**2))
            self.ridge = ridge

    def fit(self) -> Tensor:
        """Return the weights g, (p, q), that fit the loss's own values."""
        last = torch.zeros_like(self._triangle[:, -1:])
        last[-1] = -self._triangle[-1, -1]  # which makes the solution's last entry -1
        found = torch.linalg.solve_triangular(self._triangle, last, upper=True)
        return found[:-1].view(self._h.shape[-1], -1).to(self._loss.y)

    def corrected(self, g: Tensor, misfit: Tensor) -> Tensor:
        """Return the weights that fit the values of g's fit plus `misfit`."""
        g, misfit = g.double(), misfit.double()
        for _ in range(_REFINEMENTS):
            pulls = self._gates * self._weighed(misfit)[:, None]
            pull = self._h.flatten(0, 1).T @ pulls.flatten(0, 1) - self.ridge**2 * g
            step = self._solve(pull.flatten()).view_as(g)
            g, misfit = g + step, misfit - ((self._h @ step) * self._gates).sum((0, 2))
        return g.to(self._loss.y)

    def _solve(self, pull: Tensor) -> Tensor:
        """Solve R'R x = pull. y's column is stepped over, as a slice of R would be copied."""
        padded = torch.cat([pull, pull.new_zeros(1)])[:, None]
        half = torch.linalg.solve_triangular(self._triangle.T, padded, upper=False)
        half[-1] = 0
        return torch.linalg.solve_triangular(self._triangle, half, upper=True)[:-1, 0]

    def _weighed(self, values: Tensor) -> Tensor:
        """Return half the gradient of the sum of squares of these values' rows."""
        values = values.detach().requires_grad_()
        return torch.autograd.grad(self._loss.rows(values[:, None]).square().sum() / 2, values)[0]


def fold(triangle: Tensor, rows: Tensor, ridge: float = 0.0) -> None:
    """Overwrite R with that of [R; rows; ridge I], where I lacks the last column.

    Householder's method goes a panel at a time, and so passes over the zeros of R and of I.
    """
    count = len(triangle)
    for first in range(0, count, _PANEL):
        top = triangle[first : first + _PANEL, first:]
        size = len(top)
        penalty = top.new_zeros(min(size, count - 1 - first) if ridge else 0, count - first)
        stacked = torch.cat([top.T, rows.T, penalty.fill_diagonal_(ridge).T], dim=1).T
        reflectors, scales = torch.geqrf(stacked[:, :size])
        rest = torch.ormqr(reflectors, scales, stacked[:, size:], transpose=True)
        top[:, :size], top[:, size:], rows = reflectors[:size].triu(), rest[:size], rest[size:]
    last = triangle[-1, -1]  # is 0 for an exact fit, which would leave the triangle singular
    last.masked_fill_(last == 0, torch.finfo(triangle.dtype).tiny ** 0.25)
