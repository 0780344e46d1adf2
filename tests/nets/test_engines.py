"""Both engines, against nn.Linear, autograd and torch.optim.Adam."""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.optim.lr_scheduler import ChainedScheduler, CosineAnnealingLR, LinearLR

from ratecli.activations import ACTIVATIONS
from ratecli.nets import starts
from ratecli.nets.adam import Adam, Candidate, Tiling, train_batch
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, join
from ratecli.nets.formulas import formula
from ratecli.nets.losses import CrossEntropy, Largest, Loss, WithQuotients
from ratecli.nets.simd import engine as fused
from ratecli.nets.simd.code import Processor, this_processor
from ratecli.nets.simd.formulas import DEGREES
from ratecli.nets.simd.layout import TILE, Layout

ENGINES = pytest.mark.parametrize("engine", [fused.train, train_batch], ids=["fused", "torch"])
BALLS = [Ball(), Ball("linf", 0.3), Ball("l2", 1.5)]
CANDIDATES = [Candidate(0.02, 0.0), Candidate(0.05, 0.01)]


def setup(architecture, ball, n=77, dtype=torch.float64):
    rng = np.random.default_rng(1)
    x = torch.tensor(rng.random((n, architecture.dim)), dtype=dtype)
    weights = torch.tensor(rng.dirichlet(np.ones(n)), dtype=dtype)
    problem = Loss(x, 2 * torch.sin(4 * x.sum(1)), weights)
    return ball.project(starts.torch_default(architecture, x, rng)), problem


def reference(adam, start, problem, candidate):
    architecture, ball = adam.architecture, adam.ball
    linears = []
    for layer in architecture.layers(start):
        linears.append(nn.Linear(len(layer) - 1, layer.shape[1], dtype=start.dtype))
        linears[-1].load_state_dict({"weight": layer[:-1].T, "bias": layer[-1]})
    first, parameters = linears[0], list(nn.ModuleList(linears).parameters())

    @torch.no_grad()
    def centre(on):
        if adam.centred:
            first.bias += first.weight.sum(1) * (0.5 if on else -1)
            first.weight *= 0.5 if on else 2

    optimizer = torch.optim.Adam(parameters, candidate.lr, weight_decay=candidate.weight_decay)
    scheduler = ChainedScheduler(
        [
            CosineAnnealingLR(optimizer, adam.steps),
            LinearLR(optimizer, 1 / adam.warm_up, total_iters=max(1, adam.warm_up - 1)),
        ]
    )
    for _ in range(adam.steps):
        centre(True)
        signal = 2 * problem.x - 1 if adam.centred else problem.x
        for linear in linears[:-1]:
            signal = formula(architecture.activation)(linear(signal))
        limit = architecture.truncate or math.inf
        output = linears[-1](signal)[:, 0].clamp(-limit, limit)
        optimizer.zero_grad()
        (problem.weights * (output - problem.y) ** 2).sum().backward()
        optimizer.step()
        scheduler.step()
        centre(False)
        with torch.no_grad():
            length = nn.utils.parameters_to_vector(parameters).norm()
            for parameter in parameters:
                if ball.norm == "l2":
                    parameter *= min(1, ball.bound / length)
                else:
                    parameter.clamp_(-ball.bound, ball.bound)
    return join([torch.vstack([linear.weight.T, linear.bias]) for linear in linears]).detach()


@cache  # for the other engine
def truth(adam, **sizes):
    start, problem = setup(adam.architecture, adam.ball, **sizes)
    return torch.stack([reference(adam, start, problem, one) for one in CANDIDATES])


def assert_matches(engine, adam, tolerance=1e-9, **sizes):
    start, problem = setup(adam.architecture, adam.ball, **sizes)
    found = engine(adam, start, problem, CANDIDATES)
    torch.testing.assert_close(found, truth(adam, **sizes), atol=tolerance, rtol=0)
    assert (found - start).abs().max() > 0.01


@pytest.mark.slow
@ENGINES
@pytest.mark.parametrize("ball", BALLS, ids=lambda ball: ball.norm)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation_and_ball(engine, activation, ball):
    assert_matches(engine, Adam(Architecture(3, 19, 2, activation), ball, 25, centred=True))


@ENGINES
def test_no_steps_leave_the_start_as_it_is(engine):
    adam = Adam(Architecture(2, 8, 2, "tanh"), BALLS[1], 0, centred=False)
    start, problem = setup(adam.architecture, Ball())  # outside the ball, so any step would move it
    assert engine(adam, start, problem, CANDIDATES).equal(start.repeat(2, 1))


