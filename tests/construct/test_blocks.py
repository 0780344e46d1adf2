"""Each block of the constructions alone, against the function that it stands for."""

from itertools import product as combinations

import numpy as np
import pytest
import torch
from scipy import integrate

from ratecli.construct import blocks, stencils
from ratecli.construct.circuit import Circuit
from ratecli.construct.grid import Grid, Polynomials, monomials
from ratecli.construct.multiscale import grid_weights, locate, look_up
from ratecli.construct.theorems import Design
from ratecli.nets.dense import Architecture, Network, count_pieces, join
from ratecli.targets.expression import Expression

LINE = np.linspace(0, 1, 1001)[:, None]


@pytest.fixture(params=["tanh", "sigmoid", "gelu", "silu", "softplus"])
def activation(request):
    return request.param


def values(circuit, signal, x):
    """Each of the signal's values at each point, from the finished network."""
    networks = (circuit.network(signal[[row]]) for row in range(len(signal)))
    return np.array([network(torch.from_numpy(x)).numpy() for network in networks])


def scatter(dim):
    return np.random.default_rng(0).random((300, dim))


@pytest.mark.parametrize(("k", "bound"), [(1, 1e-13), (2, 1e-11), (3, 1e-10), (4, 1e-9), (7, 1e-7)])
def test_a_power(activation, k, bound):
    circuit = Circuit(1, activation)
    power = blocks.product(circuit, [2 * circuit.input - 1], (k,))
    assert values(circuit, power, LINE)[0] == pytest.approx((2 * LINE[:, 0] - 1) ** k, abs=bound)


def test_the_squares_weights_are_those_of_an_independent_solution():
    tanh = [-24.170145, -120.815818, -35.326932, -637.040576]
    assert stencils.power("tanh", 2).weights[::2] == pytest.approx(tanh)
    gelu = [94.584141, 85.818177, -33.511627, 149.332542]
    assert stencils.power("gelu", 2).weights[::2] == pytest.approx(gelu)


@pytest.mark.parametrize("powers", [(1, 1), (2, 1), (1, 1, 1), (2, 0, 2)])
def test_a_monomial(activation, powers):
    circuit, x = Circuit(len(powers), activation), scatter(len(powers))
    u = 2 * circuit.input - 1
    monomial = blocks.product(circuit, [u[[axis]] for axis in range(len(u))], powers)
    assert values(circuit, monomial, x)[0] == pytest.approx(
        ((2 * x - 1) ** powers).prod(1), abs=2e-9
    )
    assert circuit.network(monomial).architecture.width == blocks.product_width(activation, powers)


def test_indicators_are_sharp_off_their_bands_and_sum_to_one_everywhere(activation):
    circuit, edges, x = Circuit(1, activation), np.array([0.25, 0.6]), LINE[:, 0]
    found = values(
        circuit, blocks.indicators(blocks.steps(circuit, circuit.input, edges, 2**-6)), LINE
    )
    clear = abs(x - edges[:, None]).min(0) >= 2**-6
    assert found[:, clear] == pytest.approx(np.eye(3)[:, np.digitize(x[clear], edges)], abs=1e-13)
    assert found.sum(0) == pytest.approx(1, abs=1e-13)


@pytest.mark.parametrize("shifted", [False, True])
def test_the_position_within_a_coarse_cell(activation, shifted):
    circuit, x = Circuit(1, activation), scatter(1)
    (position,) = locate(circuit, [Grid(5, 2**-20, shifted)]).positions
    assert values(circuit, position, x)[0] == pytest.approx(
        (5 * x[:, 0] + shifted / 10) % 1, abs=1e-9
    )


