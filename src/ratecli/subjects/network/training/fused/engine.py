"""The fused engine: run the kernel once for each candidate."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import torch
from torch import Tensor

from ratecli.networks.devices import pin_arithmetic
from ratecli.subjects.network.training.adam import BETA1, BETA2, Adam, Candidate
from ratecli.subjects.network.training.fused.formulas import KINDS
from ratecli.subjects.network.training.fused.kernel import descend
from ratecli.subjects.network.training.fused.layout import Layout
from ratecli.subjects.network.training.problem import Problem


def train(
    adam: Adam, start: Tensor, problem: Problem, candidates: Sequence[Candidate], threads: int = 1
) -> Tensor:
    architecture, layout = adam.architecture, Layout(adam.architecture, start)
    tiles = layout.tiles(
        torch.column_stack([adam.inputs(problem.x), problem.y, 2 * problem.weights])
    )
    first, live = layout.pack(adam.from_raw(start)), layout.pack(torch.ones_like(start))
    schedule = adam.schedule()

    def run(candidate: Candidate) -> Tensor:
        state = start.new_zeros(4, len(first))
        state[0] = first
        descend(
            state.numpy(),
            (layout.views(state[0]), layout.views(state[3])),
            live.numpy(),
            start.new_tensor(schedule * (candidate.lr, 1)).numpy(),
            start.new_tensor([candidate.weight_decay, 1 - BETA1, 1 - BETA2]).numpy(),
            KINDS.index(architecture.activation),
            adam.truncation,
            (adam.centred, adam.ball.norm == "l2", float(adam.ball.bound), *astuple(adam.units)),
            tiles,
            layout.scratch(len(problem.x)),
        )
        return adam.to_raw(layout.unpack(state[0]))

    if min(threads, len(candidates)) == 1:
        return torch.stack(list(map(run, candidates)))
    with ThreadPoolExecutor(threads, initializer=pin_arithmetic) as pool:
        return torch.stack(list(pool.map(run, candidates)))
