"""The built-in families of targets."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from ratecli.arrays import Array
from ratecli.errors import InputError, flag
from ratecli.settings.curve import DERIVATIVES
from ratecli.targets.base import Target
from ratecli.targets.tabulated import Tabulated
from ratecli.wording import count

FOURIER_FEATURES = 50
SOBOLEV_TERMS = 2047
LACUNARY_OCTAVES = 16
TEACHER_WIDTH = 600
_COSINES_AT_ONCE = 2**17
_WORTH_A_TABLE = 1024  # points, beyond which a long series is read from a table


@dataclass(eq=False)
class Series(Target):
    """The sum over j of amplitudes[j] cos(frequencies[j] . x + phases[j]).

    With a finite smoothness it stands for an endless series, cut short.
    """

    description: str
    smoothness: float
    frequencies: Array  # (terms, dim)
    amplitudes: Array
    phases: Array
    intrinsic_dim: int | None = None

    def __post_init__(self) -> None:
        self.dim = self.frequencies.shape[1]

    @property
    def last_frequency(self) -> float:
        """Return the highest frequency, in half-waves per unit length."""
        return float(np.linalg.norm(self.frequencies, axis=1).max() / np.pi)

    def omitted(self, derivatives: int) -> float:
        """Return the L2 norm of the terms that were cut off the series, or of their derivatives.

        Each omitted octave has 4^-(s - derivatives) times the energy of the one before it.
        """
        if self.smoothness <= derivatives:
            return math.inf
        radii = np.linalg.norm(self.frequencies, axis=1)
        energies = (self.amplitudes * radii**derivatives) ** 2 / 2
        ratio = 4.0 ** (derivatives - self.smoothness)
        return math.sqrt(energies[radii > 0.5001 * radii.max()].sum() * ratio / (1 - ratio))

    # einsum, unlike BLAS, starts no threads, and its sums do not depend on the number of points.
    def _values(self, x: Array) -> Array:
        if len(x) > _WORTH_A_TABLE and self._ridge and abs(x - 0.5).max() <= 0.5:
            direction, table = self._ridge
            return table(np.einsum("nk,k->n", x, direction))
        parts = [np.einsum("nj,j->n", np.cos(t), self.amplitudes) for t in self._angles(x)]
        return np.concatenate(parts)

    @cached_property
    def _ridge(self) -> tuple[Array, Tabulated] | None:
        """Return the direction and a table of values, for a long series that varies along one."""
        if (self.intrinsic_dim or self.dim) > 1 or len(self.phases) < SOBOLEV_TERMS:
            return None
        direction = self.frequencies[-1] / np.linalg.norm(self.frequencies[-1])
        ends = direction.clip(max=0).sum(), direction.clip(min=0).sum()
        along = self.frequencies @ direction
        return direction, Tabulated.of(along, self.amplitudes, self.phases, *ends)

    def _gradient(self, x: Array) -> Array:
        factors = -self.amplitudes * self.frequencies.T
        return np.concatenate([np.einsum("nj,kj->nk", np.sin(t), factors) for t in self._angles(x)])

    def _hessian(self, x: Array) -> Array:
        factors = -self.amplitudes * self.frequencies.T[:, None] * self.frequencies.T
        return np.vstack([np.einsum("nj,klj->nkl", np.cos(t), factors) for t in self._angles(x)])

    def _laplacian(self, x: Array) -> Array:
        return self._of_laplacian._values(x)

    @cached_property
    def _of_laplacian(self) -> "Series":
        return replace(self, amplitudes=-self.amplitudes * np.square(self.frequencies).sum(1))

    def _angles(self, x: Array) -> Iterator[Array]:
        rows = max(1, _COSINES_AT_ONCE // len(self.phases))
        by_axis = np.ascontiguousarray(self.frequencies.T)
        for first in range(0, len(x), rows):
            yield np.einsum("nk,kj->nj", x[first : first + rows], by_axis) + self.phases


def is_resolved(target: Target, freedom: float, error: float, metric: str) -> bool:
    """Say whether a fit could tell a truncated series from the endless one that it stands for.

    It could with a degree of freedom for every half-wave, or with an error near what is omitted.
    """
    if not isinstance(target, Series) or target.smoothness == math.inf:
        return False
    norm = math.sqrt(error) if metric == "mse" else error
    omitted = target.omitted(derivatives=DERIVATIVES.get(metric, 0))
    dim = target.intrinsic_dim or target.dim
    return bool(freedom ** (1 / dim) >= target.last_frequency) or norm < 2 * omitted


def fourier(dim: int, smoothness: float, rng: Generator, frequency_scale: float = 1.0) -> Series:
    """Draw random Fourier features of the Gaussian kernel, with mean square 1 on average."""
    terms = FOURIER_FEATURES
    return Series(
        f"{terms} random Fourier features",
        smoothness,
        frequencies=frequency_scale * rng.standard_normal((terms, dim)),
        amplitudes=rng.standard_normal(terms) * math.sqrt(2 / terms),
        phases=rng.uniform(0, 2 * np.pi, terms),
    )


def sobolev(dim: int, smoothness: float, rng: Generator) -> Series:
    """Draw a series whose energy at frequency k is k^(-2s-1) dk, in random directions.

    In one dimension that is the sum of k^(-s-1/2) cos(pi k x + phase) over whole k. In more, an
    octave gets as many terms as the half lattice has points in it, up to a limit.
    """
    log_half_ball = dim / 2 * math.log(math.pi) - math.lgamma(dim / 2 + 1) - math.log(2)
    most = 1024 if dim == 1 else 400
    radii: list[float] = []
    spacings: list[float] = []
    low = 1
    while True:
        log_lattice = log_half_ball + math.log((2 * low) ** dim - low**dim)
        terms = most if dim > 8 else round(min(most, math.exp(log_lattice)))
        if len(radii) + terms > SOBOLEV_TERMS:
            break
        radii.extend(np.linspace(low, 2 * low, terms, endpoint=False))
        spacings.extend([low / terms] * terms)
        low *= 2
    amplitudes = np.array(radii) ** (-smoothness - 0.5) * np.sqrt(spacings)
    return _scatter("a random Sobolev series", dim, smoothness, np.array(radii), amplitudes, rng)


def compositional(
    dim: int, smoothness: float, rng: Generator, intrinsic_dim: int | None = None
) -> Series:
    """Draw g(Ux), for a Sobolev series g in few dimensions and a random U with orthonormal rows."""
    inner = within(dim, intrinsic_dim or 1)
    g, directions = sobolev(inner, smoothness, rng), rng.standard_normal((dim, inner))
    frequencies = g.frequencies @ np.linalg.qr(directions)[0].T
    description = f"{g.description} in {count(inner, 'random direction')}"
    return Series(description, smoothness, frequencies, g.amplitudes, g.phases, inner)


def within(dim: int, inner: int) -> int:
    if inner > dim:
        raise InputError(
            f"{flag.intrinsic_dim} {inner} is above the dimension, {dim}. Raise {flag.dim}."
        )
    return inner


def lacunary(dim: int, smoothness: float, rng: Generator) -> Series:
    """Draw Weierstrass's series: `dim` waves of frequency 2^m and amplitude 2^(-ms) for each m."""
    radii = np.repeat(2.0 ** np.arange(LACUNARY_OCTAVES), dim)
    amplitudes = radii**-smoothness / math.sqrt(dim)
    return _scatter("a random lacunary series", dim, smoothness, radii, amplitudes, rng)


