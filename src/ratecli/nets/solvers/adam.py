"""The defaults, checks and costs of Adam, and of torch's other optimizers."""

from dataclasses import dataclass
from typing import Any

from ratecli.nets.setup import TWIN_WEIGHT, Setup
from ratecli.nets.solvers.base import Solver
from ratecli.settings.curve import Training

NARROW = 64  # below this width, the width check tunes the L2 coefficient again
RACE_SHARE, BRANCH_SHARE = 0.05, 0.2  # of Adam's steps, to try a rate and an L2 coefficient
_FEWEST_CHECK_STEPS = 200  # of Adam, enough to show up a very short run
DECOUPLED = "adamw", "muon"  # whose weight decay is no part of the gradient, and is far larger
_DECOUPLED_DECAYS = 0.03, 0.07, 0.15
_SET_UP = 0.04  # seconds to draw the data, and to measure the candidates
_MOST_INPUTS = 16  # of the kernel on CUDA, which holds each one's weights in registers
_LANES = 16  # to a multiple of which the kernel pads the width


class AdamSolver(Solver):
    """Adam, tuned in its learning rate and L2 coefficient."""

    title, search = "Adam", "ratecli.nets.search:AdamSearch"
    follows_gradient = False  # whether its step grows with the gradient

    def method(self, setup: Setup) -> int:
        return 2

    def defaults(self, setup: Setup) -> dict[str, Any]:
        """The mirrored start's output weights magnify every step, so its rates are far lower."""
        if setup.training.init != "mirrored":
            return {}
        highest = max(Training.lr) / TWIN_WEIGHT ** (1 + self.follows_gradient)
        return {"lr": [float(f"{highest / 4**k:.1g}") for k in range(4)]}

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

    def seconds(self, setup: Setup, checked: bool) -> float:
        steps, seconds = setup.training.steps, _SET_UP + self._tuning(setup)
        if checked:
            seconds += (self.check_steps(setup) - steps) * self._per_step(setup, 1)
        if checked and setup.checks_width:
            trainings = 4 if setup.model.width < NARROW else 2  # allowing for a second doubling
            seconds += trainings * steps * self._per_step(setup.widest, 1)
        return seconds

    def interpreted_seconds(self, setup: Setup, checked: bool) -> float:
        return _SET_UP if self._is_fused(setup) else self.seconds(setup, checked)

    def is_small(self, setup: Setup) -> bool:
        return self._per_step(setup, _candidates(setup.training)) < 0.004

    def numbers_held(self, setup: Setup) -> int:
        points, model = setup.points, setup.model
        is_tiled = points.has_plain_loss and (self._is_fused(setup) or not points.classes)
        untiled = 0 if is_tiled else 4 * setup.rows_in_a_step * model.width * model.depth
        return (6 * setup.widest.parameters + untiled) * _candidates(setup.training)

    def _tuning(self, setup: Setup) -> float:
        """If no grid is extended far."""
        training = setup.training
        if "weight_decay" not in training.extend:
            return training.steps * self._per_step(setup, _candidates(training))
        walk = (1 + BRANCH_SHARE) * self._per_step(setup, 1)
        walk += BRANCH_SHARE * self._per_step(setup, len(training.weight_decay))
        race = RACE_SHARE * self._per_step(setup, len(training.lr))
        return training.steps * (
            race + walk if "lr" in training.extend else len(training.lr) * walk
        )

    def _is_fused(self, setup: Setup) -> bool:
        return not (setup.training.engine == "torch" or self.fused_obstacle(setup))

    def _per_step(self, setup: Setup, candidates: int) -> float:
        """At each point, a parameter costs some products and a neuron its activation."""
        model = setup.model
        curved, neurons = not model.traits.piecewise_degree, model.width * (model.depth - 1)
        if self._is_fused(setup):
            overhead = 2e-6 * candidates
            nanoseconds = 0.05 * setup.parameters + (0.3 if curved else 0.05) * neurons
            nanoseconds *= 1 + -model.width % _LANES / model.width
        else:
            overhead = 1.5e-4 * model.depth
            nanoseconds = 0.15 * setup.parameters + (5 if curved else 2) * neurons
        doubled = 2 if setup.training.dtype == "float64" else 1
        return overhead + 1e-9 * nanoseconds * doubled * setup.rows_in_a_step * candidates


@dataclass
class TorchSolver(AdamSolver):
    """One of torch's optimizers, or a user's, which is tuned and checked as Adam is."""

    title: str
    follows_gradient: bool = False
    searches: bool = False  # whether a line search tunes its rate at every step

    def defaults(self, setup: Setup) -> dict[str, Any]:
        defaults = super().defaults(setup)
        if setup.training.solver in DECOUPLED and max(setup.training.weight_decay):
            defaults["weight_decay"] = _DECOUPLED_DECAYS
        if self.searches:
            defaults |= {"lr": 1, "extend": set(setup.training.extend) - {"lr"}}
        return defaults

    def check_effort(self, setup: Setup) -> str:
        effort = super().check_effort(setup)
        return effort if setup.training.solver == "adamw" else f"{effort}, or Adam,"

    def fused_obstacle(self, setup: Setup) -> str | None:
        return Solver.fused_obstacle(self, setup)


def _candidates(training: Training) -> int:
    """Those that are trained at once."""
    return len(training.weight_decay) * (
        1 if "weight_decay" in training.extend else len(training.lr)
    )
