"""What theory says of an exponent."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Prediction:
    alpha: float
    kind: Literal["guarantee", "ceiling", "minimax"]
    source: str
    unmet: tuple[str, ...] = ()  # the hypotheses that this run lacks

    @property
    def applies(self) -> bool:
        return not self.unmet


@dataclass(frozen=True)
class NoPrediction:
    reason: str
