"""`--width auto`: which widths to try at one sample size, and when to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

Found = TypeVar("Found")

_GAIN = 1.1  # the factor by which a wider network must lower the score to count as better
_OVERFITTED = 1.3  # times the best score


class Choice(NamedTuple, Generic[Found]):
    found: Found
    width: int
    is_capped: bool  # whether one wider than was allowed might have won


@dataclass(frozen=True)
class Ladder:
    """Widths that double, for a solver whose penalty makes any ample width about as good."""

    least: int  # the width up to which all are tried, as narrow ones may be equally useless
    most: int
    first: int = 4
    ratio: float = 2.0

    def climb(self, fit: Callable[[int], tuple[float, Found]]) -> Choice[Found]:
        """Choose among rising widths. `fit` gives a score, lower if better, and what has it."""
        tried = {(width := min(self.first, self.most)): fit(width)}
        scores = {width: tried[width][0]}
        while width < self.most and (width < self.least or not self._is_past(scores)):
            width = self.after(width)
            scores[width], _ = tried[width] = fit(width)
        is_capped = self._is_capped(scores)
        for width in self._between(min(scores, key=scores.__getitem__)):
            if width not in tried:
                scores[width], _ = tried[width] = fit(width)
        best = min(scores, key=scores.__getitem__)
        return Choice(tried[best][1], best, is_capped)

    def descend(self, fit: Callable[[int], tuple[float, Found]], width: int) -> Found:
        """Go narrower from this width, or else wider, for as long as the score falls."""
        best, start = fit(width), width
        for step in lambda k: max(1, min(k - 1, round(k / self.ratio))), self.after:
            while (other := step(width)) != width and (trial := fit(other))[0] < best[0]:
                best, width = trial, other
            if width != start:
                break
        return best[1]

    def after(self, width: int) -> int:
        return min(self.most, max(width + 1, round(width * self.ratio)))

    def _is_past(self, scores: dict[int, float]) -> bool:
        return max(scores) >= 4 * _first_good(scores)

    def _is_capped(self, scores: dict[int, float]) -> bool:
        return _first_good(scores) == self.most

    def _between(self, best: int) -> list[int]:
        return []


@dataclass(frozen=True)
class FineLadder(Ladder):
    """Closer widths for plain least squares, where the width is all that curbs overfitting.

    An error that stays level is still the target's unresolved part, and may fall later. One that
    clearly rises is the noise's, which only grows. So only a rise ends the climb.
    """

    first: int = 2
    ratio: float = math.sqrt(2)  # two steps double the fitted coefficients
    interpolates: bool = False  # whether `most` is set by the samples, which no wider one suits

    def _is_past(self, scores: dict[int, float]) -> bool:
        last, best = max(scores), min(scores, key=scores.__getitem__)
        return last >= 0.95 * self.ratio**2 * best and scores[last] > _OVERFITTED * scores[best]

    def _is_capped(self, scores: dict[int, float]) -> bool:
        return not self.interpolates and min(scores, key=scores.__getitem__) == self.most

    def _between(self, best: int) -> list[int]:
        near = round(best / math.sqrt(self.ratio)), round(best * math.sqrt(self.ratio))
        return [width for width in near if width <= self.most]


def _first_good(scores: dict[int, float]) -> int:
    """Return the least width that no other clearly beats."""
    return min(width for width, score in scores.items() if score <= _GAIN * min(scores.values()))
