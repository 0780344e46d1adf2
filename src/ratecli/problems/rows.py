"""Learning from the rows of a data set: the error on rows that were held out."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ratecli import usercode
from ratecli.data.splits import Shares, Splitter
from ratecli.errors import InputError, flag, suggest
from ratecli.problems.base import Description
from ratecli.problems.metrics import OF_CLASSES, OF_NUMBERS, OF_ROWS
from ratecli.problems.row_sample import RowSample
from ratecli.problems.samples import Learning
from ratecli.settings.curve import DataFile, Model, TargetSettings, Training
from ratecli.settings.options import Given, derived
from ratecli.usercode import Carried, cached
from ratecli.wording import abridged, count

if TYPE_CHECKING:
    from ratecli.data.dataset import Dataset

_LOPSIDED = 0.85  # the share of one class, from which few models beat always guessing it
MANY_ROWS = (
    10_000  # rows, from which more are held out: that resolves a smaller excess over the noise
)
_MOST_SIZES, _ENOUGH_SIZES, _SMALL, _SMALLEST = 9, 5, 16, 8  # of the default sizes
_FEWEST_STEPS = 1000


@dataclass(frozen=True)
class Contents:
    rows: int
    dim: int  # once they are encoded
    inputs: tuple[str, ...]
    notes: tuple[str, ...]
    classes: tuple[Any, ...] = ()
    group: str = ""  # the column, if rows are split by one
    time: str = ""
    shares: tuple[int, ...] = ()  # if they are not those of independent rows
    other_split: tuple[Any, ...] = ()  # as in `data/dependence.py`


@dataclass(frozen=True)
class FromRows(Learning):
    takes_limit = True

    file: DataFile = DataFile()
    contents: Contents = derived(Contents(0, 1, (), ()), Contents)

    @classmethod
    def suits(cls, given: Given) -> bool:
        return "data" in given

    def examined(self, given: Given, seed: int, most_samples: int) -> Self:
        from ratecli.data.dataset import read_dataset

        self._refuse_contradictions(given)
        try:
            found = read_dataset(replace(self.file, task=self._task(given) or self.file.task))
        except InputError as error:
            error.setting = "data"
            raise
        file, rows, metric, notes = self.file, len(found.y), self.metric, found.notes
        if found.classes and "metric" not in given:
            metric, most = OF_CLASSES[0], np.bincount(found.y.astype(int)).max() / rows
            if most >= _LOPSIDED:
                metric = "roc_auc" if len(found.classes) == 2 else "balanced_accuracy"
                notes += (
                    f"The classes are imbalanced: {most:.0%} of the rows are in one. An error rate "
                    f"would hide a model's skill, so the metric is {metric}.",
                )
        held_out = None if file.test else file.held_out or (0.4 if rows >= MANY_ROWS else 0.2)
        shares, inputs = _splitter(found, held_out or 0).shares, found.encoding.inputs
        is_declared = file.group or file.test or any(found.split_by)
        contents = Contents(
            rows,
            sum(one.width for one in inputs),
            tuple(one.name for one in inputs),
            notes,
            found.classes,
            *found.split_by,
            () if shares == Shares.of(rows, held_out or 0) else tuple(shares),
            () if is_declared else tuple(found.other_split or ()),
        )
        problem = self.changed(
            response=found.response,
            ignore=tuple(found.ignored),
            held_out=held_out,
            contents=contents,
            metric=metric,
        )
        if "samples" not in given:
            problem = problem.changed(samples=problem._default_sizes(most_samples))
        problem._refuse_too_few("samples" in given)
        return super(FromRows, problem).examined(given, seed, most_samples)

    def _default_sizes(self, most: int) -> tuple[int, ...]:
        """Halve the whole pool repeatedly, as a floor is told best from sizes far apart."""
        sizes = [max(0, min(self.shares.pool, most)) >> k for k in range(_MOST_SIZES)]
        ample = sum(size >= max(_SMALL, 2 * self.classes) for size in sizes)
        return tuple(size for size in sizes[: max(ample, _ENOUGH_SIZES)] if size >= _SMALLEST)[::-1]

    def _refuse_too_few(self, sizes_given: bool) -> None:
        name, contents, shares = self.file.data, self.contents, self.shares
        left = f"of the {contents.rows:,} rows of {name} only {max(0, shares.pool):,} are left"
        is_short = min(shares) < 1 or (not sizes_given and len(self.sizes) < 2)
        if is_short and contents.shares:
            raise InputError(
                f"Split {self._how}, {left} for training and {shares.validation:,} for tuning, "
                f"which is too few. Split by another column, or if the rows are independent, give "
                f"{flag.group} none."
            )
        if is_short:
            raise InputError(
                f"{name} has {count(contents.rows, 'row')}, too few for a learning curve. Give it "
                "some hundreds."
            )
        if self.sizes[-1] > shares.pool:
            raise InputError(
                f"{flag.samples} goes up to {self.sizes[-1]:,}, but {left} for training. Lower it, "
                f"or {flag.held_out}."
            )

    def _refuse_contradictions(self, given: Given) -> None:
        if self.measure.against not in (self.against, "steps"):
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
        if self.file.test and self.file.held_out:
            raise InputError(f"{flag.test} gives the held-out rows. Drop {flag.held_out}.")
        if (task := self._task(given)) and self.file.task not in (None, task):
            raise InputError(
                f"{flag.metric} {self.metric} does not go with {flag.task} {self.file.task}. Drop "
                "one."
            )

    def _task(self, given: Given) -> str | None:
        """Return the one that a given metric calls for."""
        from ratecli.data.scoring import NAMES, task_of

        if "metric" not in given or usercode.is_function(self.metric):
            return None
        if self.metric not in (*OF_ROWS, *NAMES):
            others = f"Choose from {', '.join(OF_ROWS)}, a scorer of scikit-learn, or file.py:NAME."
            remedy = suggest(self.metric, [*OF_ROWS, *NAMES], others)
            raise InputError(f"{flag.metric} cannot be {self.metric}. {remedy}")
        if self.metric in OF_ROWS:
            return "classify" if self.metric in OF_CLASSES else "regress"
        return task_of(self.metric)

    def inapplicable(self) -> dict[str, str]:
        reason = f"with {flag.data}, which takes the target's place"
        found = super().inapplicable() | dict.fromkeys([*TargetSettings.options(), "noise"], reason)
        return found | ({"truncate": "to classes"} if self.classes else {})

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(OF_CLASSES if self.classes else OF_NUMBERS), self.metric]))

    @property
    def dataset(self) -> "Dataset":
        from ratecli.data.dataset import Dataset, read_dataset

        if isinstance(data := self.file.data, Carried) and isinstance(data.value, Dataset):
            return data.value
        return read_dataset(replace(self.file, task="classify" if self.classes else "regress"))

    @property
    def shares(self) -> Shares:
        rows, shares = self.contents.rows, self.contents.shares
        return Shares(*shares) if shares else Shares.of(rows, self.file.held_out or 0)

    @property
    def dim(self) -> int:
        return self.contents.dim

    @property
    def classes(self) -> int:
        return len(self.contents.classes)

    @property
    def is_noisy(self) -> bool:
        return True

    def at_size(self, size: int, model: Model, training: Training) -> tuple[Model, Training]:
        """Give a sample fewer steps on batches than all the rows would get."""
        if training.batch_size:
            fewer = round(training.steps * math.sqrt(size / max(size, self.shares.pool)))
            training = replace(training, steps=max(fewer, min(training.steps, _FEWEST_STEPS)))
        return super().at_size(size, model, training)

    def split(self, seed: int, size: int, parameters: int = 0) -> RowSample:
        names = "other_split", "on_random_rows", "on_blocks"
        doubts = dict(zip(names, self.contents.other_split, strict=False))
        return RowSample(self, seed, size, lambda: self._source, doubts)

    @property
    def _source(self) -> "tuple[Dataset, Splitter]":
        return (found := self.dataset), _splitter(found, self.file.held_out or 0)

    def fingerprints(self) -> dict[str, str]:
        found, metric = {"data": self.dataset.fingerprint}, self.metric
        return found | (
            {"metric": usercode.hash_function(metric)} if usercode.is_function(metric) else {}
        )

    def portable(self) -> Self:
        """The data set holds whatever else was given in memory."""
        values = self.file.values()
        names: dict[str, Any] = {k: str(values[k]) for k in DataFile.IN_MEMORY if values[k]}
        names["data"] = Carried(names["data"], self.dataset)
        return self.changed(metric=usercode.portable(self.metric), **names)

    @property
    def _how(self) -> str:
        group, time = self.contents.group, self.contents.time
        ways = [f"by time ({time})" if time else "", f"by groups ({group})" if group else ""]
        return " and ".join(filter(None, ways)) or "at random"

    def describe(self) -> Description:
        name, contents, shares = str(self.file.data), self.contents, self.shares
        about = "about " * bool(contents.group and not contents.time)
        rows = [
            f"{contents.rows:,} in all",
            f"{about}{shares.test:,} held out for the error",
            f"{about}{shares.validation:,} for tuning" if self.selection == "validation" else "",
        ]
        how = ": the latest are held out" if contents.time else ", anew for each repeat"
        how += ", with the classes in proportion" if self.classes else ""
        scope = (
            f"The error is on {self.file.test}"
            if self.file.test
            else f"Rows are split {self._how}{how}"
        )
        scope += (
            f". Intervals are over draws from the rows of {name} alone. They do not allow for how "
            "another such file would differ."
        )
        other = contents.other_split
        notes, response = (*contents.notes, scope), str(self.file.response)
        response += f" ({self.classes} classes)" if self.classes else ""
        fields = {
            **{key: getattr(contents, key) for key in ("rows", "dim", "inputs", "classes")},
            "task": "classify" if self.classes else "regress",
            "split": "time" if contents.time else "groups" if contents.group else "rows",
            "group": contents.group or None,
            "time": contents.time or None,
            "held_out_rows": shares.test,
            "validation_rows": shares.validation,
            "other_split": {"flag": other[0], "ratio": other[2] / other[1]} if other else None,
            "notes": notes,
        }
        return Description(
            {"Data": [name, f"{response} from {abridged(contents.inputs)}"], "Rows": rows},
            place=f"on the rows of {name}",
            tuned_on=f"{self.selection} rows",
            notes=notes,
            fields={"data": fields},
        )


@cached(8)
def _splitter(data: "Dataset", held_out: float) -> Splitter:
    rows = data.own_rows
    units = np.arange(rows) if data.together is None else np.unique(data.together, False, True)[1]
    classes = data.y[:rows].astype(int) if data.classes else None
    return Splitter(units, held_out, classes, data.time, len(data.y) - rows)
