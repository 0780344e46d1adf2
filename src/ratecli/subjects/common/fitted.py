"""A model that has learned, as the measurement sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ratecli.arrays import Array
from ratecli.targets.base import differences


@dataclass(frozen=True)
class Fitted:
    function: Callable[[Array], Array]
    evidence: dict[str, Any] = field(default_factory=dict)
    gradient: Callable[[Array], Array] | None = None  # if differences would not do
    state: bytes | None = None  # from which it can be had again, if it is slow to train
    file: Callable[[], bytes] | None = None  # what --save writes

    def predict(self, x: Array) -> Array:
        return self.function(x)

    def slopes(self, x: Array) -> Array:
        return self.gradient(x) if self.gradient else differences(self.function, x)
