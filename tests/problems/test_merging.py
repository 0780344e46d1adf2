"""Merged samples and tabulated series, against the exact fits and sums that they stand for."""

import tracemalloc

import numpy as np
import pytest
import torch
from numpy.polynomial import legendre

from ratecli.arrays import stream
from ratecli.nets.search import train
from ratecli.problems.merging import CELLS, coarsened, merged
from ratecli.problems.samples import TargetSample
from ratecli.subjects.registry import resolve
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
    noise = 1e-5 * np.sqrt(31 / 50_000)  # what the fit takes of it
    assert np.sqrt(np.sum((found - exact) ** 2 / (2 * np.arange(31) + 1))) < 0.01 * noise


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
    quick = train(learner.setup_on(split)).network
    monkeypatch.setattr(TargetSample, "condensed_rows", lambda self, coefficients=None: self.size)
    exact = train(learner.setup(0, 50_000)).network
    x = torch.rand(10_000, 1, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert 0 < (quick(x) - exact(x)).square().mean() < 0.002 * split.error(exact)


@pytest.mark.parametrize(
    "settings", [{"solver": "adam", "steps": 300}, {"solver": "lm", "steps": 8}]
)
def test_descent_on_merged_samples_goes_as_on_the_samples(settings, monkeypatch):
    learner = subject(activation="tanh", width=8, weight_decay=1e-6, dtype="float64", **settings)
    split = learner.split(0, 20_000)
    quick = split.error(train(learner.setup_on(split)).network)
    monkeypatch.setattr(TargetSample, "condensed_rows", lambda self, coefficients=None: self.size)
    assert quick == pytest.approx(split.error(train(learner.setup(0, 20_000)).network), rel=0.1)


def test_four_million_samples_are_never_held_at_once():
    split = subject().split(0, 2**22)
    tracemalloc.start()
    loss = split.condensed()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(loss.y) == 2 * CELLS
    assert peak < 8 * 2**22 / 2  # half of what their values alone would take