@pytest.mark.parametrize(("dim", "cells"), [(1, 16), (2, 4), (3, 2)])
def test_a_random_table_is_stored_in_far_fewer_neurons_than_entries(activation, dim, cells):
    circuit, count = Circuit(dim, activation), cells**2
    table = np.random.default_rng(0).uniform(-1, 1, [count] * dim)
    (entry,) = look_up(circuit, locate(circuit, [Grid(cells, 2**-12)] * dim), table[None])
    centres = (np.indices(table.shape).reshape(dim, -1).T + 0.5) / count
    assert values(circuit, entry, centres)[0] == pytest.approx(table.ravel(), abs=1e-8)
    assert circuit.network(entry).architecture.width <= {1: 16, 2: 22, 3: 54}[dim] * cells**dim


def test_local_polynomials_reproduce_a_polynomial_on_every_cell():
    grids = [Grid(2, 0.01), Grid(2, 0.01, shifted=True)]
    fit = Polynomials.of(Expression("3 + (2*x1-1)*(2*x2-1) - (2*x2-1)^2/2", 2, None), grids, 2)
    truth = {(0, 0): 3, (1, 1): 1, (0, 2): -0.5}
    for powers, table in zip(monomials(2, 2), fit.coefficients, strict=True):
        assert table == pytest.approx(np.full((4, 6), truth.get(powers, 0)), abs=1e-12)


def test_a_local_polynomials_residual_is_orthogonal_to_its_degree():
    fit = Polynomials.of(Expression("exp(x1)", 1, None), [Grid(2, 0.01)], 1)
    for k in 0, 1:
        residual = integrate.quad(
            lambda x, k: (np.exp(x) - fit.at(np.array([[x]]), np.array([[2]]))[0]) * x**k,
            0.5,
            0.75,
            k,
        )
        assert residual[0] == pytest.approx(0, abs=1e-12)


def test_each_weight_vanishes_on_its_own_grids_bands(activation):
    copies = Design(activation, 7, 1, 3, 0).grids
    circuit, x = Circuit(1, activation), np.linspace(0, 1, 5001)[:, None]
    weights = values(circuit, grid_weights(circuit, locate(circuit, copies[0])), x)
    assert weights.sum(0) == pytest.approx(1, abs=1e-10)
    for weight, (grid,) in zip(weights, copies, strict=True):
        edges = np.append(grid.coarse_edges, grid.refined_edges)
        assert weight[abs(x - edges).min(1) <= grid.side / 8] == pytest.approx(0, abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tanh", "gelu"])
def test_a_networks_size_is_known_before_it_is_built(name):
    for depth, (dim, cells), degree in combinations(
        (6, 7), [(1, 1), (1, 5), (2, 2), (3, 1)], (0, 3)
    ):
        design = Design(name, depth, dim, cells, degree)
        network, _ = design.build(Expression("sin(x1)", dim, None))
        assert (network.architecture.hidden, network.architecture.depth) == (design.widths, depth)


@pytest.mark.parametrize("name", ["relu", "leaky_relu"])
@pytest.mark.parametrize("depth", [2, 3, 5])
def test_pieces_are_those_that_autograd_sees(name, depth):
    architecture, rng = Architecture(1, 6, depth, name), np.random.default_rng(depth)
    x = torch.linspace(0, 1, 200_001, dtype=torch.float64)[:, None]
    for _ in range(3):
        layers = [torch.from_numpy(rng.normal(size=shape)) for shape in architecture.shapes]
        layers[0][1] = -layers[0][0] * torch.from_numpy(rng.uniform(-0.2, 1.2, 6))
        for layer in layers[1:]:
            layer[-1] *= 0.1
        network = Network(architecture, join(layers))
        changes = int((network.gradient(x)[:, 0].diff().abs() > 1e-12).sum())
        assert count_pieces(network, 1000) == changes + 1


def test_kinks_that_cancel_are_no_pieces_and_too_many_are_not_counted():
    hidden = torch.tensor([[1.0, -1.0, 1.0], [-0.3, 0.3, -0.6]])
    network = Network(
        Architecture(1, 3, 2, "relu"), join([hidden, torch.tensor([[1.0], [-1], [2], [0]])])
    )
    assert (count_pieces(network, 10), count_pieces(network, 1)) == (2, None)
