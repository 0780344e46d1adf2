"""The settings of the paper's explicit networks, which are built and not trained."""

import math
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from ratecli.core.subject import Repeats
from ratecli.core.values import Given, Sizes
from ratecli.subjects.common.settings import NetworkSettings
from ratecli.targets.catalog import FAMILIES
from ratecli.targets.data import Data

MAX_PIECES = 10**6


class Construction(NetworkSettings, frozen=True):
    """A curve against width whose jobs' sizes are the K of the theorems, or ReLU's pieces."""

    against: Literal["samples", "width"] = "width"
    metric: Literal["mse", "l2", "linf", "h1"] = "l2"
    norm: Literal["none"] = "none"
    dtype: Literal["float32", "float64"] = "float64"
    repeats: Repeats = 1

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
        return self.target in FAMILIES and FAMILIES[self.target].random

    @property
    def draws(self) -> Data:
        """An analytic family has every smoothness, so here one may be declared for it."""
        analytic = self.target in FAMILIES and FAMILIES[self.target].smoothness == math.inf
        data = super().draws
        return replace(data, recipe=data.recipe._replace(smoothness=None)) if analytic else data

    def inapplicable(self) -> dict[str, str]:
        unused = ("degree", "smoothness") if self.folded else ()
        return super().inapplicable() | {name: self.why_foreign(name) for name in unused}

    def why_foreign(self, name: str) -> str:
        return "to this construction"

    def idle(self, given: Given) -> dict[str, str]:
        reasons = super().idle(given)
        if given.get("norm") != "none":
            reasons["norm"] = "to a construction, which has no bound"
        if not self.random and str(given.get("repeats")) != "1":
            reasons["repeats"] = "where nothing is random, as they would be copies"
        return {name: reason for name, reason in reasons.items() if name in given}
