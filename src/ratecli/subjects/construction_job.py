"""Build one explicit network, and measure it."""

import math
import sys
from dataclasses import dataclass, replace

import numpy as np

from ratecli.arrays import Array
from ratecli.construct import bands
from ratecli.construct.folds import fold_widths, folded_square
from ratecli.construct.grid import Polynomials
from ratecli.construct.theorems import Design
from ratecli.nets.balls import Ball, norms
from ratecli.nets.dense import Architecture, Network, count_pieces
from ratecli.nets.devices import VERSIONS, pinned_arithmetic
from ratecli.problems import metrics
from ratecli.problems.approximation import Approximation
from ratecli.problems.metrics import Probe
from ratecli.settings.curve import Model
from ratecli.subjects.base import Job, Result
from ratecli.subjects.learner import Fitted
from ratecli.subjects.network_job import as_fitted
from ratecli.targets.families import is_resolved

_SPOT_CHECKS = 256

_MARGIN = 2  # an error within this multiple of float64's part is at the floor

_ROUNDING = 16 * math.ulp(1)


@dataclass(frozen=True)
class Blueprint:
    problem: Approximation
    model: Model
    cells: int
    degree: int

    @property
    def _design(self) -> Design:
        return Design(
            self.model.activation, self.model.depth, self.problem.dim, self.cells, self.degree
        )

    @property
    def _folded_pieces(self) -> int | None:
        """ReLU is folded, and the smooth activations follow the theorems."""
        return self.cells ** (self.model.depth - 1) if self.model.activation == "relu" else None

    def parameters(self, most: float) -> int:
        """Count them without building it. Past `most`, this may be just a lower bound."""
        activation, depth, d = self.model.activation, self.model.depth, self.problem.dim
        if self._folded_pieces:
            return Architecture.uneven(1, fold_widths(depth, self.cells), activation).parameters
        # In each copy, two layers hold a product of d factors for each cell, and two each monomial.
        copies = 2**d if depth == 7 else 1
        least = (copies * max((2 * self.cells) ** d, math.comb(self.degree + d, d))) ** 2
        if d > 3 and least > most:
            return least
        return Architecture.uneven(d, self._design.widths, activation).parameters

    def fitted(self, seed: int) -> Fitted:
        if self._folded_pieces:
            return as_fitted(self._folded(), Ball())
        return as_fitted(self._design.build(self.problem.draws.draw_target(seed))[0], Ball())

    @pinned_arithmetic()
    def measure(self, job: Job, device: str) -> Result:
        target, metric = self.problem.draws.draw_target(job.seed), self.problem.metric
        if count := self._folded_pieces:
            network = _on(device, self._folded())
            probe = bands.gauss_probe(target, np.linspace(0, 1, count + 1), 3)
            rounding, pieces, freedom = _ROUNDING, count_pieces(network, max(2 * count, 10**6)), 0
        else:
            design, sup = self._design, metric == "linf"
            network, polynomials = design.build(target)
            network, probe = _on(device, network), bands.band_probe(target, design, sup)
            rounding = math.hypot(
                _stray(network, polynomials, sup), _thickness(network, design, probe)
            )
            pieces, freedom = None, polynomials.coefficients.size
        resolution = max((_MARGIN * rounding) ** (2 if metric == "mse" else 1), sys.float_info.min)
        error, reached = metrics.error(network, probe, metric), norms(network.theta)
        width = network.architecture.width
        row = job.row(
            error or resolution if math.isfinite(error) else None,
            parameters=len(network.theta),
            norm_linf=reached["linf"],
            norm_l2=reached["l2"],
            resolution=resolution,
            series_resolved=is_resolved(target, freedom, error, metric),
            pieces=pieces,
            cells=self.cells,
            lower_bound=self.problem.least_error(replace(self.model, width=width), target),
            depth=network.architecture.depth,
        )
        return Result(replace(row, size=width), device=device, versions=VERSIONS)

    def line_of_points(self) -> Array:
        """Return points along x1 that show every band, with the other inputs in mid-cell."""
        if count := self._folded_pieces:
            return np.linspace(0, 1, 12 * min(count, 2000) + 1)[:, None]
        edges = bands.panel_edges(self._design)
        along = np.interp(np.arange(0, len(edges) - 0.9, 0.25), np.arange(len(edges)), edges)
        along = np.union1d(along, np.linspace(0, 1, 2049))
        x = np.full((len(along), self.problem.dim), (self.cells**2 // 2 + 0.5) / self.cells**2)
        x[:, 0] = along
        return x

    def _folded(self) -> Network:
        return folded_square(self.model.depth, self.cells, self.problem.metric == "linf")


def _on(device: str, network: Network) -> Network:
    return replace(network, theta=network.theta.to(device))


def _stray(network: Network, polynomials: Polynomials, sup: bool) -> float:
    """Measure how far the network is from its polynomials, near the middles of some cells."""
    rng, (count, *others) = np.random.default_rng(0), polynomials.coefficients.shape[1:]
    cells = rng.integers(count, size=(_SPOT_CHECKS, 1 + len(others)))
    x = (cells + rng.uniform(0.4, 0.6, cells.shape)) / count
    stray = network.predict(x) - polynomials.at(x, cells)
    size = abs(stray).max() if sup else np.sqrt(np.mean(stray**2))
    return max(float(size), _ROUNDING * (polynomials.highest or 1))


def _thickness(network: Network, design: Design, probe: Probe) -> float:
    """Estimate the L2 error from coarse bands which float64 cannot make thin enough."""
    excess = 1 - design.ideal_band / design.grids[0][0].coarse_band
    if excess <= 0:
        return 0
    inside = bands.in_coarse_band(design, probe.x)
    bands_alone = Probe(probe.target, probe.x[inside], excess * probe.weights[inside])
    return metrics.error_at(network, bands_alone, "l2")
