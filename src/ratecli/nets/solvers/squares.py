"""The defaults, checks and costs of the solvers of least squares."""

import math
from typing import Any

from ratecli.errors import InputError, flag
from ratecli.nets.setup import CHECK_FACTOR, MOST_DESCENDED, MOST_TUNED, Setup
from ratecli.nets.solvers.base import UNPOLISHED, Solver
from ratecli.nets.widths import FineLadder, Ladder
from ratecli.settings.curve import AUTO

LM_STEPS = 32
CHECKING_STEPS = 4  # by which a structured start is polished, to see if that moves the exponent
ROWS_AT_ONCE = 4096  # of a linear fit

_MIRRORED_STEPS = 8
_NOISELESS_DECAYS = 1e-22, 1e-18, 1e-14, 1e-10
_MOST_JACOBIAN = 2**23  # numbers, in the check of a linear fit
_RIVALS = 2  # without noise, the other starts multiply the iterations by about this
_PILOT = 0.15  # seconds, for a deep network's trial at a small width and its rivals of depth 2
_OF_ADAM = dict.fromkeys(("lr", "batch_size"), f"to {flag.solver} lm, but to {flag.solver} adam")


class LevenbergSolver(Solver):
    title, search = "Levenberg-Marquardt", "ratecli.nets.search:LevenbergSearch"
    inapplicable = _OF_ADAM | UNPOLISHED
    factorises = True
    memory_remedy = f"Lower the width, depth or samples, or use {flag.solver} adam."

    def method(self, setup: Setup) -> int:
        return 2 if max(setup.training.weight_decay) else 1

    def variant(self, setup: Setup) -> Solver:
        if setup.points.classes:
            raise InputError(f"{flag.solver} lm fits numbers, and not classes. Drop it.")
        if setup.training.init == "mirrored":
            return MirroredSolver()
        return DeepSolver() if setup.is_structured else self

    def defaults(self, setup: Setup) -> dict[str, Any]:
        defaults = {"steps": LM_STEPS, "dtype": "float64"}
        if setup.points.is_exact or setup.points.is_noisy:
            return defaults
        return defaults | {"weight_decay": _NOISELESS_DECAYS, "decay_growth": 0}

    def is_chained(self, setup: Setup) -> bool:
        return setup.points.is_exact

    def checks_every_size(self, setup: Setup) -> bool:
        return setup.is_structured or (setup.points.is_exact and setup.training.init == "mirrored")

    def can_double(self, setup: Setup) -> bool:
        return setup.parameters < 300  # since a step costs their cube

    def ladder(self, setup: Setup) -> Ladder:
        return Ladder(least=16, most=256 if setup.model.depth == 2 else 32)

    def check_steps(self, setup: Setup) -> int:
        return max(LM_STEPS, setup.training.steps * (1 if setup.points.is_exact else CHECK_FACTOR))

    def check_effort(self, setup: Setup) -> str:
        return "fresh starts"

    def seconds(self, setup: Setup, checked: bool) -> float:
        each = setup.training.steps * (1 if setup.points.is_noisy else _RIVALS)
        iterations = each * len(setup.training.weight_decay)
        if checked:
            iterations += self.check_steps(setup) + (4 * each if setup.checks_width else 0)
        return iterations * _per_iteration(setup)

    def is_small(self, setup: Setup) -> bool:
        return _per_iteration(setup) < 0.1

    def numbers_held(self, setup: Setup) -> int:
        parameters = setup.widest.parameters
        return 4 * setup.rows * parameters + 6 * parameters**2


class MirroredSolver(LevenbergSolver):
    """The variant that moves all the weights, from the mirrored start."""

    search = "ratecli.nets.search:MirroredSearch"

    def defaults(self, setup: Setup) -> dict[str, Any]:
        defaults = super().defaults(setup) | {"steps": _MIRRORED_STEPS}
        return defaults | {"width": 12}

    def is_chained(self, setup: Setup) -> bool:
        return False

    def check_steps(self, setup: Setup) -> int:
        return setup.training.steps + max(_MIRRORED_STEPS, setup.training.steps)

    def check_effort(self, setup: Setup) -> str:
        return Solver.check_effort(self, setup)


