"""The fused engine: run the kernel once for each candidate."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ratecli.networks.devices import pin_arithmetic
from ratecli.subjects.network.training.adam import Adam, Candidate
from ratecli.subjects.network.training.fused.gradient import Scratch
from ratecli.subjects.network.training.fused.kernel import Arrays, Constants, kernel
from ratecli.subjects.network.training.fused.layout import TILE, Form, Layout, Sizes
from ratecli.subjects.network.training.fused.processor import this_processor
from ratecli.subjects.network.training.problem import Problem

_layout = lru_cache(8)(Layout)
_CACHE_LINE = 64  # bytes


def train(
    adam: Adam, start: Tensor, problem: Problem, candidates: Sequence[Candidate], threads: int = 1
) -> Tensor:
    layout = _layout(adam.architecture, 8 * start.element_size(), this_processor())
    form, sizes = layout.form, layout.sizes(len(problem.x), adam.steps)
    descend, first, schedule = kernel(form), adam.from_raw(start).numpy(), adam.schedule()
    data, (live,) = (
        _tiles(form, sizes, adam.inputs(problem.x), problem),
        _zeros(form, sizes.parameters),
    )
    live[layout.places] = 1

    def run(candidate: Candidate) -> np.ndarray:
        state = _zeros(form, *[sizes.parameters] * 4)
        state[0][layout.places] = first
        with np.errstate(over="ignore"):  # a number past float32 may as well be infinite
            steps = (schedule * (candidate.lr, 1)).astype(first.dtype)
            constants = np.array(_constants(adam, candidate), first.dtype)
        arrays = *Arrays._make([*state, live, steps, data, constants]), *_scratch(form, sizes)
        if adam.steps > 0:  # the kernel's loops all go round at least once
            descend(*(array.ctypes.data for array in arrays), *sizes)
        return state[0][layout.places]

    if min(threads, len(candidates)) == 1:
        thetas = list(map(run, candidates))
    else:
        with ThreadPoolExecutor(threads, initializer=pin_arithmetic) as pool:
            thetas = list(pool.map(run, candidates))
    return adam.to_raw(torch.from_numpy(np.stack(thetas)))


def _constants(adam: Adam, candidate: Candidate) -> Constants:
    bound, euclidean = adam.ball.bound, adam.ball.norm == "l2"
    norms = (math.inf, 1 / bound) if euclidean else (bound, 0)
    inputs = (2, -1) if adam.centred else (1, 0)
    units = adam.units.scale, adam.units.shift
    return Constants._make((candidate.weight_decay, *adam.truncation, *norms, *inputs, *units))


def _tiles(form: Form, sizes: Sizes, x: Tensor, problem: Problem) -> np.ndarray:
    """(tiles, rows, TILE), as `Gradient` describes it. A sample that only pads has no weight."""
    n, height = len(x), form.first_height + 2
    rows = np.zeros((height, sizes.tiles * sizes.samples), f"float{form.bits}")
    rows[0], rows[1 : form.dim + 1, :n] = 1, x.numpy().T
    rows[-2:, :n] = problem.y.numpy(), 2 * problem.weights.numpy()
    tiles = _zeros(form, sizes.tiles * height * TILE)[0].reshape(-1, height, TILE)
    tiles[..., : sizes.samples] = rows.reshape(height, sizes.tiles, -1).swapaxes(0, 1)
    return tiles


def _scratch(form: Form, sizes: Sizes) -> Scratch:
    signals = (sizes.later + 1) * sizes.samples * sizes.stride
    transposed = sizes.later * sizes.groups * sizes.width * form.group
    return Scratch(
        *_zeros(form, signals, signals, TILE * form.lanes, TILE * form.first_height, transposed)
    )


def _zeros(form: Form, *counts: int) -> list[np.ndarray]:
    """Arrays that each begin a cache line."""
    dtype = np.dtype(f"float{form.bits}")
    line = _CACHE_LINE // dtype.itemsize
    room = np.zeros(sum(counts) + line * (len(counts) + 1), dtype)
    arrays, start = [], -room.ctypes.data % _CACHE_LINE // dtype.itemsize
    for count in counts:
        arrays.append(room[start : start + count])
        start += count + -count % line
    return arrays
