"""Data, points and metrics, against scipy's distributions and integrals."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.integrate import quad

from ratecli.nets.dense import Network
from ratecli.nets.devices import choose_device
from ratecli.nets.task import Task
from ratecli.problems import metrics
from ratecli.runs.workers import perform
from ratecli.subjects.defaults import resolve


def task(size=128, **settings):
    return Task.of(resolve([{"device": "cpu", "dtype": "float64", **settings}])[0].setup(0, size))


def zero_network(task):
    count = task.parameters
    return Network(task.architecture, torch.zeros(count, dtype=torch.float64))


def test_samples_are_nested_and_shared_by_arms():
    small = resolve([{"activation": "relu"}])[0].split(3, 50).drawn
    large = resolve([{"activation": "tanh", "depth": 4}])[0].split(3, 200).drawn
    for part, whole in zip(small, large, strict=True):
        np.testing.assert_array_equal(part, whole[:50])


def test_inputs_and_noise_have_their_distributions():
    experiment = resolve([{"target": "x1 + x2", "inputs": "beta(2, 5)", "noise": 0.3}])[0]
    x, y = experiment.split(0, 5000).drawn
    assert stats.kstest(x.ravel(), stats.beta(2, 5).cdf).pvalue > 0.001
    assert stats.kstest(y - x.sum(1), stats.norm(0, 0.3).cdf).pvalue > 0.001


def test_two_values_of_seed_share_no_repeat():
    assert not set(resolve([{"seed": 0}])[0].seeds) & set(resolve([{"seed": 1}])[0].seeds)


def test_no_two_purposes_share_a_point():
    one = task(16, against="width", dim=2)
    sets = [
        {tuple(x) for x in one.points.probe(name).x} for name in ("fitting", "validation", "test")
    ]
    assert len(set.union(*sets)) == sum(map(len, sets))


def test_holdout_uses_only_the_sample():
    held = task(100, select="holdout", target="x1", noise=0.5)
    x, y = held.points.drawn
    unused = ~np.isin(x[:, 0], held.loss.x[:, 0].numpy())
    assert unused.sum() == 20
    assert held.score(zero_network(held).theta) == pytest.approx(np.mean(y[unused] ** 2))


@pytest.mark.parametrize(("a", "b"), [(1, 1), (2, 5), (0.5, 0.5)])
def test_errors_are_integrals_under_the_inputs(a, b):
    one = task(target="sin(5*x1)", inputs="uniform" if a == 1 else f"beta({a},{b})")
    density = stats.beta(a, b).pdf
    squared = quad(lambda x: np.sin(5 * x) ** 2 * density(x), 0, 1)[0]
    slopes = quad(lambda x: 25 * np.cos(5 * x) ** 2 * density(x), 0, 1)[0]
    truth = {"mse": squared, "l2": squared**0.5, "h1": (squared + slopes) ** 0.5, "linf": 1}
    found = {metric: one.points.error(zero_network(one), metric) for metric in truth}
    assert found == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize(
    ("target", "peak"),
    [("1 - abs(x1-0.3137) - abs(x2-0.77) - abs(x3-0.51)/2", 1), ("x1*x2*x3*x4*x5*x6", 1)],
)
def test_the_sup_norm_is_found_between_the_points(target, peak):
    one = task(target=target)
    network, probe = zero_network(one), one.points.probe("test", "linf")
    assert metrics.error_at(network, probe, "linf") < peak - 1e-4
    assert metrics.error(network, probe, "linf") == pytest.approx(peak, abs=1e-4)


def test_width_bound_and_penalty_grow_with_the_samples():
    experiment = resolve([{"width": 10, "width_growth": 0.5, "bound": 3, "bound_growth": 1}])[0]
    grown = experiment.setup(0, 512)
    assert (grown.model.width, grown.model.bound) == (20, 12)
    assert grown.training.weight_decay == tuple(d / 4 for d in experiment.training.weight_decay)
    assert resolve([{"weight_decay": "1e-3"}])[0].setup(0, 512).training.weight_decay == (1e-3,)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"engine": "fused", "select": "holdout"},
        {"depth": 3, "norm": "l2", "bound": 2},
        {"solver": "lm", "weight_decay": 1e-3},
        {"against": "width", "activation": "relu", "metric": "linf", "bound": 2},
        {"against": "width", "depth": 3, "metric": "h1", "norm": "l2", "bound": 5},
    ],
    ids=str,
)
def test_no_tensor_is_made_on_the_default_device(settings):
    sizes = {"widths": (3, 4)} if "against" in settings else {"samples": 32, "width": 4}
    experiment = resolve([{"device": "cpu", "steps": 2, "repeats": 1} | sizes | settings])[
        0
    ].prepared()
    (chain,) = experiment.chains("a")

    def rows(default_device):
        with torch.device(default_device):
            first = perform(chain[0], experiment, None)
            return [first.row, *(perform(job, experiment, first).row for job in chain[1:])]

    with ThreadPoolExecutor(1) as pool:  # a job changes its thread's arithmetic
        assert pool.submit(rows, "meta").result() == pool.submit(rows, "cpu").result()


@pytest.mark.parametrize(
    ("dtype", "factorises", "expected"),
    [("float32", False, "mps"), ("float64", False, "cpu"), ("float32", True, "cpu")],
)
def test_auto_takes_mps_only_for_what_it_can_do(monkeypatch, dtype, factorises, expected):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", lambda *_, **__: torch.eye(1))  # the trial of the device
    assert choose_device("auto", dtype, factorises) == expected


def test_a_job_switches_tf32_off():
    torch.set_float32_matmul_precision("high")
    experiment = resolve([{"device": "cpu", "steps": 1, "repeats": 1, "samples": 8}])[0].prepared()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(perform, experiment.chains("a")[0][0], experiment, None).result()
    assert torch.get_float32_matmul_precision() == "highest"
