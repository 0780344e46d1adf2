"""Use a saved network without ratecli.

ratecli train --activation tanh --save network.pt
python examples/load_network.py network.pt
"""

import sys
from collections.abc import Callable

import torch
from torch import nn


class Elementwise(nn.Module):
    """An activation for which torch has no module."""

    def __init__(self, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, z: torch.Tensor) -> torch.Tensor:
        return self.function(z)


ACTIVATIONS = {
    "relu": nn.ReLU,
    "relu2": lambda: Elementwise(lambda z: torch.relu(z) ** 2),
    "leaky_relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "softplus": nn.Softplus,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "mish": nn.Mish,
    "sin": lambda: Elementwise(torch.sin),
    "gaussian": lambda: Elementwise(lambda z: torch.exp(-(z**2))),
}


def load(path: str) -> nn.Sequential:
    saved = torch.load(path, weights_only=True)
    state = saved["state_dict"]
    modules = []
    for index in range(0, len(state), 2):
        weight = state[f"{index}.weight"]
        modules += [nn.Linear(*weight.T.shape, dtype=weight.dtype)]
        modules += [ACTIVATIONS[saved["activation"]]()]
    limit = saved["truncate"]
    modules[-1] = nn.Identity() if limit is None else nn.Hardtanh(-limit, limit)
    network = nn.Sequential(*modules)
    network.load_state_dict(state)
    return network


if __name__ == "__main__":
    network = load(sys.argv[1])
    centre = torch.full_like(network[0].weight[0], 0.5)
    print(f"{network}\nAt the centre of the cube: {network(centre).item():.6g}")
