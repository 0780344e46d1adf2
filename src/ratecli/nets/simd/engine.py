"""The fused engine: run the kernel once for each candidate."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import subnormals
from ratecli.nets.adam import BETA1, BETA2, Adam, Candidate, Constants
from ratecli.nets.losses import Loss
from ratecli.nets.simd.code import (
    Index,
    Memory,
    Operand,
    Variable,
    Vector,
    at_least,
    at_most,
    compiled,
    function,
    intrinsic,
    loop,
    this_processor,
    totals,
    when_any_greater,
)
from ratecli.nets.simd.gradient import Gradient, Scratch
from ratecli.nets.simd.layout import TILE, Form, Layout, Sizes

_layout = lru_cache(8)(Layout)
_CACHE_LINE = 64  # bytes
_COMPILING = threading.Lock()  # so that two threads do not compile one kernel


class Arrays(NamedTuple):
    """The kernel's arrays. While it is written, each is a `Memory`, as are the `Constants`."""

    theta: Any
    mean: Any
    square: Any
    gradient: Any
    live: Any  # 0 on the padding, and 1 elsewhere
    schedule: Any  # a step size and an epsilon for each step
    data: Any
    constants: Any


def train(
    adam: Adam, start: Tensor, loss: Loss, candidates: Sequence[Candidate], threads: int = 1
) -> Tensor:
    layout = _layout(adam.architecture, 8 * start.element_size(), this_processor())
    *batches, count = loss.y.shape
    form, sizes = layout.form, layout.sizes(count, adam.steps, *batches)
    descend, first, schedule = kernel(form), adam.from_raw(start).numpy(), adam.schedule()
    if (key := (layout, adam.centred)) not in loss.layouts:
        loss.layouts[key] = _tiles(form, sizes, adam, loss)
    data, (live,) = loss.layouts[key], _zeros(form, sizes.parameters)
    live[layout.places] = 1

    def run(candidate: Candidate) -> np.ndarray:
        state = _zeros(form, *[sizes.parameters] * 4)
        state[0][layout.places] = first
        with np.errstate(over="ignore"):  # a number past float32 may as well be infinite
            steps = (schedule * (candidate.lr, 1)).astype(first.dtype)
            constants = np.array(adam.constants(candidate), first.dtype)
        arrays = *Arrays._make([*state, live, steps, data, constants]), *_scratch(form, sizes)
        if adam.steps > 0:  # the kernel's loops all go round at least once
            with subnormals(kept=False):
                descend(*(array.ctypes.data for array in arrays), *sizes)
        return state[0][layout.places]

    if min(threads, len(candidates)) == 1:
        thetas = list(map(run, candidates))
    else:
        with ThreadPoolExecutor(threads) as pool:
            thetas = list(pool.map(run, candidates))
    return adam.to_raw(torch.from_numpy(np.stack(thetas)))


def _tiles(form: Form, sizes: Sizes, adam: Adam, loss: Loss) -> np.ndarray:
    """Lay out the data as (batches, blocks, rows, TILE) for `Gradient`. Padding has no weight."""
    n, height = loss.y.shape[-1], form.first_height + 2
    used = sizes.abreast * sizes.samples
    rows = np.zeros((height, sizes.blocks * used), f"float{form.bits}")
    (room,) = _zeros(form, sizes.batches * sizes.blocks * height * TILE)
    for step, blocks in enumerate(room.reshape(sizes.batches, -1, height, TILE)):
        batch = loss.batch(step)
        rows[0], rows[1 : form.dim + 1, :n] = 1, adam.inputs(batch.x).numpy().T
        rows[-2:, :n] = batch.y.numpy(), 2 * batch.weights.numpy()
        blocks[..., :used] = rows.reshape(height, sizes.blocks, -1).swapaxes(0, 1)
    return room


def _scratch(form: Form, sizes: Sizes) -> Scratch:
    signals = (sizes.later + 1) * sizes.samples * sizes.stride
    transposed = sizes.later * sizes.groups * sizes.height * form.group
    factors = TILE * max(form.first_height, sizes.outputs)
    return Scratch(*_zeros(form, signals, signals, TILE * form.lanes, factors, transposed))


def _zeros(form: Form, *counts: int) -> list[np.ndarray]:
    """Return arrays of zeros that each begin a cache line."""
    dtype = np.dtype(f"float{form.bits}")
    line = _CACHE_LINE // dtype.itemsize
    room = np.zeros(sum(counts) + line * (len(counts) + 1), dtype)
    arrays, start = [], -room.ctypes.data % _CACHE_LINE // dtype.itemsize
    for count in counts:
        arrays.append(room[start : start + count])
        start += count + -count % line
    return arrays


