"""The columns that are no inputs: the response, the ids, the groups and the time."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ratecli.arrays import Array
from ratecli.errors import InputError, flag
from ratecli.tables.names import folded, words_of
from ratecli.wording import abridged

_SUBJECT = re.compile("(patient|subject|participant|person|user|customer)?id|patient|participant")
_TIME = re.compile("timestamp|datetime|date")
_INDEX = re.compile(r"1|unnamed\d+|index")
_FEW_CLASSES, _MOST_CLASSES = 20, 1000


def find(table: pd.DataFrame, option: str, name: str, source: str) -> str:
    """Return the column that a flag names, in any letter case or by its number."""
    names = list(table.columns)
    for same in str, str.casefold, folded:
        if found := [other for other in names if same(other) == same(" ".join(name.split()))]:
            return found[0]
    if name.isdecimal() and 0 < int(name) <= len(names):
        return names[int(name) - 1]
    raise InputError(
        f"{source} has no column {name!r}. Give {option} one of {abridged(names, 30)}."
    )


def is_id(cells: pd.Series) -> bool:
    name = re.sub("(?<=[a-z])I[Dd]$", " id", str(cells.name))
    is_named = words_of(name)[-1:] in (["id"], ["uuid"]) or _INDEX.fullmatch(folded(name))
    is_named = is_named or _SUBJECT.fullmatch(folded(name))
    return bool(is_named and cells.dtype.kind != "f" and cells.is_unique)


def is_group(cells: pd.Series) -> bool:
    return bool(_SUBJECT.fullmatch(folded(str(cells.name)))) and 3 < cells.nunique() < len(cells)


def is_time(cells: pd.Series) -> bool:
    is_named = _TIME.fullmatch(folded(str(cells.name))) and cells.nunique() > _FEW_CLASSES
    return bool(is_named and _readings(cells))


def times(cells: pd.Series) -> Array:
    """Return numbers in the order of time, in which a gap comes first."""
    found, where = _readings(cells), f"The column {cells.name}"
    if not found:
        raise InputError(
            f"{where} holds what is no number or date. Write dates like 2021-12-31, or if the rows "
            f"are in order, give {flag.time} order."
        )
    if len({one.rank().to_numpy().tobytes() for one in found}) > 1:
        found = [k for k in found if k.is_monotonic_increasing or k.is_monotonic_decreasing]
    unclear = "" if found else "whether the day or the month comes first"
    is_text = cells.dtype.kind == "O" and isinstance(cells.dropna().iloc[0], str)
    if found and is_text and not cells.str.contains(r"\d{4}").any():
        unclear = "the century" if np.ptp(found[0].dropna().dt.year) > 50 else ""
    if unclear:
        raise InputError(f"{where} does not settle {unclear}. Write its dates like 2021-12-31.")
    return found[0].rank(method="dense").fillna(0).to_numpy()


def _readings(cells: pd.Series) -> list[pd.Series]:
    """Return the column as numbers or dates, with the month first and the day first if both fit."""
    if cells.dtype.kind in "iufMm" or isinstance(cells.dtype, pd.PeriodDtype):
        return [cells]
    texts = cells.map(str, na_action="ignore").astype(object)
    pairs = texts.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").dropna().astype(int)
    ways = (
        [way for way in (False, True) if (pairs[int(way)] <= 12).all()] if len(pairs) else [False]
    )
    found = (pd.to_datetime(texts, "coerce", way, utc=True, format="mixed") for way in ways)
    return [one for one in found if 0 < one.count() == cells.count()]


def response_of(cells: pd.Series, task: str | None) -> tuple[Array, tuple[Any, ...]]:
    """Return the response's numbers and no classes, or each row's class index and the classes."""
    is_number, words = cells.dtype.kind in "iuf", set(words_of(str(cells.name)))
    is_whole, count = is_number and not (cells % 1).any(), cells.nunique()
    is_few = count <= min(_FEW_CLASSES, len(cells) / 5) and (count == 2 or "count" not in words)
    is_label = is_whole and (is_few or words in ({"label"}, {"class"}))
    if task == "regress" or (is_number and not (task or is_label)):
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        if len(strays := cells[np.isnan(values)]):
            raise InputError(
                f"To regress, {cells.name} must hold numbers, and it has {strays.iloc[0]!r}. Mend "
                "that, or choose a model and a metric for classes."
            )
        return values, ()
    if count > min(len(cells) / 2, _MOST_CLASSES):
        raise InputError(
            f"{cells.name} holds {count:,} different values, which are too many to be classes. "
            "Choose another response" + (f", or drop {flag.task}." if is_number else ".")
        )
    labels = np.array((cells.astype(int) if is_whole else cells).tolist())
    classes, places = np.unique(labels, return_inverse=True)
    return places.astype(float), tuple(classes.tolist())


def look_alikes(name: str, labels: tuple[Any, ...]) -> Iterator[str]:
    keys = pd.Series(["".join(str(label).casefold().split()) for label in labels], labels)
    if len(alike := keys.index[keys.duplicated(keep=False)]):
        spellings = abridged(map(repr, alike))
        yield f"In {name}, {spellings} differ only in case or spacing, and are kept apart."
