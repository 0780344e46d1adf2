"""Plain-text layout. Prose wraps, but no cell is ever cut short or read as markup."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence

from ratecli.wording import printable

_HEADING = 10  # columns
_NUMBER = re.compile(r"([-+]?\d[\d.,]*|\([\d.]+ ± [\d.]+\))(e[-+]\d+)?")


def wrap(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(text),
        min(100, _room()),
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def headed(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(wrap(text, head.ljust(_HEADING), " " * _HEADING) for head, text in lines)


def numeric_columns(rows: Sequence[Sequence[str]]) -> list[bool]:
    """Say for each column whether it holds numbers below the header, and so aligns right."""
    columns = [set(column[1:]) - {"", "...", "none"} for column in zip(*rows, strict=True)]
    return [bool(cells) and all(map(_NUMBER.fullmatch, cells)) for cells in columns]


def columns(rows: Sequence[Sequence[str]], optional: Sequence[str] = ()) -> str:
    """Align a table. If it is too wide, narrow the gaps, then drop `optional` columns in turn."""
    cells = [list(map(printable, column)) for column in zip(*rows, strict=True)]
    for column, numeric in zip(cells, numeric_columns(rows), strict=True):
        width = max(map(len, column))
        column[:] = (cell.rjust(width) if numeric else cell.ljust(width) for cell in column)

    def fits(gap: str) -> bool:
        return sum(len(gap + column[0]) for column in cells) <= _room()

    for name in optional:
        cells = cells if fits("  ") else [column for column in cells if column[0].strip() != name]
    gap = "   " if fits("   ") else "  "
    return "\n".join(gap.join(["", *row]).rstrip() for row in zip(*cells, strict=True))


def _room() -> int:
    return max(40, shutil.get_terminal_size().columns)


def paragraphs(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"
