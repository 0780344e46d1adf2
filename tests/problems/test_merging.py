"""Merged samples and tabulated series, against the exact fits and sums that they stand for."""

import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
import torch
from numpy.polynomial import legendre

from ratecli.arrays import stream
from ratecli.nets import starts
from ratecli.nets.search import train
from ratecli.nets.task import Task
from ratecli.problems.merging import CELLS, coarsened, merged
from ratecli.problems.samples import TargetSample
from ratecli.subjects.defaults import resolve
from ratecli.targets.families import compositional, sobolev


def subject(**settings):
    (found,) = resolve([{"target": "sobolev", "device": "cpu"} | settings])
    return found.prepared()


@pytest.mark.parametrize(("family", "dim"), [(sobolev, 1), (compositional, 5)])
@pytest.mark.parametrize("smoothness", [0.5, 4])
def test_a_table_gives_the_sum_of_the_cosines(family, dim, smoothness):
    target, rng = family(dim, smoothness, stream(1, "target")), stream(1, "points")
    x = np.vstack([rng.random((3000, dim)), rng.integers(0, 2, (64, dim))])
    for points in x, 3 * x - 1:  # the second reaches outside the cube
        exact = np.cos(points @ target.frequencies.T + target.phases) @ target.amplitudes
        np.testing.assert_allclose(target(points), exact, rtol=0, atol=1e-11)


@pytest.mark.parametrize("count", [3000, 100_000])  # of which the first leaves cells empty
def test_merging_keeps_the_squares_of_whatever_is_straight_in_each_cell(count):
    rng = stream(0, "merging")
    x, y = rng.beta(2, 5, count), 1e6 + rng.standard_normal(count)
    loss = merged((x[k : k + 999, None], y[k : k + 999]) for k in range(0, count, 999))

    def squares(x, y, weights):
        for seed in range(3):
            level, slope = stream(seed, "lines").standard_normal((2, CELLS))[
                :, (CELLS * x).astype(int)
            ]
            yield weights @ (level + slope * (CELLS * x % 1) + 1e6 - y) ** 2

    exact = list(squares(x, y, np.full(count, 1 / count)))
    found = list(squares(loss.x[:, 0], loss.y, loss.weights))
    np.testing.assert_allclose(np.diff(found), np.diff(exact), atol=1e-7)
    assert loss.moments == pytest.approx((y.mean(), y.std()), rel=1e-9)


def test_merging_twice_is_merging_once_and_keeps_a_smooth_fit():
    split = subject(noise=1e-5).split(0, 50_000)
    (x, y), twice = split.drawn, coarsened(split.condensed(), 256)
    once = coarsened(split.loss(), 256)
    for name in "x", "y", "weights":
        np.testing.assert_allclose(getattr(twice, name), getattr(once, name), atol=1e-11)
    exact = legendre.legfit(2 * x[:, 0] - 1, y, 30)
    found = legendre.legfit(2 * twice.x[:, 0] - 1, twice.y, 30, w=np.sqrt(twice.weights))
    error = 1e-5**2 * 31 / 50_000  # what the fit takes of the noise
    assert np.sum((found - exact) ** 2 / (2 * np.arange(31) + 1)) < 0.002 * error


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "tanh", "width": 30, "smoothness": 4, "noise": 1e-4},
        {"activation": "gelu", "width": 150, "smoothness": 1, "noise": 0.1},
        {"activation": "relu", "width": 300, "smoothness": 4, "noise": 1e-4},
        {"activation": "tanh", "width": 10, "depth": 3, "smoothness": 2, "noise": 0.01},
        {"activation": "tanh", "width": 30, "smoothness": 2, "noise": 0.01, "select": "holdout"},
    ],
)
def test_a_network_of_merged_samples_is_that_of_the_samples(settings, monkeypatch):
    learner = subject(solver="linear", **settings)
    split = learner.split(0, 50_000)
    quick = train(learner.setup_on(split, split.size)).network
    monkeypatch.setattr(TargetSample, "condensed_rows", lambda self, coefficients=None: self.size)
    exact = train(learner.setup(0, 50_000)).network
    loss = split.loss()
    ours, least = (np.mean((one.predict(loss.x) - loss.y) ** 2) for one in (quick, exact))
    assert 0 < abs(ours - least) < 0.01 * split.error(exact)


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_descent_gets_the_gradient_and_the_units_of_the_samples(activation):
    setup = subject(activation=activation, depth=3, width=16, dtype="float64").setup(0, 20_000)
    quick, exact = Task.of(setup), Task.of(setup.changed(batch_size=20_000))
    theta = starts.spread(quick.architecture, quick.loss, stream(0, "start")).requires_grad_()

    def gradient(task):
        loss = task.loss.objective(lambda x: task.architecture.output(theta, x)[:, None], 1)
        return torch.autograd.grad(loss.sum(), theta)[0]

    assert (len(quick.loss.y), len(exact.loss.y)) == (2 * CELLS, 20_000)
    assert astuple(quick.units) == pytest.approx(astuple(exact.units))
    share = 1e-4 if activation == "tanh" else 0.1  # a kink's gradient jumps within its cell
    assert (gradient(quick) - gradient(exact)).norm() < share * 0.1 / np.sqrt(
        20_000
    )  # of the noise


def test_four_million_samples_are_never_held_at_once():
    split = subject().split(0, 2**22)
    tracemalloc.start()
    loss = split.condensed()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(loss.y) == 2 * CELLS
    assert peak < 8 * 2**22 / 2  # half of what their values alone would take
