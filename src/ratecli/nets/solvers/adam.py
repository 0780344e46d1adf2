"""What is known of Adam, and of torch's other optimizers."""

from dataclasses import dataclass

from ratecli.nets.setup import Setup
from ratecli.nets.solvers.base import Solver

_FEWEST_CHECK_STEPS = 200  # enough to show up a very short run
_MOST_INPUTS = 16  # of the kernel on CUDA, which holds each one's weights in registers


class AdamSolver(Solver):
    title, search = "Adam", "ratecli.nets.search:AdamSearch"
    most_steps = 24_000

    def method(self, setup: Setup) -> int:
        return 2

    def check_steps(self, setup: Setup) -> int:
        return max(_FEWEST_CHECK_STEPS, super().check_steps(setup))

    def fused_obstacle(self, setup: Setup) -> str | None:
        device, points = setup.training.device, setup.points
        if not device.startswith(("auto", "cpu", "cuda")):
            return "runs only on the CPU and on CUDA"
        is_simple = setup.model.depth == 2 and points.dim <= _MOST_INPUTS and not points.classes
        if device.startswith("cuda") and not is_simple:
            return f"takes, on CUDA, only depth 2, up to {_MOST_INPUTS} inputs and no classes"
        if not setup.model.traits.fused:
            return f"has no formula for {setup.model.activation}"
        return None if setup.points.has_plain_loss else "lowers only the squared error"


@dataclass
class TorchSolver(AdamSolver):
    """One of torch's optimizers, or a user's, is tuned and checked as Adam is."""

    title: str
    most_steps = 6000

    def check_effort(self, setup: Setup) -> str:
        effort = super().check_effort(setup)
        return effort if setup.training.solver == "adamw" else f"{effort}, or Adam,"

    def fused_obstacle(self, setup: Setup) -> str | None:
        return Solver.fused_obstacle(self, setup)
