"""The depth-6 network of Theorem 4.1, and the depth-7 network of Theorem 4.4."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ratecli.activations import properties
from ratecli.construct.blocks import product, product_width
from ratecli.construct.circuit import Circuit, stack
from ratecli.construct.grid import Grid, Polynomials, power_of_two
from ratecli.construct.multiscale import (
    grid_weights,
    locate,
    piecewise,
    piecewise_widths,
    weight_widths,
)
from ratecli.nets.dense import Network
from ratecli.targets.base import Target

# The thinnest steps that float64 can make. A ramp's is a difference of numbers of size 1/band.
_THINNEST = {"heaviside-like": 2.0**-44, "relu-like": 2.0**-36}


@dataclass(frozen=True)
class Design:
    activation: str
    depth: int
    dim: int
    cells: int
    degree: int

    @property
    def ideal_band(self) -> float:
        """Return the half-width that the coarse steps would have in exact arithmetic.

        Inside one, the polynomial of a cell up to 1/K away is used, and errs by K^-s. Depth 7 hides
        the bands. Depth 6 must make them so thin that they add only K^-2s to the L2 error.
        """
        return self.cells ** (-2.0 if self.depth == 7 else -2.0 * self.degree - 3) / 16

    @cached_property
    def grids(self) -> list[list[Grid]]:
        """Return each copy's grid on each axis. Depth 7 has a copy for each set of shifts."""
        band = max(power_of_two(self.ideal_band), _THINNEST[str(properties(self.activation).shape)])
        choices = itertools.product((False, True) if self.depth == 7 else (False,), repeat=self.dim)
        return [[Grid(self.cells, band, shifted) for shifted in shifts] for shifts in choices]

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """Return the widths of the hidden layers, without building them."""
        parts = [piecewise_widths(self.activation, grids, self.degree) for grids in self.grids]
        if self.depth == 6:
            return tuple(parts[0])
        parts.append(weight_widths(self.activation, self.dim, self.cells))
        blend = len(self.grids) * product_width(self.activation, (1, 1))
        return *map(sum, zip(*parts, strict=True)), blend

    def build(self, target: Target) -> tuple[Network, Polynomials]:
        """Return the network, and the polynomials that it should equal in each cell's middle."""
        circuit = Circuit(self.dim, self.activation)
        fits = [Polynomials.of(target, grids, self.degree) for grids in self.grids]
        places = [locate(circuit, grids) for grids in self.grids]
        copies = stack([piecewise(circuit, *pair) for pair in zip(places, fits, strict=True)])
        if self.depth == 6:
            return circuit.network(copies), fits[0]
        scale = float(np.max([fit.highest for fit in fits])) or 1.0
        blend = product(circuit, [copies / scale, grid_weights(circuit, places[0])])
        return circuit.network(scale * blend.sum()), fits[0]
