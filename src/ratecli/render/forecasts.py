"""The answers to --predict and --reach, in words, as a table and as fields."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ratecli.render import words
from ratecli.stats.fit import Fit
from ratecli.stats.forecast import Forecast, Prediction, Reach
from ratecli.stats.held_out import HeldOutForecast
from ratecli.stats.table import Axis, plain_size
from ratecli.study.analysis import Analysis
from ratecli.subjects.base import Grid


@dataclass(frozen=True)
class Answers:
    """The answers to --predict and --reach for one curve."""

    forecast: Forecast
    axes: Sequence[Axis]

    @property
    def label(self) -> str:
        return self.forecast.fit.label

    @cached_property
    def predictions(self) -> list[Prediction]:
        asked: list[Any] = [tuple(map(plain_size, s)) for s in self.forecast.fit.options.predict]
        return [self.forecast.predict(s if len(s) > 1 else s[0]) for s in asked]

    @cached_property
    def reach(self) -> Reach | None:
        error = self.forecast.fit.options.reach
        return self.forecast.reach(error) if error else None

    @property
    def _is_misread(self) -> bool:
        return bool(self.reach and self.forecast.misread(self.reach.error))

    @property
    def _has_other_units(self) -> bool:
        data = self.forecast.fit.data
        return bool((data.limit and data.side) or data.is_of_score)

    @property
    def hint(self) -> str:
        """Advise what to give, if --reach may have been given as a value and not a distance."""
        data, error = self.forecast.fit.data, self.reach.error if self.reach else 0
        if not 0 < (distance := abs(error - (data.limit or 0))) < error:
            return ""
        remedy = f"If {data.metric} is to be {error:g}, give --reach {distance:g}."
        return f"--reach is a distance from --limit. {remedy}"

    def lines(self) -> Iterator[tuple[str, str]]:
        fit = self.forecast.fit
        interval = words.interval_name(fit.level)
        for heading, where, what, limits in self.rows():
            said = f"the {words.metric([fit])} is {what} at {where}"
            limits = limits.replace(" to no limit", " or more, and perhaps never")
            yield heading, said + (f" ({interval} {limits})" if limits else "")
        for size, error, ci in self.predictions if self._has_other_units else ():
            value, *ends = (f"{fit.data.as_value(one):.5g}" for one in (error, *(ci or ())))
            limits = f" ({' to '.join(sorted(ends, key=float))})" * bool(ends)
            yield "", f"At {self._at(size, True)}, {fit.data.metric} itself is {value}{limits}."
        if self.hint:
            yield "Reach" * self._is_misread, self.hint
        yield "Forecast", self.basis()

    def rows(self) -> Iterator[tuple[str, str, str, str]]:
        """Yield a heading, a size, an error and an interval for each forecast asked for."""
        for size, error, ci in self.predictions:
            digits = 1 + math.ceil(-math.log10(1 - ci[0] / ci[1] + 1e-6)) if ci else 3
            texts = [words.rounded(value, max(3, digits)) for value in (error, *(ci or ()))]
            yield "Predict", self._at(size, exactly=True), texts[0], " to ".join(texts[1:])
        if (reach := self.reach) and not self._is_misread:
            where = self._at(reach.size) if reach.size else "no foreseeable size"
            ends = [_sizes(end) if end else "no limit" for end in reach.ci or ()]
            limits = " to ".join(ends) if any(reach.ci or ()) else ""
            yield "Reach", where, words.rounded(reach.error), limits

    def basis(self) -> str:
        """Say what the forecast comes from, and how well that rule did on the last sizes."""
        source, sizes = "the joint law", " times ".join(axis.symbol for axis in self.axes)
        if len(self.axes) == 1:
            share = self.forecast.law_share
            source = (
                f"the fitted law ({share:.0%}) and, since curves often bend, the trend of the last "
                f"sizes ({1 - share:.0%})"
            )
        if isinstance(self.forecast, HeldOutForecast):
            source = "the gains at the last sizes, as they die away"
        if (trial := self.forecast.trial) is None:
            return f"from {source}. There are too few sizes to try that rule on this curve."
        return (
            f"from {source}. As a check: given the errors as far as {sizes} = "
            f"{words.short_size(trial.size)}, "
            f"that rule missed the later ones by {words.percent(math.expm1(min(trial.miss, 99)))}."
        )

    def fields(self) -> dict[str, Any]:
        trial, data = self.forecast.trial, self.forecast.fit.data
        return {
            "predictions": [
                one._asdict()
                | ({"value": data.as_value(one.error)} if self._has_other_units else {})
                for one in self.predictions
            ],
            "reach": self.reach
            and self.reach._asdict() | ({"hint": self.hint} if self.hint else {}),
            "forecast": {
                "law_share": self.forecast.law_share,
                "trial": trial and {"size": trial.size, "miss": trial.miss},
            },
        }

    def _at(self, size: Any, exactly: bool = False) -> str:
        sizes = size if isinstance(size, tuple) else (size,)
        texts = map(words.short_size if exactly else _sizes, sizes)
        return ", ".join(f"{a.symbol} = {text}" for a, text in zip(self.axes, texts, strict=True))


def answers(fit: Fit) -> Answers | None:
    """Return the fit's forecasts, or None if none was asked for or there is no law."""
    is_asked = fit.options.predict or fit.options.reach
    return Answers(fit.forecast, fit.axes) if is_asked and fit.forecast else None


def of_all(analysis: Analysis) -> list[Answers]:
    return list(filter(None, map(answers, analysis.fits)))


def fields(fit: Fit) -> dict[str, Any]:
    found = answers(fit)
    return found.fields() if found else {"predictions": [], "reach": None, "forecast": None}


def cells(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the forecasts among a fit's JSON fields into cells for its row of CSV."""
    row: dict[str, Any] = {}
    for one in fields["predictions"]:
        name, (low, high) = f"error_at_{_joined(one['size'])}", one["ci"] or (None, None)
        row |= {name: one["error"], f"{name}_low": low, f"{name}_high": high}
    if reach := fields["reach"]:
        sizes = map(_joined, (reach["size"], *(reach["ci"] or (None, None))))
        row |= zip(("reach", "reach_low", "reach_high"), sizes, strict=True)
    return row


def grid(every: Sequence[Answers]) -> Grid:
    interval = words.interval_name(every[0].forecast.fit.level)
    rows = [
        [one.label, size, error, "error" if heading == "Predict" else "size", limits]
        for one in every
        for heading, size, error, limits in one.rows()
    ]
    return [["curve", "size", "error", "forecast of", interval], *rows]


def _sizes(size: Any) -> str:
    """Write a size, or a pair of sizes, to three digits."""
    if isinstance(size, tuple):
        return f"({', '.join(map(_sizes, size))})"
    return words.rounded(float(f"{size:.3g}"))


def _joined(size: Any) -> Any:
    return ":".join(map(str, size)) if isinstance(size, tuple) else size
