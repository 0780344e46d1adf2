"""All that decides one training: its points, its network and its solver's settings."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ratecli.activations import ACTIVATIONS
from ratecli.arrays import Array
from ratecli.nets.losses import Loss
from ratecli.settings.curve import Model, Training
from ratecli.settings.options import Record

CHECK_FACTOR = 4  # the optimizer check's multiple of the steps
MOST_DESCENDED = 2500  # parameters; a larger deep approximation has the structured start alone
TWIN_WEIGHT = 300.0  # each output weight of the mirrored start, if the bound allows it
MOST_TUNED = 1024  # neurons, or coefficients of a linear fit, that --width auto tries


class Points(ABC):
    """A trainer knows only this of a problem. The defaults are those of a noiseless sample."""

    is_exact: ClassVar[bool] = False  # whether they stand for the whole domain, with no overfitting
    derivatives: ClassVar[int] = 0  # that a model must have, for their loss to make sense
    has_arbitrary_units: ClassVar[bool] = False
    highest_rate: ClassVar[float] = float("inf")  # to which tuning may extend its learning rates

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @property
    @abstractmethod
    def rows(self) -> int:
        """Count the terms of the loss, without drawing the points."""

    @property
    def classes(self) -> int:
        """Count the classes, of which there are none if numbers are to be predicted."""
        return 0

    @property
    def labels(self) -> tuple[Any, ...]:
        return ()

    @property
    def example(self) -> Array:
        """Return a few points on which to try a model."""
        return np.full((3, self.dim), 0.5)

    @property
    def has_plain_loss(self) -> bool:
        """Say whether the loss is a plain sum of squares, or that of classes."""
        return True

    @property
    def is_noisy(self) -> bool:
        return False

    @property
    def is_uniform(self) -> bool:
        """Say whether they are known to be spread evenly over the cube."""
        return False

    @property
    def is_alone(self) -> bool:
        """Say whether their problem is known to have no other size, and so no exponent."""
        return False

    @abstractmethod
    def loss(self, plain: bool = False) -> Loss:
        """State it in NumPy arrays. `plain` asks for the mean squared error, given a choice."""

    def for_batches(self) -> Loss:
        """Return the loss from whose points the batches are taken."""
        return self.loss()

    def known_values(self) -> Loss:
        """Return values of the target, or else of a function that is rough where the target is."""
        return self.loss(plain=True)

    def condensed(self, coefficients: int | None = None) -> Loss:
        """Return the loss on fewer, weighted points, if there is such a one with the same minimum.

        For an even frame with so many `coefficients`, they may be fewer still.
        """
        return self.loss()

    def condensed_rows(self, coefficients: int | None = None) -> int:
        return self.rows

    @abstractmethod
    def score(self, model: Any) -> float:
        """Score a candidate by its `predict`: lower is better, and inf is of no use."""

    def resolution(self, model: Any) -> float:
        """Return the score below which rounding hides any progress."""
        return 0.0

    def for_network(self, width: int, parameters: int) -> Self:
        """Return the points for another network, if they grow with it."""
        return self


@dataclass(frozen=True)
class Setup(Record):
    """The width, the bound and the L2 coefficients are those to use: none of them grows here."""

    points: Points
    model: Model = Model()
    training: Training = Training()
    seed: int = 0

    def changed(self, **values: Any) -> Self:
        model = self.model.changed(**values)
        points = self.points.for_network(model.width, model.parameters(self.points.dim))
        return replace(self, points=points, model=model, training=self.training.changed(**values))

    @property
    def parameters(self) -> int:
        return self.model.parameters(self.points.dim, self.points.classes or 1)

    @property
    def rows(self) -> int:
        return (
            self.points.condensed_rows(self.coefficients) if self.is_condensed else self.points.rows
        )

    @property
    def coefficients(self) -> int | None:
        """Count the coefficients of its one linear fit, if that is all its training."""
        if self.training.solver != "linear":
            return None
        width = self.model.width
        return (width + 1) * (1 if self.frame_depth == 2 else max(1, width // 2))

    @property
    def frame_depth(self) -> int:
        """Return the depth of a linear fit's network. A kink allows depth 3 only on a line."""
        model = self.model
        has_spline = self.points.dim == 1 and model.activation in ACTIVATIONS
        return min(model.depth, 2 if model.traits.smoothness == 1 and not has_spline else 3)

    @property
    def is_condensed(self) -> bool:
        """Say whether samples may be merged: not with batches, nor for a very large network."""
        core = self.model.changed(depth=min(3, self.model.depth)).parameters(self.points.dim)
        return not self.training.batch_size and core <= 3 * MOST_TUNED + 1

    @property
    def rows_in_a_step(self) -> int:
        return min(self.rows, self.training.batch_size or self.rows)

    @property
    def has_kink(self) -> bool:
        """Say whether the activation's slope jumps, or a derivative that the loss needs."""
        return (self.model.traits.smoothness or float("inf")) <= max(1, self.points.derivatives)

    @property
    def is_structured(self) -> bool:
        """Say whether it is a deep approximation that begins from the structured start."""
        solved_by = self.training.solver, self.training.init, max(self.training.weight_decay)
        return self.points.is_exact and self.model.depth > 2 and solved_by == ("lm", "spread", 0)

    @property
    def checks_width(self) -> bool:
        """Say whether to try wider networks. A width that keeps up with n needs no such check."""
        is_free = self.points.is_exact or self.model.tunes_width or self.model.width_growth >= 1
        return self.training.check and not is_free
