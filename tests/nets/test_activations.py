"""The declared properties and both engines' formulas, against closed forms in 40 digits."""

import mpmath as mp
import numpy as np
import pytest
import torch

from ratecli.activations import ACTIVATIONS
from ratecli.nets.formulas import formula, natural_scale, probe
from ratecli.nets.simd import code
from ratecli.nets.simd.code import compiled, this_processor
from ratecli.nets.simd.formulas import FORMULAS
from ratecli.usercode import Carried

CLOSED_FORMS = {
    "relu": lambda z: max(z, 0),
    "leaky_relu": lambda z: max(z, z / 100),
    "relu2": lambda z: max(z, 0) ** 2,
    "elu": lambda z: z if z > 0 else mp.expm1(z),
    "gelu": lambda z: z * mp.ncdf(z),
    "silu": lambda z: z / (1 + mp.exp(-z)),
    "softplus": lambda z: mp.log1p(mp.exp(z)),
    "tanh": mp.tanh,
    "sigmoid": lambda z: 1 / (1 + mp.exp(-z)),
    "mish": lambda z: z * mp.tanh(mp.log1p(mp.exp(z))),
    "sin": mp.sin,
    "gaussian": lambda z: mp.exp(-z * z),
}


def in_torch(name, z):
    z = torch.tensor(z, dtype=torch.float64, requires_grad=True)
    values = formula(name)(z)
    return values.detach().numpy(), torch.autograd.grad(values.sum(), z)[0].numpy()


def fused(name, rows):
    def body(arrays, sizes):
        for k in code.loop(sizes[0], 4):
            for row, result in enumerate(FORMULAS[name]((arrays[0] + k).load()), 1):
                (arrays[row] + k).store(result)

    run = compiled(code.function(8 * rows.itemsize, 4, 3, 1, body), this_processor())
    run(*(row.ctypes.data for row in rows), rows.shape[1])


@pytest.mark.slow
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_both_engines_are_within_a_few_roundings_on_the_whole_line(name):
    far = np.geomspace(1e-12, 1e6, 64)
    z = np.concatenate([np.linspace(-20, 20, 896), far, -far]).astype(np.float32).tolist()
    with mp.workdps(40):
        truth = np.array(
            [[CLOSED_FORMS[name](mp.mpf(t)), mp.diff(CLOSED_FORMS[name], t)] for t in z]
        )
    truth = truth.T.astype(float)

    def roundings(found, dtype):
        size = np.abs(z if name == "sin" else truth)  # whose argument's rounding is in its value
        return (np.abs(found - truth) / np.maximum(1, size)).max() / np.finfo(dtype).eps

    for dtype in np.float32, np.float64:
        rows = np.array([z, z, z], dtype)
        fused(name, rows)
        assert roundings(rows[1:], dtype) < 4
    assert roundings(in_torch(name, z), np.float64) < 20  # torch's slope of silu loses |z| of them


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_declared_growth_and_shape_hold(name):
    z = np.linspace(-1e4, 1e4, 200_000)
    values, slopes = in_torch(name, z)
    step = (1 + values) / 2 if name == "tanh" else values
    shapes = {
        "relu-like": np.abs(values - np.maximum(z, 0)).max() <= 1,
        "heaviside-like": (np.abs(step - (z > 0)) * np.maximum(1, np.abs(z))).max() <= 1,
    }
    steepest = np.abs([*slopes, *in_torch(name, np.linspace(-3, 3, 6001))[1]]).max()
    bound = pytest.approx(steepest + 5e-4, abs=5.01e-4) if steepest < 2 else np.inf
    assert ACTIVATIONS[name].lipschitz == bound
    assert ACTIVATIONS[name].shape == next((k for k, holds in shapes.items() if holds), "neither")


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_declared_smoothness_is_the_first_derivative_that_jumps(name):
    z = torch.tensor([-1e-9, 1e-9], dtype=torch.float64, requires_grad=True)
    derivative, first_jump = formula(name)(z), np.inf
    for order in (1, 2):
        (derivative,) = torch.autograd.grad(derivative.sum(), z, create_graph=True)
        if abs(derivative[1] - derivative[0]) > 1e-3:
            first_jump = order
            break
    assert ACTIVATIONS[name].smoothness == first_jump


def test_exactly_the_smooth_activations_meet_all_three_assumptions():
    covered = {name for name, known in ACTIVATIONS.items() if all(known.assumptions.values())}
    assert covered == {"gelu", "silu", "softplus", "tanh", "sigmoid", "mish"}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_probe_finds_what_is_declared_and_treats_a_copy_alike(name):
    known, copy = ACTIVATIONS[name], Carried(f"<{name}>", lambda z: formula(name)(z))
    found = probe(copy)
    assert found.smoothness == (None if known.smoothness == np.inf else known.smoothness)
    assert (found.shape, found.piecewise_degree) == (known.shape, known.piecewise_degree)
    assert found.lipschitz == pytest.approx(known.lipschitz, abs=2e-3)
    assert natural_scale(copy) == natural_scale(name)


@pytest.mark.parametrize("name", ["tanh", "gelu", "silu", "softplus"])
@pytest.mark.parametrize("slope", [0.1, 7, 30])
def test_the_probe_finds_the_scale(name, slope):
    steep = Carried(f"<{name} {slope}>", lambda z: 3 * formula(name)(slope * z) - 1)
    assert natural_scale(steep).spacing == pytest.approx(
        natural_scale(name).spacing / slope, rel=0.01
    )
    assert probe(steep).smoothness is None
    assert probe(steep).shape == ACTIVATIONS[name].shape


def test_the_probe_finds_kinks_away_from_zero():
    for function, order in (torch.nn.functional.hardtanh, 1), (torch.nn.functional.softsign, 2):
        found = probe(Carried(f"<{order}>", lambda z, function=function: function(z - 0.37)))
        assert (found.smoothness, found.piecewise_degree) == (order, None)
