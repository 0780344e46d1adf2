"""The file format of a saved network."""

import io
from typing import Any

import torch

from ratecli.networks.balls import Ball
from ratecli.networks.dense import Network

FORMAT = 1


def serialise(network: Network, ball: Ball) -> bytes:
    """A file for `torch.load(weights_only=True)`, with the state of a plain `nn.Sequential`."""
    architecture = network.architecture
    state = {}
    for index, layer in enumerate(architecture.layers(network.theta.cpu())):
        state[f"{2 * index}.weight"] = layer[:-1].T.clone(memory_format=torch.contiguous_format)
        state[f"{2 * index}.bias"] = layer[-1].clone()
    contents = {
        "format": FORMAT,
        "activation": architecture.activation,
        "norm": ball.norm,
        "bound": None if ball.norm == "none" else ball.bound,
        "truncate": architecture.truncate,
        "state_dict": state,
    }
    return as_file(contents)


def as_file(contents: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    torch.save(contents, buffer)
    return buffer.getvalue()
