"""Learning from the rows of a file: the error on rows that were held out."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ratecli.arrays import Array, Index, stream
from ratecli.errors import InputError, flag
from ratecli.problems import metrics
from ratecli.problems.base import Description
from ratecli.problems.metrics import Predictor, Probe
from ratecli.problems.samples import Learning, Sample, observed
from ratecli.settings.curve import DataFile, TargetSettings
from ratecli.settings.options import Given, derived
from ratecli.tables.dataset import Dataset, read_dataset
from ratecli.usercode import Carried
from ratecli.wording import abridged, count

_MANY = 10_000  # rows, from which more are held out: that resolves a smaller excess over the noise

_VALIDATION_SHARE, _MOST_VALIDATION = 0.1, 10_000

_USUAL_TOP, _HIGHEST_TOP, _FEWEST_SAMPLES = 2048, 65_536, 8  # of the default sizes


@dataclass(frozen=True)
class Contents:
    """What was found in a file, so that its stored run can be described without it."""

    rows: int
    dim: int
    inputs: tuple[str, ...]
    notes: tuple[str, ...]


class Shares(NamedTuple):
    """The number of rows for each purpose. Samples of every size come from the pool."""

    test: int
    validation: int
    pool: int

    @classmethod
    def of(cls, rows: int, held_out: float) -> "Shares":
        test = max(1, round(held_out * rows))
        validation = max(1, min(round(_VALIDATION_SHARE * rows), _MOST_VALIDATION))
        return cls(test, validation, rows - test - validation)

    def drawn(self, seed: int, size: int) -> dict[str, Index]:
        """Each purpose's rows. A smaller sample is the start of a larger one."""
        order = stream(seed, "rows").permutation(sum(self))
        test, validation, pool = np.split(order, [self.test, self.test + self.validation])
        return {"test": test, "validation": validation, "sample": pool[:size]}

    def default_sizes(self, highest: int = _HIGHEST_TOP) -> tuple[int, ...]:
        """Five halvings. In a large file they stop at an eighth, so that draws overlap little."""
        eighth = 1 << max(0, sum(self).bit_length() - 4)
        top = min(self.pool, max(_USUAL_TOP, eighth), highest)
        return tuple(top >> k for k in reversed(range(5)) if top >> k >= _FEWEST_SAMPLES)


