"""How the rows of a data set are shared out, so that no held-out row has a relative in training."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ratecli.arrays import Array, Index, stream

_VALIDATION_SHARE, _MOST_VALIDATION = 0.1, 10_000


class Shares(NamedTuple):
    """The number of rows for each purpose. Samples of every size come from the pool."""

    test: int
    validation: int
    pool: int

    @classmethod
    def of(cls, rows: int, held_out: float) -> "Shares":
        test = math.ceil(held_out) * max(1, round(held_out * rows))
        validation = max(1, min(round(_VALIDATION_SHARE * rows), _MOST_VALIDATION))
        return cls(test, validation, rows - test - validation)


@dataclass(frozen=True, eq=False)
class Splitter:
    """A rule for sharing out units: single rows, or rows that stay together on one side."""

    units: Index  # each row's, numbered from 0
    held_out: float
    classes: Index | None = None  # each row's, if they are to be stratified
    time: Array | None = None
    given: int = 0  # the rows of --test, which come after these. `held_out` is then 0

    @cached_property
    def shares(self) -> Shares:
        """Count each purpose's rows. With large units, two counts vary and `pool` is a minimum."""
        if self.time is not None:
            test, validation, pool = map(len, self._by_time)
            return Shares(self.given or test, validation, pool)
        test, validation, pool = Shares.of(len(self.units), self.held_out)
        second, largest = np.sort(np.append(0, self._lengths))[-2:].tolist()
        most = max(test + validation, test + largest, largest + second)
        return Shares(self.given or test, validation, pool + test + validation - most)

    def drawn(self, seed: int, size: int) -> dict[str, Index]:
        """Return each purpose's rows. A smaller sample is the start of a larger one."""
        rng = stream(seed, "rows")
        order = self._stratified(rng.permutation(len(self._lengths)), rng)
        if self.time is not None:
            test, validation, pool = self._by_time
            order = order[np.isin(order, self.units[pool])]
        else:
            ends, (aim, more, _) = np.cumsum(self._lengths[order]), self.shares
            aim *= not self.given
            first = aim and max(1, int(np.searchsorted(ends, aim, "right")))
            second = max(first + 1, int(np.searchsorted(ends, aim + more, "right")))
            test, validation = map(self._rows_of, (order[:first], order[first:second]))
            order = order[second:]
        sample = self._rows_of(self._stratified(order, rng, each_at_once=True)[:size])[:size]
        test = len(self.units) + np.arange(self.given) if self.given else test
        return {"test": test, "validation": validation, "sample": sample}

    def _stratified(self, order: Index, rng: Generator, each_at_once: bool = False) -> Index:
        """Reorder the units so that every class is spread evenly along them."""
        if self.classes is None:
            return order
        labels = self.classes[self._grouped[self._starts[order]]]
        counts = np.bincount(labels)
        ranks = np.argsort(np.argsort(labels, kind="stable")) - (np.cumsum(counts) - counts)[labels]
        places = (ranks + rng.random(len(counts))[labels]) / counts[labels]
        return order[np.argsort(places - (each_at_once & (ranks == 0)))]

    def _rows_of(self, units: Index) -> Index:
        lengths = self._lengths[units]
        offsets = np.repeat(self._starts[units] - (np.cumsum(lengths) - lengths), lengths)
        return self._grouped[offsets + np.arange(len(offsets))]

    @cached_property
    def _lengths(self) -> Index:
        return np.bincount(self.units)

    @cached_property
    def _grouped(self) -> Index:
        return np.argsort(self.units, kind="stable")

    @cached_property
    def _starts(self) -> Index:
        return np.cumsum(self._lengths) - self._lengths

    @cached_property
    def _by_time(self) -> list[Index]:
        """Split by time, alike for all seeds. A unit that spans a cut loses its earlier rows."""
        assert self.time is not None
        order = np.argsort(self.time, kind="stable")
        nominal = Shares.of(len(self.time), self.held_out)
        times, cuts = self.time[order], list[int]()
        for share in nominal.test, nominal.validation:  # equal times stay together
            end = cuts[-1] if cuts else len(order)
            cuts.append(int(np.searchsorted(times, times[max(0, end - share)])) if share else end)
        pool, validation, test = np.split(order, cuts[::-1])
        return [
            test,
            validation[~np.isin(self.units[validation], self.units[test])],
            pool[~np.isin(self.units[pool], self.units[order[len(pool) :]])],
        ]
