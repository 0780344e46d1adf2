import math

import numpy as np
import pytest
import torch
from torch import nn

from ratecli.nets.dense import Architecture
from ratecli.problems.theory import NoPrediction
from ratecli.subjects.defaults import resolve

THEOREM = "depth=7 truncate=3 width_growth=0.1 bound_growth=1 smoothness=2"


def prediction(text):
    given = {"target": "sobolev"} | dict(item.split("=") for item in text.split())
    return resolve([given])[0].theory([])


@pytest.mark.parametrize(
    ("settings", "alpha", "kind", "applies"),
    [
        ("smoothness=2", 4 / 5, "minimax", False),
        ("smoothness=2 dim=3 metric=l2", 2 / 7, "minimax", False),
        ("smoothness=2 metric=h1", 1 / 5, "minimax", False),
        ("target=fourier", 1, "minimax", False),
        (THEOREM, 4 / 5, "minimax", True),
        (f"{THEOREM} activation=relu", 4 / 5, "minimax", False),
        (f"{THEOREM} noise=0", 4, "minimax", False),
        ("against=width", 4, "guarantee", False),
        ("against=width norm=none dim=2", 2, "guarantee", True),
        ("against=width metric=mse", 8, "guarantee", False),
        ("against=width metric=h1", 3, "guarantee", False),
        ("against=width norm=none depth=6", 8, "guarantee", True),
        ("against=width norm=none depth=6 metric=linf", 8, "guarantee", False),
        ("against=width norm=none depth=7 metric=linf", 8, "guarantee", True),
        ("against=width activation=relu", 2, "ceiling", True),
        ("against=width activation=relu smoothness=1", 1, "ceiling", True),
        ("against=width activation=relu metric=h1", 1, "ceiling", False),
        ("against=width activation=relu depth=3 target=quadratic", 4, "ceiling", True),
        ("against=width activation=relu depth=6 smoothness=1.5", 3, "ceiling", True),
        ("against=width activation=relu2", 3, "ceiling", False),
    ],
)
def test_predictions(settings, alpha, kind, applies):
    found = prediction(settings)
    assert (found.alpha, found.kind, found.applies) == (pytest.approx(alpha), kind, applies)


@pytest.mark.parametrize(
    "settings",
    [
        "target=abs(x1-0.5)",
        "against=width target=quadratic",
        "against=width activation=elu",
        "against=width activation=relu dim=2",
        "smoothness=1 metric=h1",
    ],
)
def test_where_no_power_is_predicted(settings):
    assert isinstance(prediction(settings), NoPrediction)


def test_the_theory_command_gives_the_papers_formulas(cli):
    command = "theory --smoothness 3 --dim 2 --depth 6 --activation tanh --width 10"
    found = cli(f"{command} --json").json
    assert (found["approximation"]["alpha"], found["approximation"]["alpha_parameters"]) == (3, 1.5)
    assert found["minimax"]["mse"] == 6 / 8
    assert found["schedule"] == {
        "width_growth": 2 / 16,
        "width_constant": None,
        "bound_growth": None,
    }
    layers = [nn.Linear(2, 10), *(nn.Linear(10, 10) for _ in range(4)), nn.Linear(10, 1)]
    assert found["parameters"] == sum(p.numel() for p in nn.Sequential(*layers).parameters())
    assert "W^-3, N^-1.5" in cli(command).prose
    assert "unknown" in cli(command).prose


@pytest.mark.parametrize("s", [2, 2.5, 7])
def test_the_lifting_depth_is_the_first_whose_ceiling_is_the_smooth_rate(cli, s):
    lifting = cli(f"theory --smoothness {s} --json").json["relu_lifting_depth"]
    below, at = (
        cli(f"theory --smoothness {s} --depth {depth} --activation relu --json").json
        for depth in (lifting - 1, lifting)
    )
    assert below["relu_ceiling"]["alpha"] < at["relu_ceiling"]["alpha"] == at["smooth"]["alpha"]
    assert at["activation"]["assumptions"] == {"3.1": False, "3.2": True, "3.3": True}


@pytest.mark.parametrize("depth", [2, 3])
def test_no_ceiling_is_given_beyond_one_dimension(cli, depth):
    command = f"theory --activation relu --smoothness 20 --dim 10 --depth {depth}"
    found = cli(f"{command} --json").json
    assert found["approximation"] is found["relu_ceiling"] is found["relu_lifting_depth"] is None
    assert "proved only in one dimension" in cli(command).prose


def test_the_covering_numbers_grid_is_fine_enough(cli):
    """Moving each parameter by half the spacing of a grid of that size moves no output too far."""
    found = cli("theory --depth 3 --width 3 --bound 2 --samples 10 --json").json
    spacing = 4 / (math.exp(found["log_covering_number"] / found["parameters"]) - 1)
    architecture, rng = Architecture(1, 3, 3, "gelu"), np.random.default_rng(0)
    theta = torch.from_numpy(2 * rng.choice([-1.0, 1.0], (300, found["parameters"]), p=[0.1, 0.9]))
    x = torch.linspace(0, 1, 20, dtype=torch.float64)[:, None]
    moved = architecture.output(theta - theta.sign() * spacing / 2, x) - architecture.output(
        theta, x
    )
    assert found["covering_radius"] / 1000 < moved.abs().max() <= found["covering_radius"]


@pytest.mark.parametrize("flags", ["--norm none", "--activation relu2", "--activation mine.py:f"])
def test_no_covering_number_is_made_up(cli, flags):
    assert cli(f"theory {flags} --json").json["log_covering_number"] is None
    assert "no bound" in cli(f"theory {flags}").prose


def test_a_huge_class_does_not_overflow(cli):
    command = "theory --depth 1000 --width 1000000 --bound 1e30 --activation relu"
    assert cli(f"{command} --json").json["log_covering_number"] > 1e19
    assert "1000001^999" in cli(command).prose
