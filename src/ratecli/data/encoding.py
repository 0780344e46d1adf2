"""Columns as numbers, for a model that cannot take them as they are."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ratecli.arrays import Array

_MOST_CATEGORIES = 40
_TRIAL_ROWS = 500


class Input(NamedTuple):
    """An input column. Each category gets a column of 0 and 1, though two categories share one."""

    name: str
    categories: tuple[str, ...] = ()
    has_gaps: bool = False  # among its numbers, so that a further column marks them
    features: int = 0  # that skrub makes of its dates or texts

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        name = str(cells.name)
        if cells.dtype.kind in "biuf":
            return cls(name, has_gaps=not np.isfinite(_numbers(cells)).all())
        if cells.dtype.kind != "M" and cells.nunique() <= _MOST_CATEGORIES:
            found = sorted(set(labels(cells)), key=lambda label: (label.casefold(), label))
            return cls(name, tuple(found))
        trial = cells.dropna().drop_duplicates().head(_TRIAL_ROWS)
        return cls(name, features=len(_vectorizer(trial).get_feature_names_out()))

    @property
    def width(self) -> int:
        return (
            self.features or len(self.categories) - (len(self.categories) == 2) or 1 + self.has_gaps
        )


@dataclass(frozen=True)
class Encoding:
    inputs: tuple[Input, ...]
    learned: dict[str, Any] = field(default_factory=dict)  # by name: a median, or skrub's encoder

    @property
    def is_plain(self) -> bool:
        """Say whether every column holds numbers in every row."""
        return not any(any(one[1:]) for one in self.inputs)

    def fitted(self, rows: pd.DataFrame) -> Self:
        learned: dict[str, Any] = {}
        for name, _, has_gaps, features in self.inputs:
            if has_gaps:
                known = (values := _numbers(rows[name]))[np.isfinite(values)]
                learned[name] = float(np.median(known)) if len(known) else 0.0
            elif features and rows[name].nunique() > 2:
                learned[name] = _vectorizer(rows[name])
        return replace(self, learned=learned)

    def __call__(self, rows: pd.DataFrame) -> Array:
        """Encode rows as numbers. They must have just the inputs' columns, in their order."""
        if self.is_plain:
            return rows.to_numpy(float, na_value=np.nan)
        return np.hstack([self._columns(one, rows[one.name]) for one in self.inputs], dtype=float)

    def _columns(self, one: Input, cells: pd.Series) -> Array:
        if count := len(one.categories):
            places = pd.Index(one.categories).get_indexer(labels(cells))
            return places[:, None] == np.arange(count == 2, count)
        if one.features:
            found = np.zeros((len(cells), one.features))  # since few rows may give fewer
            if encoder := self.learned.get(one.name):
                own = encoder.transform(cells.to_frame()).to_numpy(float)[:, : one.features]
                low, middle, high = encoder.quantiles_[:, : one.features]
                found[:, : own.shape[1]] = np.where(np.isnan(own), middle, own.clip(low, high))
            return found
        gaps = ~np.isfinite(values := _numbers(cells))
        filled = np.where(gaps, self.learned.get(one.name, np.nan), values)
        return np.column_stack([filled, gaps][: one.width])


def labels(cells: pd.Series) -> pd.Series:
    """Return each cell as text, and a gap as empty text."""
    return cells.astype(str).where(cells.notna(), "")


def _numbers(cells: pd.Series) -> Array:
    return cells.to_numpy(float, na_value=np.nan)


def _vectorizer(cells: pd.Series) -> Any:
    from skrub import DatetimeEncoder, StringEncoder, TableVectorizer

    dates = DatetimeEncoder(add_weekday=True)
    encoder = TableVectorizer(
        cardinality_threshold=0, high_cardinality=StringEncoder(random_state=0), datetime=dates
    )
    with warnings.catch_warnings(action="ignore"):  # that a small sample has few features
        features = encoder.fit_transform(cells.to_frame())
    encoder.quantiles_ = features.quantile([0, 0.5, 1]).fillna(0).to_numpy().round(6)
    return encoder
