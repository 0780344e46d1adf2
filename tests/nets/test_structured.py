"""The structured starts of deep networks, against independent fits and closed forms."""

import numpy as np
import pytest
import torch
from scipy.interpolate import make_lsq_spline

from ratecli.nets import creases, frames, pairs, products, splines
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.losses import Loss, WithQuotients
from ratecli.nets.products import Products


def midpoints(count):
    return (torch.arange(count, dtype=torch.float64)[:, None] + 0.5) / count


def evenly_weighted(x, y):
    return Loss(x, y, torch.full_like(y, 1 / len(y)))


def least_error(architecture, networks, loss):
    return min(loss.at(architecture.output(theta, loss.x)) for theta in networks) ** 0.5


X = midpoints(600)
CHIRP = evenly_weighted(X, torch.sin(25 * X[:, 0] ** 2))


def factors(loss):
    """20 x 9 products, which are more than one panel."""
    x = loss.x[None]
    return torch.cos(np.pi * x * torch.arange(20)), torch.cos(20 * np.pi * x * torch.arange(9))


def ridge_regression(loss, values, ridge):
    (h,), (gates,) = factors(loss)
    matrix = loss.rows((h[:, :, None] * gates[:, None, :]).flatten(1)).numpy()
    matrix = np.vstack([matrix, ridge * np.eye(180)])
    wanted = np.pad(loss.rows(values[:, None])[:, 0].numpy(), (0, 180))
    g = np.linalg.lstsq(matrix, wanted)[0]
    return g.reshape(20, 9), np.linalg.norm(matrix @ g - wanted)


@pytest.mark.parametrize("with_quotients", [False, True])
def test_products_are_fitted_as_by_the_whole_matrix(with_quotients, monkeypatch):
    monkeypatch.setattr(products, "_NUMBERS_AT_ONCE", 1)  # so that the rows come in several blocks
    loss = CHIRP
    if with_quotients:
        x = torch.cat([X, X + 1e-3])
        loss = WithQuotients(x, torch.sin(25 * x[:, 0] ** 2), CHIRP.weights, 0 * X.T + 1e-3)
    fitter = Products(loss, factors)
    for ridge in 1e-4, 1e-2:
        fitter.raise_ridge(ridge)
        truth, least = ridge_regression(loss, loss.y, ridge)
        np.testing.assert_allclose(fitter.fit(), truth, atol=1e-8)
        assert fitter.least == pytest.approx(least, rel=1e-6)

    (h,), (gates,) = factors(loss)
    other, g = loss.x[:, 0].exp(), fitter.fit()
    corrected = fitter.corrected(g, other - ((h @ g) * gates).sum(1))
    np.testing.assert_allclose(corrected, ridge_regression(loss, other, 1e-2)[0], atol=1e-8)


@pytest.mark.parametrize("activation", ["relu", "leaky_relu"])
@pytest.mark.parametrize("width", [1, 3, 4, 7, 8, 12])
def test_a_ramp_at_depth_3_is_the_least_squares_spline(activation, width):
    architecture, pieces = Architecture(1, width, 3, activation), width * ((width - 1) // 3 + 1)
    (theta,) = splines.networks(architecture, CHIRP)
    knots = np.pad(np.linspace(0, 1, pieces + 1), 1, "edge")
    truth = make_lsq_spline(X[:, 0].numpy(), CHIRP.y.numpy(), knots, k=1)(X[:, 0])
    np.testing.assert_allclose(architecture.output(theta, X), truth, atol=1e-9)


@pytest.mark.parametrize("activation", ["relu", "leaky_relu"])
@pytest.mark.parametrize(("depth", "widths"), [(3, (24, 48)), (4, (33, 63)), (5, (53, 95))])
def test_each_layer_of_ramps_adds_2_to_the_order(activation, depth, widths):
    x = midpoints(30_000)
    loss = evenly_weighted(x, torch.sin(25 * x[:, 0] ** 2))
    architectures = [Architecture(1, width, depth, activation) for width in widths]
    narrow, wide = (least_error(a, splines.networks(a, loss), loss) for a in architectures)
    order = np.log(narrow / wide) / np.log(widths[1] / widths[0])
    assert order == pytest.approx(2 * (depth - 1), abs=0.5)


@pytest.mark.parametrize(("power", "suits"), [(1.5, False), (2.2, False), (5, True)])
def test_cubics_suit_only_targets_with_over_three_derivatives(power, suits):
    x = midpoints(4000)
    assert splines.suits_cubics(evenly_weighted(x, (x[:, 0] - 0.3).abs() ** power)) == suits


@pytest.mark.parametrize("activation", ["relu", "leaky_relu"])
def test_creases_have_order_2_in_a_plane(activation):
    x = torch.cartesian_prod(midpoints(110)[:, 0], midpoints(110)[:, 0])
    loss = evenly_weighted(x, torch.sin(3 * x[:, 0] * x[:, 1] + 2 * x[:, 1]))
    architectures = [Architecture(2, width, 3, activation) for width in (16, 32)]
    narrow, wide = (least_error(a, creases.networks(a, loss), loss) for a in architectures)
    assert np.log2(narrow / wide) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("activation", ["tanh", "gelu", "sin", "gaussian"])
def test_pairs_fit_more_waves_than_a_layer_has_neurons(activation):
    architecture, rng = Architecture(1, 16, 3, activation), np.random.default_rng(0)
    loss, frame = evenly_weighted(X, torch.sin(40 * np.pi * X[:, 0])), frames.suited(activation, 1)
    networks = pairs.networks(architecture, loss, Ball("linf", 1000), frame, rng)
    assert least_error(architecture, networks, loss) < 1e-3
