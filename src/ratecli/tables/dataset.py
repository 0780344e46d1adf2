"""A user's data set: the column to be learned, and the other columns as numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from ratecli.arrays import Array, Mask
from ratecli.errors import InputError, flag
from ratecli.numerals import is_number
from ratecli.tables.columns import listed, named
from ratecli.tables.files import read_sheet
from ratecli.tables.names import Role, folded
from ratecli.tables.sheet import Sheet, Text, levels, read_numbers
from ratecli.tables.values import refuse_totals
from ratecli.usercode import cached, short_hash
from ratecli.wording import abridged, count

MOST_CATEGORIES = 20
_CURRENCIES, _SAMPLE = "$€£¥", 100  # cells in which one should show
_TRUTHS = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
_GAPS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", "?", "-", "."]


@dataclass(frozen=True, eq=False)
class Dataset:
    x: Array  # (rows, inputs), in the file's units
    y: Array
    response: str  # as the file spells it
    ignored: tuple[str, ...]  # likewise
    inputs: tuple[str, ...]  # the columns that x comes from
    notes: tuple[str, ...]  # whatever was done beyond reading numbers

    @property
    def fingerprint(self) -> str:
        """Of the values, so that saving the file in another way changes nothing."""
        return short_hash((np.column_stack([self.x, self.y]) + 0.0).astype("<f8").tobytes())


@cached(8)
def read_dataset(
    path: str, response: str | None, ignore: tuple[str, ...], drop_invalid: bool
) -> Dataset:
    known: dict[str, Role] = {folded(name): "label" for name in ignore}
    known |= {folded(response): "error"} if response else {}
    sheet = read_sheet(path, lambda cell: known.get(folded(cell)))
    sheet = replace(sheet, columns=list(map(_without_currency, sheet.columns)))
    if not response:
        raise InputError(
            f"{flag.data} needs the column to learn. Give {flag.response} one of {listed(sheet)}."
        )
    (learned,) = named(sheet, flag.response, response)
    ignored = sorted({k for name in ignore for k in named(sheet, flag.ignore, name)})
    if learned in ignored:
        raise InputError(f"{flag.ignore} names the response, {sheet.names[learned]}. Take it out.")
    used = [k for k, cells in enumerate(sheet.columns) if k not in ignored and (cells != "").any()]
    found = {k: _numbers(sheet, k, used) for k in used}
    numbers = {k: values for k, values in found.items() if values is not None}
    if learned not in numbers:
        raise InputError(
            f"{sheet.source}, column {sheet.names[learned]}: the response must hold numbers, and "
            f"has {sheet.cell(0, learned)}. Choose another, or write two classes as 0 and 1."
        )
    refuse_totals(sheet)
    whole = _whole_rows(sheet, used, numbers, learned, drop_invalid)
    if not whole.any() or not np.ptp(y := numbers[learned][whole]):
        raise InputError(
            f"{sheet.source}, column {sheet.names[learned]}: the response does not vary in the "
            f"{count(whole.sum(), 'complete row')}, so there is nothing to learn. Check the file."
        )
    inputs, notes = _inputs(sheet, [k for k in used if k != learned], numbers, whole)
    unused = (name for k, name in enumerate(sheet.names) if k not in (*used, *ignored))
    if empty := [name for name in unused if not name.isdecimal()]:
        notes.append(f"Left out, as they are empty: {abridged(empty)}.")
    x = np.column_stack(list(inputs.values()))
    return Dataset(
        x,
        y,
        sheet.names[learned],
        tuple(sheet.names[k] for k in ignored),
        tuple(sheet.names[k] for k in inputs),
        (*notes, *_notes_on_rows(sheet, whole, np.column_stack([x, y]))),
    )


def _without_currency(cells: Text) -> Text:
    for sign in _CURRENCIES:
        if np.any(np.strings.find(cells[:_SAMPLE], sign) >= 0):
            bare = np.strings.strip(np.strings.replace(cells, sign, ""))
            return bare if any(map(is_number, bare[:_SAMPLE].tolist())) else cells
    return cells


def _is_gap(sheet: Sheet, column: int) -> Mask:
    return np.isin(np.strings.lower(sheet.columns[column]), _GAPS)


def _numbers(sheet: Sheet, column: int, peers: list[int]) -> Array | None:
    """None if it is a column of text, in which under half of the cells are numbers."""
    if str(sheet.columns[column][0]).lower() in _TRUTHS:
        spellings, codes = levels(np.strings.lower(sheet.columns[column]))
        if set(spellings) <= {*_TRUTHS, ""}:
            return np.array([_TRUTHS.get(word, np.nan) for word in spellings])[codes]
    values = read_numbers(sheet, column, peers, splits=False)
    readable = np.isfinite(values).sum()
    return values if readable and 2 * readable >= np.sum(~_is_gap(sheet, column)) else None


def _whole_rows(
    sheet: Sheet, used: list[int], numbers: dict[int, Array], learned: int, drop_invalid: bool
) -> Mask:
    """Among text, a word such as None may be a category, so only an empty cell is a gap."""
    whole = np.ones(len(sheet.lines), bool)
    for k in used:
        faulty = ~np.isfinite(numbers[k]) if k in numbers else sheet.columns[k] == ""
        if len(rows := np.flatnonzero(faulty)) and not drop_invalid:
            cell, name = sheet.cell(rows[0], k), sheet.names[k]
            fault = "the cell is empty" if cell == "''" else f"{cell} is not a finite number"
            more = f" ({len(rows):,} of {len(whole):,} cells are at fault)" if len(rows) > 1 else ""
            remedy = f"Mend it, or leave such rows out with {flag.drop_invalid}"
            if k != learned:
                remedy += f", or the column with {flag.ignore} {name}"
            raise InputError(f"{sheet.place(rows[0], k)}: {fault}{more}. {remedy}.")
        whole &= ~faulty
    return whole


def _inputs(
    sheet: Sheet, columns: Sequence[int], numbers: dict[int, Array], whole: Mask
) -> tuple[dict[int, Array], list[str]]:
    """The values of each column that can serve, and what was done to the others."""
    inputs, texts, constant, notes = {}, [], [], []
    for k in columns:
        values, categories = (
            (numbers[k][whole], ()) if k in numbers else _categories(sheet, k, whole)
        )
        if _is_row_number(sheet.names[k], values):
            notes.append(
                f"Column {k + 1} has no name and only numbers the rows, so it is left out."
            )
        elif np.ptp(values):
            inputs[k] = values
            if k in numbers and np.all(np.diff(numbers[k]) == 1):
                name = sheet.names[k]
                notes.append(f"{name} counts the rows. If it is no input, add --ignore {name}.")
            if categories:
                texts.append(f"{sheet.names[k]} ({abridged(categories)})")
        else:
            constant.append(sheet.names[k])
    if not inputs:
        raise InputError(f"{sheet.source} has no column left to learn from. Add or keep one.")
    if texts:
        notes.append(f"Text becomes inputs of 0 and 1 for its categories: {abridged(texts)}.")
    if constant:
        notes.append(f"Left out, as they do not vary: {abridged(constant)}.")
    return inputs, notes


def _is_row_number(name: str, values: Array) -> bool:
    """As pandas and R write it, without a name. After rows were dropped or sorted, it has gaps."""
    unnamed = (name == "1" or name.startswith("Unnamed: ")) and values.ndim == 1
    return bool(unnamed and np.all(values % 1 == 0) and len(np.unique(values)) == len(values))


def _categories(sheet: Sheet, column: int, whole: Mask) -> tuple[Array, Sequence[str]]:
    """A column of 0 and 1 for each category; for two categories, one column is enough."""
    spellings, codes = levels(sheet.columns[column][whole])
    texts = [" ".join(normalize("NFKC", text).casefold().split()).rstrip(".") for text in spellings]
    categories, index = np.unique(texts, return_inverse=True)
    if len(categories) > MOST_CATEGORIES:
        name = sheet.names[column]
        raise InputError(
            f"{sheet.source}, column {name}: it holds {len(categories):,} different texts, such as "
            f"{sheet.cell(0, column)}, and at most {MOST_CATEGORIES} can be categories. Turn it "
            f"into numbers, or leave it out with {flag.ignore} {name}."
        )
    return np.eye(len(categories))[index[codes], int(len(categories) == 2) :], categories.tolist()


def _notes_on_rows(sheet: Sheet, whole: Mask, values: Array) -> Iterator[str]:
    yield from (caution.message for caution in sheet.cautions)
    if lost := int(np.sum(~whole)):
        yield f"Left out for an empty or invalid cell: {lost:,} of {len(whole):,} rows."
    if copies := len(values) - len(np.unique(values, axis=0)):
        yield (
            f"Copies of an earlier row: {copies:,}. If they are the same observations, remove "
            "them, as a held-out row may have its copy in training."
        )
