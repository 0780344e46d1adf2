"""The paper's explicit networks, assembled from small blocks into plain dense layers.

Sums cost no layer. Powers cost one, as central differences of the activation, and products come
from powers, as yz = ((y+z)/2)^2 - ((y-z)/2)^2. A step is a steep sigmoid or two ramps, and switches
within a thin band. K^2d cells cannot have a neuron each, so a cell is addressed by its coarse cell
and its place within that. The hidden layers compute:

1. steps at the coarse edges, and so the position within a coarse cell;
2. the coarse cells' indicators, and steps of that position;
3. each place's coefficients in this coarse cell, and the places' indicators;
4. their products, which sum to this cell's coefficients, and the monomials;
5. coefficients times monomials.

Depth 7 blends 2^d copies on shifted grids, with weights that vanish on each one's bands.

This departs from the paper in five ways:

- Differences use several points and long strides. With one, rounding stalls the error near 1e-6.
- A step's steepness is a constant over its band, as these activations have exponential tails.
- Coarse and fine bands have their own widths, indicators sum to 1 in them, and polynomials are in
  2x - 1, so that blends are accurate too.
- Projection replaces the averaged Taylor polynomial, so no derivative is needed.
- Monomials are formed late, and each second weight is 1 less the first.
"""