class DeepSolver(LevenbergSolver):
    """The variant that approximates with deep networks."""

    search = "ratecli.nets.deep:DeepSearch"
    inapplicable = _OF_ADAM
    short_of_rounding = 8, 10, 12, 16, 20  # the widths for an error that falls as W^-8

    def method(self, setup: Setup) -> int:
        return 4

    def defaults(self, setup: Setup) -> dict[str, Any]:
        """Polishing would bend a curve. But the start does not aim at the linf or H1 error."""
        points = setup.points
        polish = points.is_alone or not (points.has_plain_loss or points.derivatives)
        nears_rounding = points.derivatives and points.dim == 1
        widths = self.short_of_rounding if nears_rounding else (8, 12, 16, 24, 32)
        return super().defaults(setup) | {"widths": widths, "polish": polish}

    def freedom(self, setup: Setup) -> int:
        return setup.changed(depth=3).parameters  # later layers fit nothing more

    def phrases(self, setup: Setup) -> tuple[str, ...]:
        is_ramp = setup.model.traits.piecewise_degree == 1 and setup.points.dim <= 2
        if setup.has_kink and not is_ramp:
            return "descent alone", self.title
        return (
            "structured start",
            f"{self.title} {'after it' if setup.training.polish else 'if needed'}",
        )

    def check_effort(self, setup: Setup) -> str:
        return "more descent"

    def seconds(self, setup: Setup, checked: bool) -> float:
        """A few linear fits. Without a kink, descent from them soon stops for want of gains."""
        is_spline = setup.has_kink and setup.points.dim == 1
        core = setup.changed(depth=min(setup.model.depth, 4 if is_spline else 3))
        steps = checked * CHECKING_STEPS + setup.training.polish * setup.training.steps / 2
        steps = steps if setup.has_kink else min(1, steps)
        steps += setup.training.steps * (setup.has_kink and not is_spline)
        descent = steps * _per_iteration(core) if core.parameters <= MOST_DESCENDED else 0
        return _PILOT + 5e-11 * setup.rows * self.freedom(setup) ** 2 + descent

    def numbers_held(self, setup: Setup) -> int:
        triangle, signals = (self.freedom(setup) // 2) ** 2, 8 * setup.rows * setup.model.width
        cores = (setup.changed(depth=d) for d in (3, min(4, setup.model.depth), setup.model.depth))
        held = super().numbers_held
        descended = (held(core) for core in cores if core.parameters <= MOST_DESCENDED)
        rival = setup.changed(depth=2, width=self.rival_width(setup))
        return max([2 * triangle + signals, 6 * rival.rows * rival.model.width, *descended])

    def rival_width(self, setup: Setup) -> int:
        """That of a network of depth 2 with as many parameters, if that is not too many."""
        return min(self.freedom(setup) // (setup.points.dim + 2), MOST_TUNED)


class LinearSolver(Solver):
    title, search = "least squares", "ratecli.nets.linear:LinearSearch"
    inapplicable = dict.fromkeys(
        ("lr", "batch_size", "steps", "init", "polish", "weight_decay", "decay_growth"),
        f"to {flag.solver} linear, which has no descent and no penalty",
    )
    factorises = True

    def method(self, setup: Setup) -> int:
        return 1 if setup.frame_depth == 2 else 2

    def variant(self, setup: Setup) -> Solver:
        if setup.points.is_exact:
            raise InputError(f"{flag.solver} linear is for samples. Against width, drop it.")
        if setup.points.classes:
            raise InputError(f"{flag.solver} linear fits numbers, and not classes. Drop it.")
        return self

    def defaults(self, setup: Setup) -> dict[str, Any]:
        return {"dtype": "float64"} | ({} if setup.model.width_growth else {"width": AUTO})

    def can_double(self, setup: Setup) -> bool:
        return 2 * self.freedom(setup) <= MOST_TUNED

    def ladder(self, setup: Setup) -> Ladder:
        most = min(MOST_TUNED, setup.points.rows)
        if setup.frame_depth == 2:
            return FineLadder(8, most, interpolates=most < MOST_TUNED)
        return FineLadder(6, max(2, math.isqrt(2 * most) - 1), 2, 2**0.25, most < MOST_TUNED)

    def tried(self, setup: Setup) -> list[Setup]:
        """The best fit has about n^(d / (d + 4)) coefficients, if the target's smoothness is 2."""
        if not setup.model.tunes_width:
            return [setup]
        dim = min(2, setup.points.dim)
        last = min(MOST_TUNED, setup.points.rows, 16 * setup.points.rows ** (dim / (dim + 4)))
        counts = [last / 2 ** (k / 2) for k in range(9, -1, -1)]
        widths = counts if setup.frame_depth == 2 else [math.sqrt(2 * count) for count in counts]
        return [setup.changed(width=math.ceil(width)) for width in widths]

    def checked(self, setup: Setup) -> Setup | None:
        """The network that the check trains by descent, unless that would cost too much.

        It has fewer parameters than the winner has coefficients, or it could only overfit.
        """
        width, depth = setup.model.width, setup.frame_depth
        narrow = setup.changed(width=max(2, round(width / (4 if depth == 2 else 2))), depth=depth)
        return (
            narrow if narrow.parameters * setup.points.condensed_rows() <= _MOST_JACOBIAN else None
        )

    def phrases(self, setup: Setup) -> tuple[str, ...]:
        return self.title, f"{'even' if setup.frame_depth == 2 else 'structured'} start"

    def check_steps(self, setup: Setup) -> int:
        return LM_STEPS // 2

    def check_effort(self, setup: Setup) -> str:
        return "moving the hidden layers"

    def seconds(self, setup: Setup, checked: bool) -> float:
        count = self.freedom(setup)
        nanoseconds = setup.rows * count * (30 + 0.1 * count) * (1 if setup.frame_depth == 2 else 4)
        narrow = self.checked(setup.changed(width=setup.model.width // 2)) if checked else None
        check = (
            self.check_steps(setup) * _per_iteration(narrow.changed(solver="lm")) if narrow else 0
        )
        if checked and setup.checks_width:
            check += 2 * self.seconds(setup.widest, checked=False)
        return 2e-3 * setup.model.depth + 1e-9 * nanoseconds + check

    def is_small(self, setup: Setup) -> bool:
        return self.seconds(self.tried(setup)[-1], checked=False) < 0.5

    def numbers_held(self, setup: Setup) -> int:
        rows = min(setup.rows, ROWS_AT_ONCE) if setup.frame_depth == 2 else setup.rows
        pilot = 500 * setup.rows if setup.points.dim > 1 else 0
        return max(4 * rows * self.freedom(setup.widest), pilot, 4 * _MOST_JACOBIAN)

    def freedom(self, setup: Setup) -> int:
        return setup.coefficients or setup.parameters


def _per_iteration(setup: Setup) -> float:
    """It forms and factorises normal equations. Any but a plain loss takes about twice as long."""
    rows, count = setup.rows, setup.parameters
    nanoseconds = 20 * rows * count + 0.05 * rows * count**2 + 0.02 * count**3
    return (2e-3 * setup.model.depth + 1e-9 * nanoseconds) * (
        1 if setup.points.has_plain_loss else 2
    )
