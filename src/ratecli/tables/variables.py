"""A data set's columns as numbers, whether they hold numbers, text or dates."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, Self
from unicodedata import normalize

import numpy as np

from ratecli.arrays import Array, Mask
from ratecli.errors import InputError
from ratecli.numerals import is_number
from ratecli.tables.frames import MOST_CATEGORIES, text_of
from ratecli.tables.sheet import TEXT, Sheet, Text, levels, read_numbers

TRUTHS = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}

_CURRENCIES, _SAMPLE = "$€£¥", 100  # cells in which one should show
_NO_LABEL = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"]
_NO_NUMBER = [*_NO_LABEL, "none", "missing", "-", "."]
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d\d){1,2}\b")
_DATE = re.compile(
    rf"{_DAY_AND_MONTH.pattern}|[12]\d{{3}}[-/][01]\d\b|[12]\d{{3}}[-/.][01]?\d[-/.]\d"
    rf"|.*\b{_MONTH}\b.*\d{{4}}|\d\d?[- ]?{_MONTH}[- ]?\d\d|\d\d?:\d\d:\d\d",
    re.I,
)


@dataclass(frozen=True, eq=False)
class Variable:
    """`values` has a text's place among the `labels`, a date's seconds, and NaN for a fault."""

    column: int
    name: str
    kind: Literal["numbers", "text", "dates"]
    values: Array
    labels: tuple[str, ...] = ()  # in the order of their `keys`

    def at(self, rows: Mask | slice) -> Self:
        """Without the labels that only the other rows have."""
        values = self.values[rows]
        if self.kind != "text":
            return replace(self, values=values)
        kept, places = np.unique(values, return_inverse=True)
        labels = tuple(self.labels[int(k)] for k in kept)
        return replace(self, values=places.astype(float), labels=labels)

    @cached_property
    def known(self) -> Array:
        gaps = np.isnan(self.values)
        return self.values[~gaps] if gaps.any() else self.values

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.known))

    @property
    def is_whole(self) -> bool:
        return self.kind == "numbers" and bool(np.all(self.known == np.trunc(self.known)))

    @property
    def is_sorted(self) -> bool:
        """Either way; for text, whether equal ones stand together."""
        steps = np.diff(self.known)
        if self.kind == "text":
            return bool(np.count_nonzero(steps) < self.distinct)
        return bool(np.all(steps >= 0) or np.all(steps <= 0))

    @property
    def has_many_values(self) -> bool:
        return self.distinct > MOST_CATEGORIES

    @cached_property
    def is_discrete(self) -> bool:
        """Whether it has few values, or takes most of those that its rounding allows."""
        if not self.has_many_values or self.kind == "text":
            return not self.has_many_values
        gaps = np.diff(np.unique(self.known))
        return bool(np.median(gaps) < 1.5 * gaps.min())


def read_variable(sheet: Sheet, column: int, peers: list[int]) -> Variable:
    """It is text if under half of its cells are numbers. Yes and no, and money, are numbers."""
    cells, name = sheet.columns[column], sheet.names[column]
    if sheet.declared.get(column) == "categories":
        return read_labels(sheet, column, gaps=[""])
    if cells.dtype != TEXT:
        values = cells.astype(float, copy=False)
    elif (dates := _dates(sheet, column)) is not None:
        return Variable(column, name, "dates", dates)
    elif (truths := _truths(cells)) is not None:
        values = truths
    else:
        peers = [k for k in peers if sheet.columns[k].dtype == TEXT]
        bare = sheet.with_column(column, _without_currency(cells))
        values = read_numbers(bare, column, peers, splits=False)
        if (readable := np.isfinite(values).sum()) < len(cells) / 2:
            written = np.sum(~np.isin(np.strings.lower(cells), _NO_NUMBER))
            if not readable or 2 * readable < written:
                return read_labels(sheet, column, gaps=[""])  # None may be a category
        if readable < len(cells) and _has_open_category(cells, np.isfinite(values)):
            return read_labels(sheet, column)
    return Variable(column, name, "numbers", np.where(np.isfinite(values), values, np.nan))


def _has_open_category(cells: Text, are_numbers: Mask) -> bool:
    """As 5+ or "other" is beside a few numbers, unlike a slip or a word for a gap."""
    words = np.strings.lower(cells[~are_numbers])
    words, counts = np.unique(words[~np.isin(words, _NO_NUMBER)], return_counts=True)
    is_label = counts.min(initial=5) >= 5 and not any(k.startswith(("#", "inf")) for k in words)
    return bool(len(words) and is_label and len(levels(cells)[0]) <= MOST_CATEGORIES)


def read_labels(
    sheet: Sheet, column: int, gaps: list[str] = _NO_LABEL, as_classes: bool = False
) -> Variable:
    """Spellings that differ only in case or spacing are one label, spelled as it first was."""
    spellings, codes = levels(text_of(sheet.columns[column]))
    filled = np.array([text.lower() not in gaps for text in spellings])
    given = [text for text, is_filled in zip(spellings, filled, strict=True) if is_filled]
    keys = list(map(key, given))
    longest, merged = max(map(len, given), default=0), len(given) - len(set(keys))
    if (as_classes and longest == 1 and merged > 3) or (longest <= 2 and len(set(keys)) == 1):
        keys = given  # the letters of an alphabet, or genotypes such as AA, Aa and aa
    _, first, place = np.unique(np.array(keys, TEXT), True, True)
    places = np.full(len(spellings), np.nan)
    places[filled] = place
    labels = tuple(given[k] for k in first)
    return Variable(column, sheet.names[column], "text", places[codes], labels)


def key(label: str) -> str:
    return " ".join(normalize("NFKC", label).casefold().split()).rstrip(".")


def _truths(cells: Text) -> Array | None:
    if not any(cell.lower() in TRUTHS for cell in cells[:_SAMPLE].tolist()):
        return None
    spellings, codes = levels(np.strings.lower(cells))
    if not set(spellings) <= {*TRUTHS, ""}:
        return None
    return np.array([TRUTHS.get(word, np.nan) for word in spellings])[codes]


def _without_currency(cells: Text) -> Text:
    for sign in _CURRENCIES:
        if np.any(np.strings.find(cells[:_SAMPLE], sign) >= 0):
            bare = np.strings.strip(np.strings.replace(cells, sign, ""))
            return bare if any(map(is_number, bare[:_SAMPLE].tolist())) else cells
    return cells


def _dates(sheet: Sheet, column: int) -> Array | None:
    """Whether 1/2/2021 is in January or February, the other dates or their order must decide."""
    sample = [cell for cell in sheet.columns[column][:_SAMPLE].tolist() if cell]
    if 2 * sum(bool(_DATE.match(cell)) for cell in sample) <= len(sample):
        return None
    spellings, codes = levels(sheet.columns[column])
    pairs = [(int(m[1]), int(m[3])) for m in map(_DAY_AND_MONTH.match, spellings) if m]
    ways = [first for first in (False, True) if all(pair[first] <= 12 for pair in pairs)]
    readings = [
        np.array([_seconds(text, day_first) for text in spellings])
        for day_first in (ways if pairs else [False])
    ]
    if len({np.argsort(one).tobytes() for one in readings}) > 1:
        readings = [one for one in readings if Variable(0, "", "dates", one).is_sorted]
    if not readings:
        raise InputError(
            f"{sheet.source}, column {sheet.names[column]}: its dates do not settle whether the "
            "day or the month comes first. Write them like 2021-12-31."
        )
    return readings[0][codes]


def _seconds(text: str, day_first: bool) -> float:
    from dateutil.parser import parse

    with suppress(ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            swap = day_first and not text[:4].isdecimal()
            moment = parse(text, default=datetime(2000, 1, 1), dayfirst=swap, ignoretz=True)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return np.nan
