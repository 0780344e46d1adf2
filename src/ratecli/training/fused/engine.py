"""Lay a problem out for the kernel, and run it once per candidate."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecli.networks.dense import join
from ratecli.networks.devices import pin_arithmetic
from ratecli.training.adam import BETA1, BETA2, Adam, Candidate
from ratecli.training.fused.formulas import KINDS
from ratecli.training.fused.kernel import TILE, descend
from ratecli.training.fused.lanes import BYTES
from ratecli.training.problem import Problem


def train(
    adam: Adam, start: Tensor, problem: Problem, candidates: Sequence[Candidate], threads: int = 1
) -> Tensor:
    architecture = adam.architecture
    dim, width = architecture.dim, architecture.width
    lanes = BYTES // start.element_size()
    blocks = math.ceil(width / lanes)

    def pack(theta: Tensor) -> Tensor:
        hidden, output = architecture.layers(theta)
        rows = hidden, output[:-1].T, output[-1:]
        return torch.cat([pad(row, (0, blocks * lanes - row.shape[1])) for row in rows])

    def unpack(rows: Tensor) -> Tensor:
        return join([rows[: dim + 1, :width], rows[dim + 1 : dim + 2, :width], rows[-1:, :1]])

    samples = torch.column_stack([adam.inputs(problem.x), problem.y, 2 * problem.weights])
    tiles = pad(samples, (0, 0, 0, -len(samples) % TILE)).unflatten(0, (-1, TILE)).mT.contiguous()
    live = pack(torch.ones_like(start))
    schedule = adam.schedule()
    scratch = (blocks, TILE, lanes), (blocks, TILE, lanes), (TILE, lanes), (dim + 1, TILE)

    def run(candidate: Candidate) -> Tensor:
        state = start.new_zeros(4, *live.shape)  # torch, unlike numpy, aligns to the cache line
        state[0] = pack(adam.from_raw(start))
        descend(
            state.numpy(),
            live.numpy(),
            start.new_tensor(schedule * (candidate.lr, 1)).numpy(),
            start.new_tensor([candidate.weight_decay, 1 - BETA1, 1 - BETA2]).numpy(),
            KINDS.index(architecture.activation),
            float(architecture.truncate or math.inf),
            (adam.centred, adam.ball.norm == "l2", float(adam.ball.bound)),
            tiles.numpy(),
            tuple(start.new_zeros(shape).numpy() for shape in scratch),
        )
        return adam.to_raw(unpack(state[0]))

    with ThreadPoolExecutor(threads, initializer=pin_arithmetic) as pool:
        return torch.stack(list(pool.map(run, candidates)))