def _scatter(
    description: str, dim: int, smoothness: float, radii: Array, amplitudes: Array, rng: Generator
) -> Series:
    """Give each wave a random direction and phase."""
    directions = rng.standard_normal((len(radii), dim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    phases = rng.uniform(0, 2 * np.pi, len(radii))
    return Series(description, smoothness, np.pi * radii[:, None] * directions, amplitudes, phases)


@dataclass(eq=False)
class Cusp(Target):
    """The function |x - centre|^s, of smoothness s at the centre and analytic elsewhere.

    For even s that would be a polynomial, so one factor of |x - centre| becomes x1 - centre1.
    """

    smoothness: float
    centre: Array
    description = "a cusp at a random point"

    def __post_init__(self) -> None:
        self.dim = len(self.centre)

    def _values(self, x: Array) -> Array:
        offset = x - self.centre
        distance: Array = np.linalg.norm(offset, axis=1)
        if self.smoothness % 2:
            return distance**self.smoothness
        return offset[:, 0] * distance ** (self.smoothness - 1)

    def _gradient(self, x: Array) -> Array:
        s, offset = self.smoothness, x - self.centre
        distance: Array = np.sqrt(np.square(offset).sum(axis=1, keepdims=True))
        radial: Array = np.divide(offset, distance, out=np.zeros_like(offset), where=distance > 0)
        if s % 2:
            return s * distance ** (s - 1) * radial
        return distance ** (s - 1) * (np.eye(1, self.dim) + (s - 1) * radial[:, :1] * radial)


def cusp(dim: int, smoothness: float, rng: Generator) -> Cusp:
    return Cusp(smoothness, rng.uniform(0.25, 0.75, dim))


@dataclass(eq=False)
class Quadratic(Target):
    dim: int
    smoothness = math.inf
    description = "the sum of squares"

    def _values(self, x: Array) -> Array:
        return np.asarray(np.square(x).sum(axis=1))

    def _gradient(self, x: Array) -> Array:
        return 2 * x


@dataclass(eq=False)
class Teacher(Target):
    """A ReLU network without biases, of the first few coordinates of x - 1/2, plus `shift`.

    This is Sharma and Kaplan's teacher (arXiv 2004.10802).
    """

    dim: int
    smoothness: float | None
    layers: list[Array]
    shift: float = 0.0
    description, is_stated = "a random ReLU network", True

    def __post_init__(self) -> None:
        self.intrinsic_dim = len(self.layers[0])

    def _values(self, x: Array) -> Array:
        first, second, last = self.layers
        parts = np.array_split(x[:, : len(first)] - 0.5, len(x) // 512 + 1)
        values = [((part @ first).clip(0) @ second).clip(0) @ last for part in parts]
        return np.concatenate(values)[:, 0] + self.shift

    def _gradient(self, x: Array) -> Array:
        first, second, last = self.layers
        sums = (x.real[:, : len(first)] - 0.5) @ first
        slopes = (((sums.clip(0) @ second > 0) * last.T) @ second.T * (sums > 0)) @ first.T
        return np.pad(slopes, ((0, 0), (0, self.dim - len(first))))


def teacher(
    dim: int, smoothness: float | None, rng: Generator, intrinsic_dim: int | None = None
) -> Teacher:
    """Draw weights of variance 1 / fan in, and give the output the mean 0 and the deviation 1."""
    inner = within(dim, intrinsic_dim or dim)
    shapes = pairwise([inner, TEACHER_WIDTH, TEACHER_WIDTH, 1])
    layers = [rng.standard_normal(shape) / math.sqrt(shape[0]) for shape in shapes]
    values = Teacher(dim, smoothness, layers)(rng.random((2048, inner)))
    layers[-1] /= values.std()
    return Teacher(dim, smoothness, layers, -float(values.mean() / values.std()))
