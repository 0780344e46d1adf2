"""The exponent above an unknown floor moves steadily with the errors, and its interval covers."""

import numpy as np
import pytest

from ratecli.stats.gains import Gains

SIZES = 16 * 2 ** np.arange(7)


def settled(errors):
    """Fit errors that have a row for each repeat."""
    means, repeats = errors.mean(axis=0), len(errors)
    deviations = (errors - means) / np.sqrt(repeats * (repeats - 1))
    return Gains(np.log(SIZES), means, deviations, np.ones(len(SIZES) - 1)).settled()


def excess(start):
    """Return an error above the floor that ends with the exponent 1, after a fast start."""
    return 1 / SIZES + start / SIZES**2


def luck(rng):
    return rng.lognormal(0, 0.2, (12, len(SIZES)))


def test_the_exponent_does_not_jump_as_first_sizes_leave_the_fit():
    noise = luck(np.random.default_rng(0))
    noise /= noise.mean(axis=0)
    fits = [settled(1e-3 + noise / (SIZES + lag)) for lag in np.geomspace(2, 200, 150)]
    assert len({len(fit.x) for fit in fits}) > 1
    assert abs(np.diff([fit.law.alpha for fit in fits])).max() < 0.02


def test_an_exact_law_keeps_every_size_in_full():
    noise = luck(np.random.default_rng(0))
    fit = settled(1e-3 + noise / noise.mean(axis=0) * excess(0))
    assert (fit.law.alpha, *fit.shares) == pytest.approx([1] * len(SIZES), rel=0.01)


@pytest.mark.parametrize("start", [0, 10])
def test_the_interval_covers(start):
    rng = np.random.default_rng(1)
    fits = (settled(1e-3 + luck(rng) * excess(start)) for _ in range(100))
    low, high = np.transpose([fit.estimate.interval(0.95) for fit in fits])
    assert np.mean((low < 1) & (high > 1)) >= 0.93
