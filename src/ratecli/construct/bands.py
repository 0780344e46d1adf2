"""Points that resolve a construction's thin bands.

Random points miss the bands, and a uniform grid lands on them, so both misjudge the error many
times over.
"""

import numpy as np
import torch
from numpy.polynomial.legendre import leggauss
from torch.quasirandom import SobolEngine

from ratecli.arrays import Array, Mask
from ratecli.construct.theorems import Design
from ratecli.problems.metrics import Probe
from ratecli.targets.base import Target

_SCATTERED = 2**13  # points, in two dimensions or more
_IN_BANDS = 0.5  # the share of them that is aimed at a band
_ON_FACES = 0.1  # and at a face, for the sup norm


def panel_edges(design: Design) -> Array:
    """Return the edges of panels along one axis, on each of which the error is smooth."""
    # Depth 7 hides its bands, but its weights change within the cells.
    per_cell, per_coarse, per_refined = (2, 96, 10) if design.depth == 6 else (8, 24, 4)
    edges = [np.linspace(0, 1, per_cell * design.cells**2 + 1)]
    for grid in {grids[0] for grids in design.grids}:
        refined_band = grid.refined_band / design.cells
        edges.append(np.add.outer(grid.coarse_edges, grid.coarse_band * _graded(per_coarse)))
        edges.append(np.add.outer(grid.refined_edges, refined_band * _graded(per_refined)))
    return np.unique(np.concatenate(edges, axis=None).clip(0, 1))


def _graded(panels: int) -> Array:
    """Return panel edges on [-1,1] that are densest at the centre, where a step is steepest."""
    return np.sinh(np.linspace(-3, 3, panels + 1)) / np.sinh(3)


def gauss_probe(target: Target, edges: Array, points: int) -> Probe:
    """Return a composite Gauss rule on [0,1], plus the edges with no weight, for the sup norm."""
    nodes, weights = leggauss(points)
    half = np.diff(edges)[:, None] / 2
    x = np.append(edges[:-1, None] + half * (1 + nodes), edges)
    return Probe(target, x[:, None], np.append(half * weights, np.zeros_like(edges)))


def band_probe(target: Target, design: Design, sup: bool) -> Probe:
    edges = panel_edges(design)
    if design.dim == 1:
        return gauss_probe(target, edges, design.degree + 3)
    # A product rule would be too large. Each coordinate is instead drawn from the panels, with
    # those of the bands favoured, and weighted back.
    lengths, middles = np.diff(edges), (edges[1:] + edges[:-1]) / 2
    chances = lengths.copy()
    if design.depth == 6 and (coarse := in_coarse_band(design, middles[:, None])).any():
        chances += _IN_BANDS / design.dim * coarse / coarse.sum()
    levels = np.append(0, chances.cumsum()) / chances.sum()
    sobol = SobolEngine(design.dim, scramble=True, seed=0)
    unit = sobol.draw(_SCATTERED, dtype=torch.float64).cpu().numpy()
    if sup:
        unit = ((unit - 0.5) / (1 - _ON_FACES) + 0.5).clip(0, 1)
    panels = np.searchsorted(levels[1:-1], unit, side="right")
    weights = (lengths / np.diff(levels))[panels].prod(axis=1)
    return Probe(target, np.interp(unit, levels, edges), weights / weights.sum())


def in_coarse_band(design: Design, x: Array) -> Mask:
    """Say which of the points x, (n, dim), lie in a coarse band of the unshifted grid."""
    nearest = np.round(x * design.cells) / design.cells
    inner = (nearest > 0) & (nearest < 1)
    return np.asarray((inner & (abs(x - nearest) < design.grids[0][0].coarse_band)).any(axis=1))