@ENGINES
@pytest.mark.parametrize(
    ("classes", "depth", "width", "batch"),
    [
        (2, 2, 5, None),
        (7, 2, 70, 20),
        (3, 4, 19, None),
        (30, 3, 8, 64),
        (0, 2, 9, 10),
        (0, 3, 9, 50),
    ],
)
def test_classes_and_batches(engine, classes, depth, width, batch):
    architecture = Architecture(3, width, depth, "gelu", classes=classes)
    start, loss = setup(architecture, Ball())
    if classes:
        loss = CrossEntropy(loss.x, (classes * loss.x[:, 0]).floor(), loss.weights, classes)
    loss, theta = loss.in_batches(batch), start.clone().requires_grad_()
    found = engine(Adam(architecture, Ball(), 25, centred=False), start, loss, CANDIDATES[1:])
    optimizer = torch.optim.Adam([theta], CANDIDATES[1].lr, weight_decay=CANDIDATES[1].weight_decay)
    cosine = CosineAnnealingLR(optimizer, 25)
    truth = nn.functional.cross_entropy if classes else nn.functional.mse_loss
    for step in range(25):
        part = loss.batch(step)
        optimizer.zero_grad()
        output, y = architecture.output(theta, part.x), part.y.long() if classes else part.y
        (part.weights @ truth(output, y, reduction="none")).backward()
        optimizer.step()
        cosine.step()
    torch.testing.assert_close(found[0], theta.detach(), atol=1e-9, rtol=0)


def test_batches_hold_every_point_and_weigh_1():
    loss = Loss(np.arange(77.0)[:, None], np.arange(77.0), np.full(77, 1 / 77)).in_batches(20)
    assert (loss.y.shape, set(loss.y.ravel())) == ((4, 20), set(range(77)))
    assert np.array_equal(loss.x[..., 0], loss.y)
    assert loss.weights.sum(1) == pytest.approx(1)


@ENGINES
def test_warm_up(engine):
    assert_matches(engine, Adam(Architecture(2, 8, 2, "tanh"), Ball(), 25, True, warm_up=6))


@ENGINES
@pytest.mark.parametrize("activation", ["tanh", "gelu", "softplus"])
def test_float32(engine, activation):
    adam = Adam(Architecture(5, 40, 2, activation), BALLS[2], 25, centred=True)
    assert_matches(engine, adam, 2e-4, dtype=torch.float32)


@ENGINES
@pytest.mark.parametrize("ball", BALLS, ids=lambda ball: ball.norm)
def test_raw_inputs_and_truncation(engine, ball):
    assert_matches(engine, Adam(Architecture(2, 8, 2, "silu", 0.25), ball, 25, centred=False))


@ENGINES
@pytest.mark.parametrize(
    ("n", "dim", "width"), [(1, 1, 1), (32, 1, 16), (33, 9, 17), (700, 2, 130)]
)
def test_sizes_that_do_and_do_not_fill_the_tiles(engine, n, dim, width):
    assert_matches(engine, Adam(Architecture(dim, width, 2, "sigmoid"), Ball(), 8, True), n=n)


@pytest.mark.slow
@ENGINES
@pytest.mark.parametrize("ball", BALLS, ids=lambda ball: ball.norm)
@pytest.mark.parametrize(("depth", "width"), [(3, 5), (3, 15), (4, 16), (4, 37), (7, 5)])
def test_deep_networks(engine, depth, width, ball):
    assert_matches(engine, Adam(Architecture(2, width, depth, "softplus"), ball, 15, True))


@pytest.mark.slow
@pytest.mark.skipif("+avx2" not in this_processor().features, reason="needs a wider processor")
@pytest.mark.parametrize(
    "processor", [Processor("x86-64", "+sse2"), Processor("haswell", "+avx,+avx2,+fma")], ids=str
)
@pytest.mark.parametrize(("activation", "depth"), [("relu", 2), ("gelu", 2), ("tanh", 4)])
def test_the_kernel_on_narrower_vectors(monkeypatch, processor, activation, depth):
    monkeypatch.setattr(fused, "this_processor", lambda: processor)
    adam = Adam(Architecture(5, 37, depth, activation), BALLS[2], 15, centred=True)
    assert_matches(fused.train, adam)
    assert_matches(fused.train, adam, 2e-4, dtype=torch.float32)


