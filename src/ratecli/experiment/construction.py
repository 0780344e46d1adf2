"""The settings of the paper's explicit networks, which are built and not trained."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from ratecli.experiment.settings import Experiment, stream
from ratecli.experiment.values import Sizes
from ratecli.targets.base import Target
from ratecli.targets.catalog import FAMILIES, make_target

MAX_PIECES = 10**6
SETTINGS = {  # those that a construction heeds
    *("against", "metric", "target", "dim", "smoothness", "inputs", "activation", "depth"),
    *("cells", "degree", "repeats", "seed", "device", "dtype"),
}


class Construction(Experiment, frozen=True):
    """An experiment against width whose sizes are the K of the theorems, or ReLU's pieces."""

    cells: Sizes = (4, 6, 8, 12, 16)
    degree: Annotated[int, Field(ge=0)] = 1

    @property
    def size_setting(self) -> str:
        return "cells"

    @property
    def folded(self) -> bool:
        return self.activation == "relu"

    @property
    def random(self) -> bool:
        return self.target in FAMILIES.keys() - {"quadratic"}

    def draw_target(self, seed: int) -> Target:
        """An analytic family has every smoothness, so here one may be declared for it."""
        analytic = self.target in FAMILIES and FAMILIES[self.target].smoothness == math.inf
        smoothness = None if analytic else self.smoothness
        return make_target(self.target, self.dim, smoothness, stream(seed, "target"))

    def inapplicable(self) -> dict[str, str]:
        used = {"norm"} | SETTINGS - ({"degree", "smoothness"} if self.folded else set())
        return dict.fromkeys(self.model_dump().keys() - used, "to this construction")

    def idle(self, given: Mapping[str, Any]) -> dict[str, str]:
        reasons = self.inapplicable()
        if given.get("norm") != "none":
            reasons["norm"] = "to a construction, which has no bound"
        if not self.random and str(given.get("repeats")) != "1":
            reasons["repeats"] = "where nothing is random, as they would be copies"
        return {name: reason for name, reason in reasons.items() if name in given}
