"""Any scorer of scikit-learn, or a user's loss, on predictions that have been made already."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from ratecli.arrays import Array, Index
from ratecli.errors import InputError, describe, flag
from ratecli.usercode import is_function, load_function

NAMES = get_scorer_names()


def task_of(name: str) -> str:
    return "regress" if re.search("^r2|error|variance|deviance|pinball", name) else "classify"


def best_of(name: str) -> float | None:
    """Return a scorer's best score, or None for a user's loss."""
    return None if is_function(name) else float(not name.startswith("neg_"))


class _Numbers(RegressorMixin, BaseEstimator):
    """A stand-in model for a scorer. It is given row numbers, and looks up their predictions."""

    def __init__(self, values: Array) -> None:
        self.values = values

    def predict(self, rows: Index) -> Array:
        return self.values[rows]


class _Classes(ClassifierMixin, BaseEstimator):
    def __init__(self, values: Array, classes: Array, chances: Array) -> None:
        self.values, self.classes, self.chances, self.classes_ = values, classes, chances, classes

    def predict(self, rows: Index) -> Array:
        return self.values[rows]

    def predict_proba(self, rows: Index) -> Array:
        return self.chances[rows]


@dataclass(frozen=True)
class Scorer:
    name: str
    y: Array
    model: Any

    @classmethod
    def of(
        cls,
        name: str,
        y: Array,
        classes: tuple[Any, ...],
        output: Array,
        decided: Array | None = None,
    ) -> "Scorer":
        """Wrap predictions. For classes, `output` has log odds, or NaN beside `decided`."""
        if not classes:
            return cls(name, y, _Numbers(output))
        labels: Any = np.array(classes)
        labels = labels if is_function(name) or 1 in classes else np.arange(len(classes))
        places = output.argmax(1) if decided is None else decided.astype(int)
        chances = np.eye(len(labels))[places] if np.isnan(output).all() else softmax(output, axis=1)
        return cls(name, labels[y.astype(int)], _Classes(labels[places], labels, chances))

    def error(self, rows: Index) -> float:
        """Return the distance from the best score; infinity where there is no score."""
        found = getattr(self.model, "chances", self.model.values)
        if not np.isfinite(found).all() or ("roc_auc" in self.name and len(set(self.y[rows])) < 2):
            return math.inf
        try:
            if is_function(self.name):
                error = float(load_function(self.name)(self.y[rows], self.model.predict(rows)))
            else:
                error = best_of(self.name) - get_scorer(self.name)(self.model, rows, self.y[rows])
        except Exception as fault:  # each scorer refuses in its own way
            raise InputError(
                f"{flag.metric} {self.name} failed ({describe(fault)}). Mend or change it."
            ) from fault
        if error < -1e-9:
            raise InputError(
                f"{flag.metric} {self.name} passed its best value. Give a loss that is at least 0."
            )
        return max(error, 0.0) if math.isfinite(error) else math.inf