class Imitated(NamedTuple):
    """Another processor's registers, on this one: LLVM cuts up vectors that are too wide."""

    vector_bytes: int
    registers: int
    name: str = this_processor().name
    features: str = this_processor().features


SHAPES_OF_REGISTERS = pytest.mark.parametrize(
    "processor",
    [Imitated(32, 16), Imitated(64, 32), Imitated(16, 32)],
    ids=["avx2", "avx512", "neon"],
)


@pytest.mark.slow
@SHAPES_OF_REGISTERS
@pytest.mark.parametrize("registers", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("activation", "depth", "dtype", "tolerance"),
    [("leaky_relu", 2, torch.float64, 1e-9), ("tanh", 3, torch.float32, 2e-4)],
    ids=["shallow", "deep"],
)
def test_groups_of_every_size_with_a_lane_to_spare(
    monkeypatch, processor, registers, activation, depth, dtype, tolerance
):
    monkeypatch.setattr(fused, "this_processor", lambda: processor)
    width = registers * processor.vector_bytes // dtype.itemsize - 1
    adam = Adam(Architecture(6, width, depth, activation), BALLS[1], 5, centred=True)
    assert_matches(fused.train, adam, tolerance, n=TILE + 1, dtype=dtype)


@SHAPES_OF_REGISTERS
@pytest.mark.parametrize("bits", [32, 64])
def test_tiles_hold_whole_panels_and_vectors(processor, bits):
    """The kernel checks no bounds."""
    widths = *range(1, 70), 96, 191, 192, 193, 385, 2048, 4097, 10**5
    for width, depth, activation in product(widths, (2, 5), ("relu", "gelu")):
        layout = Layout(Architecture(3, width, depth, activation), bits, processor)
        form = layout.form
        for n in 1, TILE - 1, TILE, TILE + 1, 1000:
            sizes = layout.sizes(n, 1)
            assert 0 <= sizes.tiles * sizes.samples - n < sizes.samples <= TILE
            for unit in form.lanes, form.rows, form.unrolled_rows, form.activated_rows:
                assert sizes.samples % unit == 0
            assert sizes.height % form.rows == sizes.height % form.lanes == 0
            assert width <= sizes.height <= sizes.stride


@pytest.mark.parametrize(("n", "width"), [(TILE - 1, 7), (TILE, 7), (TILE + 1, 7), (35, 2500)])
@pytest.mark.parametrize("activation", DEGREES)
def test_the_output_gradient_that_needs_no_values(activation, n, width):
    adam = Adam(Architecture(2, width, 2, activation), Ball(), 4, centred=True)
    assert_matches(fused.train, adam, n=n)


