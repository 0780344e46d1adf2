"""Numbers as people and programs write them, in a table or after a flag."""

import math
import re
from unicodedata import normalize


def _pattern(decimal: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '_\u00a0\u2009\u202f\u2019]\d{{3}})+"
    return re.compile(
        rf"(?P<whole>[-+]?(?=[{decimal}]?\d)(?:\d*|{grouped}(?![eEdD])))(?:[{decimal}](?P<fraction>\d*))?"
        r"(?:[eEdD](?P<power>[-+]?\d+))?(?P<percent>\s?%)?",
        re.ASCII,
    )


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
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


def number(cell: str, mark: str, sizes: bool = False) -> float:
    """Read a cell whose decimal mark is `mark`, or return NaN. `sizes` may be like 125M."""
    cell = cell.replace("\u2212", "-")
    if match := PATTERNS[mark].fullmatch(cell):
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
    return any(not math.isnan(number(cell.strip(), mark)) for mark in PATTERNS)