@dataclass(frozen=True)
class FromRows(Learning):
    metrics = "mse", "l2", "linf"
    takes_limit = True

    file: DataFile = DataFile()
    contents: Contents = derived(Contents(0, 1, (), ()), Contents)

    @classmethod
    def suits(cls, given: Given) -> bool:
        return "data" in given

    def defaults(self, given: Given) -> dict[str, Any]:
        """A bound would depend on the response's units."""
        return {} if given.keys() & {"bound", "bound_growth"} else {"norm": "none"}

    def examined(self, given: Given, seed: int, most_samples: int) -> Self:
        self._refuse_contradictions()
        super().examined(given, seed, most_samples)
        try:
            found = self.dataset
        except InputError as error:
            error.setting = "data"
            raise
        name, rows = self.file.data, len(found.y)
        held_out = self.file.held_out or (0.4 if rows >= _MANY else 0.2)
        shares = Shares.of(rows, held_out)
        samples = self.sizes if "samples" in given else shares.default_sizes(most_samples)
        if "samples" not in given and len(samples) < 2:
            raise InputError(
                f"{name} has {count(rows, 'row')}, too few for a learning curve. Give it some "
                "hundreds."
            )
        if samples[-1] > shares.pool:
            raise InputError(
                f"{flag.samples} goes up to {samples[-1]:,}, but of the {rows:,} rows of {name} "
                f"only {max(0, shares.pool):,} are left for training. Lower it, or {flag.held_out}."
            )
        return self.changed(
            response=found.response,
            ignore=found.ignored,
            held_out=held_out,
            samples=samples,
            contents=Contents(rows, found.x.shape[1], found.inputs, found.notes),
        )

    def _refuse_contradictions(self) -> None:
        if self.measure.against != self.against:
            raise InputError(
                f"{flag.data} has no exact function to approximate, so it cannot go against "
                f"{self.measure.against}. Use {flag.against} width,samples, or compare {flag.vary} "
                "width=8,32,128."
            )
        if self.metric == "h1":
            raise InputError(
                f"{flag.metric} h1 needs gradients, which {flag.data} lacks. Use mse or l2."
            )
        if self.selection == "test":
            raise InputError(f"{flag.select} test would let tuning see the held-out rows. Drop it.")

    def inapplicable(self) -> dict[str, str]:
        reason = f"with {flag.data}, which takes the target's place"
        return super().inapplicable() | dict.fromkeys([*TargetSettings.options(), "noise"], reason)

    @property
    def dataset(self) -> Dataset:
        file = self.file
        if isinstance(file.data, Carried):
            return file.data.value
        path = "-" if file.data == "-" else str(Path(str(file.data)).expanduser())
        return read_dataset(path, file.response, file.ignore, file.drop_invalid)

    @property
    def shares(self) -> Shares:
        return Shares.of(self.contents.rows, self.file.held_out or 0)

    @property
    def dim(self) -> int:
        return self.contents.dim

    @property
    def is_noisy(self) -> bool:
        return True

    def split(self, seed: int, size: int, parameters: int = 0) -> "RowSample":
        return RowSample(self, seed, size)

    def fingerprints(self) -> dict[str, str]:
        return {"data": self.dataset.fingerprint}

    def portable(self) -> Self:
        return self.changed(data=Carried(str(self.file.data), self.dataset))

    def describe(self) -> Description:
        name, contents, shares = str(self.file.data), self.contents, self.shares
        rows = [
            f"{contents.rows:,} in all",
            f"{shares.test:,} held out for the error",
            f"{shares.validation:,} for tuning" if self.selection == "validation" else "",
            "drawn anew for each repeat",
        ]
        scope = (
            f"Intervals are over draws from the rows of {name} alone. They do not allow for "
            "how another such file would differ."
        )
        notes = *contents.notes, scope
        counts = {"held_out_rows": shares.test, "validation_rows": shares.validation}
        return Description(
            {
                "Data": [name, f"{self.file.response} from {abridged(contents.inputs)}"],
                "Rows": rows,
            },
            place=f"on the rows of {name}",
            tuned_on=f"{self.selection} rows",
            notes=notes,
            fields={"data": asdict(contents) | counts | {"notes": notes}},
        )


@dataclass(frozen=True)
class RowSample(Sample):
    has_arbitrary_units = True

    problem: FromRows

    @property
    def drawn(self) -> tuple[Array, Array]:
        return self._rows["sample"]

    def probe(self, purpose: str, metric: str | None = None) -> Probe:
        return observed(*self._rows[purpose])

    def error(self, model: Predictor, metric: str | None = None) -> float:
        """There is nothing between the rows for the sup norm to search."""
        return metrics.error_at(model, self.probe("test"), metric or self.problem.metric)

    def evidence(self, model: Predictor) -> dict[str, float | None]:
        """The held-out rows, and the standard error that their number leaves."""
        x, y = self._rows["test"]
        squares = (model.predict(x) - y) ** 2
        stderr = float(squares.std() / math.sqrt(len(y)))
        by_metric = {"mse": stderr, "l2": stderr and stderr / (2 * math.sqrt(squares.mean()))}
        return {"held_out_rows": len(y), "held_out_stderr": by_metric.get(self.problem.metric)}

    @cached_property
    def _rows(self) -> dict[str, tuple[Array, Array]]:
        """By purpose. Only the rows that are trained on decide how the inputs are scaled."""
        data, drawn = self.problem.dataset, self.problem.shares.drawn(self.seed, self.size)
        like = data.x[self.without_holdout(drawn["sample"])]
        return {name: (scaled(data.x[rows], like), data.y[rows]) for name, rows in drawn.items()}


def scaled(x: Array, like: Array) -> Array:
    """By the map that takes the rows `like` onto [0,1]. An input that they hold fixed becomes 0."""
    low, span = like.min(axis=0), np.ptp(like, axis=0)
    return (x - low) / np.where(span > 0, span, np.inf)
