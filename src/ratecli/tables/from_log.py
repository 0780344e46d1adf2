"""Logs and printouts, read as a stream of names and values: `h=0.1`, `loss: 2.5` or `step 200`.

A row may take several lines, and ends where one of its names comes again. What was set on the lines
before its error, such as an epoch or a seed, also holds for later rows until it is set again.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial

from ratecli.numerals import UNITS
from ratecli.tables.from_json import sheet_of_rows
from ratecli.tables.names import SIZE_ROLES, RoleOf
from ratecli.tables.sheet import COMMENTS, Break, Line, Sheet

Pairs = dict[str, str]

_PREFIX = "prefix"  # the column of the words that lead a line
_WORD, _NUMERAL = r"(?<![\w/])[^\W\d][\w./@-]*", r"\[?[-+]?\.?\d|(?i:nan|inf)\b"
# A value goes on through the commas within a number, a power of ten and a unit.
_VALUE = (
    r"\[[^\]]*\]|[^\s,;|=\[\]]+(?:,\d[^\s,;|=\]]*)*(?: [x*\u00d7] 10\^\S+)?"
    rf"(?: (?:{'|'.join(UNITS)})(?! ?[=:]|\w))?"
)
_PAIR = re.compile(rf"({_WORD}(?: [\w./@][\w./@-]*){{0,8}}?) *(?:= *|: *(?={_NUMERAL}))({_VALUE})")
_COUNTED = re.compile(r"(?<![=:] )(?<![^ ])(\d[\d,]*) ([^\W\d]+)(?=[.,;:]?\s*$|[,;] )")  # 25 cells
_SPACED = re.compile(rf"((?:{_WORD} ){{0,5}}?({_WORD}))(?: is)? +(?={_NUMERAL})")
_PROSE = {"at", "after", "by", "for", "from", "in", "of", "on", "than", "to", "with", "x"}
_DECORATION = re.compile(
    r"\x1b\[[\d;]*[A-Za-z]|\x08| is(?= ?[:=])|(?<![\d:])\d\d?:\d\d:\d\d([.,]\d+)?"
)
_UNFINISHED_BAR = re.compile(r"\s*(\d+)/(?!\1\b)\d+ [\[\u2501]|.*(?<!\d)\d\d?%\|")
_DATE = re.compile(r"\d+([-:./,]\d+)+T?")
_PYTHON = str.maketrans("", "", "{'}")  # what a printed dictionary adds


def is_log(start: list[Line], role_of: RoleOf) -> bool:
    """Say whether most lines with numbers name them, and stand under no header."""
    texts = [text for _, text in start if not text.startswith(COMMENTS)]
    rows = [named_values(text, role_of).keys() - {_PREFIX} for text in texts]
    roles = {role_of(name) for name in _recurring(rows)}
    known = "error" in roles and bool(roles & SIZE_ROLES)
    named = [
        bool(row) if known else len(row) > 1 and ("=" in text or ":" in text)
        for text, row in zip(texts, rows, strict=True)
    ]
    if sum(named) < 2:
        return False
    above = (re.split(r"[,;|\t]", text)[:50] for text in texts[: named.index(True)])
    if any(sum(bool(role_of(cell)) for cell in cells) > 1 for cells in above):
        return False
    bare = (text for text, is_named in zip(texts, named, strict=True) if not is_named)
    return sum(named) > sum(bool(re.match(r"[\s|]*[-+.]?\d", text)) for text in bare)


def read_log(source: str, lines: Iterable[Line], role_of: RoleOf) -> Sheet:
    role_of = cache(role_of)
    found = [(line, text, named_values(text, role_of)) for line, text in lines]
    recurring = _recurring(pairs for *_, pairs in found)  # other names are those of prose
    if {"step", "iter"} <= recurring:  # nanoGPT's names for one count
        for *_, pairs in found:
            if "iter" in pairs:
                pairs.setdefault("step", pairs["iter"])
    kept = (
        (line, text, {name: value for name, value in pairs.items() if name in recurring})
        for line, text, pairs in found
    )
    breaks: list[Break] = []
    sheet = sheet_of_rows(source, _rows(kept, role_of, breaks), "line")
    title = breaks.pop(0).title if breaks and breaks[0].line == sheet.lines[0] else ""
    if all(one.title for one in breaks):  # titles, unlike blank lines, all part the rows alike
        breaks = [one._replace(strength=1) for one in breaks]
    return replace(sheet, title=title, breaks=breaks, is_log=True)


@dataclass
class _Row:
    settings: Pairs  # which it inherits
    own: Pairs = field(default_factory=dict)
    line: int = 0  # its first with a measurement; 0 while there is none
    has_error: bool = False


def _rows(
    lines: Iterable[tuple[int, str, Pairs]], role_of: RoleOf, breaks: list[Break]
) -> Iterator[tuple[int, Pairs]]:
    """Gather lines into rows. Lines that measure nothing join the `breaks`, as titles."""
    row, gap, title = _Row({}), 0, ""
    for line, text, pairs in lines:
        names, held = pairs.keys() - {_PREFIX}, row.settings | row.own
        roles = set(map(role_of, names))
        has_size, has_error = bool(roles & SIZE_ROLES), "error" in roles
        if names and not has_error and all(_same(pairs[k], held.get(k, "")) for k in names):
            continue
        if names & (held if row.has_error else row.own).keys() or (
            has_size and has_error and row.has_error
        ):
            if row.line:
                yield row.line, held
            row = _Row(row.settings if row.line else held)
        if not (has_size or has_error or (len(names) > 1 and not row.settings.keys() >= names)):
            gap, title = gap + 1, text.strip("#-=: \t\r\n") or title
        else:
            breaks += [Break(line, gap, title)] * bool(gap and not row.line)
            row.line, gap, title = row.line or line, 0, ""
        if has_error and not row.has_error:
            row.settings, row.has_error = row.settings | row.own, True
        row.own |= pairs if names else {}
    if row.line:
        yield row.line, row.settings | row.own


def _same(value: str, other: str) -> bool:
    """Say whether two values mean the same, as the epochs 003 and 3/10 do."""
    return value == other or (
        "/" not in value and value.lstrip("0") == other.partition("/")[0] != ""
    )


def _recurring(rows: Iterable[Iterable[str]]) -> set[str]:
    return {name for name, count in Counter(k for row in rows for k in row).items() if count > 1}


def named_values(text: str, role_of: RoleOf) -> Pairs:
    """Return a line's values by name.

    The words before the first name are the prefix, or on a line without a size part of that name.
    """
    text = _DECORATION.sub("", text[:2000].translate(_PYTHON if text.startswith("{'") else {}))
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    if text.startswith(COMMENTS) or _UNFINISHED_BAR.match(text):
        return {}
    text = _COUNTED.sub(lambda m: f"{m[2]}={m[1]}" if role_of(m[2]) in SIZE_ROLES else m[0], text)
    text = _SPACED.sub(partial(_with_sign, role_of, bool(_PAIR.search(text))), text)
    if not (found := list(_PAIR.finditer(text))):
        return {}
    *words, first = found[0][1].split()
    names, lead = [first, *(pair[1] for pair in found[1:])], text[: found[0].start()]
    lead, row, seen = _DATE.sub("", lead + " ".join(words)).strip(), Pairs(), Counter[str]()
    if role_of(first) == "error" and not set(map(role_of, names)) & SIZE_ROLES:
        names[0] = " ".join([*re.findall(_WORD, lead), first])
    elif lead:
        row[_PREFIX] = lead
    for name, pair in zip(names, found, strict=True):
        seen[name] += 1
        value = pair[2].rstrip(":." if "(" in pair[2] else ":.)")
        row[name if seen[name] == 1 else f"{name} {seen[name]}"] = value
    return row


def _with_sign(role_of: RoleOf, beside_signs: bool, spaced: re.Match[str]) -> str:
    """Rewrite `step 200` as `step=200`, unless it is prose, or a name that has a number in it."""
    role = role_of(spaced[2])
    numbered = role == "error" and re.match(r"\d+ *[=:]", spaced.string[spaced.end() :])
    is_prose = _PROSE & set(spaced[1].lower().split()) or (beside_signs and not role)
    return spaced[0] if is_prose or numbered else f"{spaced[1]}="