@pytest.mark.parametrize(("activation", "bias"), [("relu", 0), ("tanh", 30), ("gelu", -1e6)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_flat_neuron_gets_no_gradient_at_all(activation, bias, dtype):
    """Adam would blow the least rounding up to a whole step."""
    adam = Adam(Architecture(1, 2, 2, activation), Ball(), 3, centred=False)
    start, problem = setup(adam.architecture, Ball(), dtype=dtype)
    first = start.new_tensor([[0, 0], [bias, -abs(bias)]])
    adam.architecture.layers(start)[0][:] = first
    (theta,) = fused.train(adam, start, problem, CANDIDATES[:1])
    assert adam.architecture.layers(theta)[0].equal(first)


@pytest.mark.parametrize(("activation", "depth"), [("relu", 2), ("gelu", 3)])
def test_threads_change_nothing(activation, depth):
    adam = Adam(Architecture(3, 19, depth, activation), BALLS[2], 10, centred=True)
    start, problem = setup(adam.architecture, adam.ball, n=200, dtype=torch.float32)
    one, three = (fused.train(adam, start, problem, 2 * CANDIDATES, count) for count in (1, 3))
    assert one.equal(three)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.integers(1, 130), st.integers(1, 14), st.integers(1, 50), st.integers(2, 4))
def test_the_kernel_takes_any_shape(n, dim, width, depth):
    adam = Adam(Architecture(dim, width, depth, "sigmoid"), BALLS[2], 3, centred=True)
    assert_matches(fused.train, adam, n=n)


@ENGINES
@pytest.mark.parametrize("ball", [Ball(), Ball("l2", 1e30)], ids=["none", "l2"])
def test_a_diverging_candidate_harms_no_other(engine, ball):
    adam = Adam(Architecture(2, 8, 2, "relu2"), ball, 20, centred=True)
    start, problem = setup(adam.architecture, ball, dtype=torch.float32)
    wild, tame = engine(adam, start, problem, [Candidate(1e25, 0.0), CANDIDATES[0]])
    assert not wild.isfinite().all()
    assert torch.equal(tame, engine(adam, start, problem, CANDIDATES[::-1])[1])


@pytest.mark.parametrize(
    ("batch", "points", "slabs"), [(1, 77, 1), (2, 30, 1), (2, 77, 4), (1, 20, 3)]
)
def test_any_tiling_gives_the_same_result(monkeypatch, batch, points, slabs):
    monkeypatch.setattr(Tiling, "of", lambda *_: Tiling(batch, points, slabs, divisible=True))
    assert_matches(train_batch, Adam(Architecture(2, 5, 3, "tanh", 0.5), BALLS[2], 15, True))


@pytest.mark.parametrize("worst_case", [False, True])
def test_tiles_shrink_when_memory_runs_out(monkeypatch, worst_case):
    adam = Adam(Architecture(2, 5, 2, "tanh"), Ball(), 5, centred=True)
    start, problem = setup(adam.architecture, Ball(), n=1000)
    problem = Largest(**vars(problem)) if worst_case else problem
    roomy = train_batch(adam, start, problem, CANDIDATES)

    def cramped(room):
        def tanh(z):
            if z.numel() > room:
                raise torch.OutOfMemoryError
            return z.tanh()

        for module in "adam", "dense":
            monkeypatch.setattr(f"ratecli.nets.{module}.formula", lambda _: tanh)
        return train_batch(adam, start, problem, CANDIDATES)

    torch.testing.assert_close(cramped(5000 if worst_case else 1500), roomy, atol=1e-12, rtol=0)
    with pytest.raises(MemoryError):
        cramped(10)


@pytest.mark.parametrize("ball", BALLS, ids=lambda ball: ball.norm)
@pytest.mark.parametrize("loss", ["plain", "sup", "h1"])
def test_a_step_stays_on_its_device_and_never_waits_for_it(ball, loss):
    """A meta tensor has no values to read, and mixes with no tensor of another device."""
    architecture, x = Architecture(2, 5, 3, "gelu", 1.0), torch.empty(900, 2, device="meta")
    problem = (Largest if loss == "sup" else Loss)(x, x[:, 0], x[:, 0])
    if loss == "h1":
        problem = WithQuotients(x, x[:, 0], x[:300, 0], x[:300].T)
    start = x.new_empty(architecture.parameters)
    thetas = train_batch(Adam(architecture, ball, 2, True), start, problem, CANDIDATES)
    assert (thetas.device.type, thetas.shape) == ("meta", (2, len(start)))


@pytest.mark.slow
@pytest.mark.parametrize("worst_case", [False, True])
def test_one_recorded_step_can_stand_for_all(monkeypatch, worst_case):
    """As in a CUDA graph, the operations of the first step are repeated without its Python."""
    adam = Adam(Architecture(2, 5, 3, "tanh"), BALLS[1], 12, centred=True)
    start, problem = setup(adam.architecture, adam.ball)
    problem = Largest(**vars(problem)) if worst_case else problem
    eager = train_batch(adam, start, problem, CANDIDATES)

    def replay(step, count, *_, **__):
        recorded = make_fx(step)()
        for _ in range(count - 1):
            recorded()

    monkeypatch.setattr("ratecli.nets.adam.repeat", replay)
    assert torch.equal(train_batch(adam, start, problem, CANDIDATES), eager)


@pytest.mark.slow
def test_adam_can_lower_the_largest_residual_instead():
    adam = Adam(Architecture(1, 4, 2, "tanh"), Ball(), 400, centred=True)
    start, plain = setup(adam.architecture, Ball())
    sup = Largest(**vars(plain))
    thetas = [train_batch(adam, start, problem, CANDIDATES[:1])[0] for problem in (plain, sup)]
    squares, levelled = (sup.at(adam.architecture.output(theta, sup.x)) for theta in thetas)
    assert levelled < squares


@given(st.sampled_from(["linf", "l2"]), st.floats(1e-3, 50), st.integers(0, 1000))
def test_no_rounding_leaves_a_network_outside_its_ball(norm, bound, seed):
    theta = torch.tensor(np.random.default_rng(seed).normal(0, 100, 300), dtype=torch.float32)
    enclosed = Ball(norm, bound).enclose(theta).double().numpy()
    assert bound * (1 - 1e-5) < np.linalg.norm(enclosed, 2 if norm == "l2" else np.inf) <= bound
