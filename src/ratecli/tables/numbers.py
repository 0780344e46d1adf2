"""Numbers as people and programs write them."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from unicodedata import normalize

import numpy as np

from ratecli.arrays import Array
from ratecli.errors import InputError
from ratecli.tables.sheet import TEXT, Sheet, Text, stretches


def _pattern(decimal: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '_\u00a0\u2009\u202f\u2019]\d{{3}})+"
    return re.compile(
        rf"(?P<whole>[-+]?(?=[{decimal}]?\d)(?:\d*|{grouped}(?![eEdD])))(?:[{decimal}](?P<fraction>\d*))?"
        r"(?:[eEdD](?P<power>[-+]?\d+))?(?P<percent>\s?%)?",
        re.ASCII,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_RATIO = re.compile(r"(\d{1,18})/([1-9]\d{0,17})", re.ASCII)
_POWER = re.compile(r"(?:\(?(.+?)\)? *[x*\u00d7\u00b7] *)?(10|2)\^([-+\u2212]?\d\d?)", re.ASCII)
_RAISED = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_SECONDS = {"ns": -9, "us": -6, "\u00b5s": -6, "\u03bcs": -6, "ms": -3, "s": 0}
UNITS = _SECONDS | {"k": 3, "K": 3, "M": 6, "m": 6, "B": 9, "b": 9, "G": 9, "T": 12}  # powers of 10
_SHORT = re.compile(rf"([\d.,]+) ?({'|'.join(UNITS)})")
# As in 0.5 ± 0.01 or 0.5 (0.01). In 1.2(-3), the brackets may hold a power of ten.
_SPREAD = re.compile(
    r"\s*(\(?_?(±|\+/?-)\s*[\d.,]+([eE][-+]?\d+)?%?\)?|\(\d*[.,]\d+([eE][-+]?\d+)?%?\))$"
)
_LONGEST = 60  # characters, in any of those forms
_NOT_DIGITS = re.compile(r"[^-+\d]")
_SAMPLE = 2000  # cells in which a column's decimal mark should show


def number(cell: str, mark: str, sizes: bool = False) -> float:
    """The cell's value if `mark` is the decimal mark, or else NaN. `sizes` may be like 125M."""
    cell = cell.replace("\u2212", "-")
    if match := _PATTERNS[mark].fullmatch(cell):
        whole, fraction, power, percent = match.groups()
        value = float(f"{_NOT_DIGITS.sub('', whole)}.{fraction or 0}e{power or 0}")
        return value / 100 if percent else value
    if ratio := _RATIO.fullmatch(cell):
        return int(ratio[1]) / int(ratio[2])
    if len(cell) > _LONGEST:
        return math.nan
    if power := _POWER.fullmatch(_RAISED.sub(lambda up: "^" + normalize("NFKC", up[0]), cell)):
        return number(power[1] or "1", mark) * float(power[2]) ** number(power[3], mark)
    if (short := _SHORT.fullmatch(cell)) and (sizes or short[2] in _SECONDS):
        return number(f"{short[1]}e{UNITS[short[2]]}", mark)
    bare = _SPREAD.sub("", cell.replace("**", "").strip("*_"))
    bare = bare[1:-1].strip() if re.fullmatch(r"\[[^,]*\]", bare) else bare  # a list of one
    return math.nan if bare == cell else number(bare, mark, sizes)


def is_number(cell: str) -> bool:
    return any(not math.isnan(number(cell.strip(), mark)) for mark in _PATTERNS)


def numerators(cells: Text) -> Text:
    """Counts out of a total, such as 250/4000, without it. Steps such as 1/8 stay as they are."""
    counts, _, totals = np.strings.partition(np.strings.strip(cells, "[]"), np.array("/", TEXT))
    if not np.any(given := np.strings.isdecimal(totals)):
        return cells
    return counts if len(set(counts[given])) >= len(set(totals[given])) else cells


def read_numbers(
    sheet: Sheet, column: int, peers: list[int], sizes: bool = False, splits: bool = True
) -> Array:
    """A column's values, with NaN where there is none. `peers` are known to hold numbers too.

    With `splits`, a cell such as 024 is taken for the end of a number that its comma has split.
    """
    if sheet.delimiter == "," and splits and not sizes:
        _refuse_split_thousands(sheet, column)
    cells, lengths = stretches(sheet.columns[column])
    return np.repeat(_values(cells, _decimal_mark(sheet, column, peers, sizes), sizes), lengths)


def _values(cells: Text, mark: str, sizes: bool) -> Array:
    values, filled = np.full(len(cells), np.nan), cells != ""
    if mark == "." and not np.any(np.strings.find(cells, "_") >= 0):
        with suppress(ValueError), np.errstate(all="ignore"):  # NumPy is faster, where it can
            values[filled] = cells[filled].astype(float)
            return values
    return np.array([number(cell, mark, sizes) for cell in cells.tolist()])


def _refuse_split_thousands(sheet: Sheet, column: int) -> None:
    cells = sheet.columns[column]
    short = np.flatnonzero(np.strings.str_len(cells) == 3)
    if len(
        rows := short[np.strings.startswith(cells[short], "0") & np.strings.isdigit(cells[short])]
    ):
        raise InputError(
            f"{sheet.place(rows[0], column)}: {sheet.cell(rows[0], column)} looks like the end of "
            "a number such as 1,024. Quote such numbers, or drop their commas."
        )


def _decimal_mark(sheet: Sheet, column: int, peers: list[int], sizes: bool) -> str:
    """Only a cell such as 1,024 reads both ways. Its column decides, then its peers."""
    cells = sheet.columns[column]
    if own := _shown(cells):
        return own
    doubtful = [row for row in islice(_marked(cells), _SAMPLE) if is_number(cells[row])]
    if not doubtful:
        return "."
    example = str(cells[doubtful[0]])
    written = "." if "." in example else ","
    others = {mark for peer in peers if (mark := _shown(sheet.columns[peer]))}
    if not others and written == "." and sheet.delimiter != ";":
        others = {"."}
    # After 512, a size of 1.024 is hardly a fraction, whatever the other columns do.
    suspect = sizes and written in others and any(len(c) == 3 and c.isdecimal() for c in cells)
    if len(others) == 1 and not suspect:
        return others.pop()
    raise InputError(
        f"{sheet.place(doubtful[0], column)}: {example} may be {number(example, written):g} or "
        f"{example.replace(written, '')}, and the file does not settle which. Save it with decimal "
        "points and without thousands separators."
    )


def _marked(cells: Text) -> Iterator[int]:
    for start in range(0, len(cells), _SAMPLE):
        part = cells[start : start + _SAMPLE]
        if "." in (text := "".join(part.tolist())) or "," in text:
            yield from (row for row, cell in enumerate(part, start) if "." in cell or "," in cell)


def _shown(cells: Text) -> str | None:
    """The decimal mark under which alone most of the first telling cells are numbers."""
    votes: list[str] = []
    for row in islice(_marked(cells), _SAMPLE):
        marks = [mark for mark in _PATTERNS if not math.isnan(number(cells[row], mark, True))]
        if len(marks) == 1:
            votes += marks
        if len(votes) == 9:
            break
    return max(_PATTERNS, key=votes.count) if votes else None
