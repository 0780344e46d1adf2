"""The CUDA kernels with no GPU: run by Triton's interpreter, and compiled for an H100.

Triton reads TRITON_INTERPRET once, on import, so the interpreted tests get a process of their own.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from ratecli.activations import ACTIVATIONS
from ratecli.nets import starts
from ratecli.nets.adam import BETA1, Adam, Candidate, Order, train_batch
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.losses import Loss, Units

triton = pytest.importorskip("triton")
kernels = pytest.importorskip("ratecli.nets.cuda.kernels")
engine = pytest.importorskip("ratecli.nets.cuda.engine")

pytestmark = pytest.mark.slow
IS_INTERPRETED = bool(os.environ.get("TRITON_INTERPRET"))


@pytest.fixture
def small_tiles(monkeypatch):
    """The interpreter takes a step of Python for each sample and neuron of a tile."""
    monkeypatch.setattr(kernels, "ROWS", triton.language.constexpr(8))
    monkeypatch.setattr(kernels, "COLS", triton.language.constexpr(4))
    with np.errstate(all="ignore"):
        yield


def order(adam, n, dtype=torch.float64, batch=None, candidates=((0.05, 0.01),)):
    rng = np.random.default_rng(n)
    x = torch.tensor(rng.random((n, adam.architecture.dim)), dtype=dtype)
    loss = Loss(x, torch.sin(4 * x.sum(1)), x.new_tensor(rng.dirichlet(np.ones(n))))
    start = adam.ball.project(3 * starts.torch_default(adam.architecture, x, rng))
    return Order(adam, start, loss.in_batches(batch), [Candidate(*c) for c in candidates])


@pytest.mark.usefixtures("small_tiles")
class TestInterpreted:
    __test__ = IS_INTERPRETED

    @pytest.mark.parametrize(("dtype", "most"), [(torch.float32, 5e-6), (torch.float64, 1e-12)])
    @pytest.mark.parametrize(
        ("activation", "dim", "n", "width", "truncate"),
        [(name, 1 + k % 4, 9 + k, 3 + k % 4, None) for k, name in enumerate(ACTIVATIONS)]
        + [("gelu", 16, 17, 9, 0.7), ("tanh", 5, 1, 1, None), ("relu", 6, 16, 8, 1.0)],
    )
    def test_the_gradient_is_autograd_s(self, activation, dim, n, width, truncate, dtype, most):
        adam = Adam(Architecture(dim, width, 2, activation, truncate), Ball(), 1, centred=False)
        launch = engine.Launch([order(adam, n, dtype, candidates=[(0, 0)])])
        launch.advance(1)
        _, theta, loss, _ = order(adam, n)
        output = adam.architecture.output(theta.requires_grad_(), loss.x)
        (truth,) = torch.autograd.grad(loss.weights @ (output - loss.y) ** 2, theta)
        found = launch.vectors(launch.arrays.mean)[0] / (1 - BETA1)
        assert (found - truth).norm() < most * truth.norm()

    def test_unlike_trainings_share_a_launch_and_keep_their_numbers(self):
        shape = Architecture(2, 6, 2, "tanh", 1.5)
        orders = [
            order(Adam(shape, Ball("l2", 1.5), 3, True, Units(2, 0.3)), 11),
            order(Adam(shape, Ball("linf", 0.4), 6, True, warm_up=2), 13, batch=5),
            order(Adam(shape, Ball(), 2, True), 3, candidates=[(np.inf, 0), (0.1, 0)]),
        ]
        together = engine.train_all(orders)
        for found, one in zip(together, orders, strict=True):
            torch.testing.assert_close(found[-1], train_batch(*one)[-1], atol=1e-12, rtol=0)
        assert together[0].equal(engine.train_all(orders[:1])[0])
        assert not together[2][0].isfinite().any()

    def test_a_wrong_gradient_is_caught_before_any_training(self, monkeypatch):
        engine.check.__wrapped__(1, "leaky_relu", torch.float32, torch.device("cpu"))
        monkeypatch.setattr(kernels, "LEAK", triton.language.constexpr(0.5))
        with pytest.raises(ArithmeticError, match="differs from torch's"):
            engine.check.__wrapped__(1, "leaky_relu", torch.float32, torch.device("cpu"))


def test_the_kernels_under_the_interpreter():
    command = sys.executable, "-m", "pytest", "-q", "-p", "no:benchmark"
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    result = subprocess.run(
        [*command, f"{__file__}::TestInterpreted"], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("kernel", "activation", "dim", "floats"),
    [("backward", name, 2, "*fp32") for name in ACTIVATIONS]
    + [(k, "gelu", 16, "*fp32") for k in ("forward", "backward", "move", "project")]
    + [(k, "gelu", 1, "*fp64") for k in ("forward", "backward", "move", "project")],
)
def test_the_kernels_compile_for_an_h100(monkeypatch, tmp_path, kernel, activation, dim, floats):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    constants = {"DIM": dim, "HEIGHT": 1 << (dim + 2).bit_length(), "NAME": activation}
    signature = {"a": engine.Arrays(*[floats] * 7, "*i64", floats, "*i32"), "offset": "i32"}
    signature |= dict.fromkeys(constants, "constexpr")
    source = ASTSource(getattr(kernels, kernel), signature, constants)
    assert triton.compile(source, GPUTarget("cuda", 90, 32), engine.OPTIONS).asm["cubin"]