# Projected Adam for one network, compiled: every step in one call.


def kernel(form: Form) -> Callable[..., None]:
    """Return the kernel, which takes the addresses of `Arrays` and `Scratch`, then `Sizes`."""
    with _COMPILING:
        return _compile(form)


@cache
def _compile(form: Form) -> Callable[..., None]:
    counts = len(Arrays._fields) + len(Scratch._fields), len(Sizes._fields)
    return compiled(
        function(form.bits, form.lanes, *counts, partial(_descend, form)), form.processor
    )


def _descend(form: Form, places: Sequence[Memory], counts: Sequence[Index]) -> None:
    own = len(Arrays._fields)
    a, scratch, sizes = Arrays(*places[:own]), Scratch(*places[own:]), Sizes(*counts)
    c = Constants(*(a.constants + k for k in range(len(Constants._fields))))
    for step in loop(sizes.steps):
        for p in loop(sizes.parameters, form.lanes):
            (a.gradient + p).store(0.0)
        data = a.data + divmod(step, sizes.batches)[1] * sizes.blocks * (
            (form.first_height + 2) * TILE
        )
        Gradient(form, sizes, a.theta, a.gradient, data, (c.low, c.high), scratch).add()
        size, epsilon = ((a.schedule + 2 * step + k).spread() for k in (0, 1))
        for p in loop(sizes.parameters, form.lanes):
            theta, mean, square, gradient, live = ((array + p).load() for array in a[:5])
            gradient = live * gradient + c.decay.spread() * theta
            (a.mean + p).store(mean := mean + (1 - BETA1) * (gradient - mean))
            (a.square + p).store(square := square + (1 - BETA2) * (gradient * gradient - square))
            theta -= size * mean / (intrinsic("sqrt", square) + epsilon)
            (a.theta + p).store(theta)
            (a.gradient + p).store(theta)  # for the projection to work on
        _project(form, sizes, a, Constants(*(place.spread() for place in c)))


def _project(form: Form, sizes: Sizes, a: Arrays, c: Constants) -> None:
    """Project the network of x, in the target's units, onto its ball. Inside it, nothing moves."""
    real = a.gradient  # which holds a copy of theta until the next step
    _change_inputs(form, sizes, real, c.input_scale, c.input_shift)
    _change_output(form, sizes, real, a.live, c.output_scale, c.output_shift)
    squares, largest = Variable(0.0), Variable(0.0)
    for p in loop(sizes.parameters, form.lanes):
        scaled = (value := (real + p).load()) * c.l2_inverse
        squares += scaled * scaled
        largest.set(at_least(abs(value), largest))
    excess = intrinsic("sqrt", totals([squares] * form.lanes))
    with when_any_greater(at_least(excess - 1.0, largest - c.linf_bound), 0.0):
        for p in loop(sizes.parameters, form.lanes):
            value = (real + p).load() / at_least(1.0, excess)
            (a.theta + p).store(at_least(0.0 - c.linf_bound, at_most(c.linf_bound, value)))
        _change_inputs(form, sizes, a.theta, *_inverse(c.input_scale, c.input_shift))
        _change_output(form, sizes, a.theta, a.live, *_inverse(c.output_scale, c.output_shift))


def _inverse(scale: Vector, shift: Vector) -> tuple[Vector, Vector]:
    return 1.0 / scale, (0.0 - shift) / scale


def _change_inputs(form: Form, sizes: Sizes, theta: Memory, scale: Operand, shift: Operand) -> None:
    """Turn a network of u = scale * x + shift into the same network of x."""
    for g in loop(sizes.groups):
        bias = theta + g * (form.first_height * form.group)
        for k in loop(form.dim):
            weights = (row := bias + (k + 1) * form.group).load(form.registers)
            bias.store(bias.load(form.registers) + weights * shift)
            row.store(weights * scale)


def _change_output(
    form: Form, sizes: Sizes, theta: Memory, live: Memory, scale: Operand, shift: Operand
) -> None:
    for p in loop(sizes.parameters - sizes.outer, form.lanes):
        (theta + sizes.outer + p).store((theta + sizes.outer + p).load() * scale)
    bias = sizes.parameters - form.lanes
    (theta + bias).store((theta + bias).load() + (live + bias).load() * shift)
