"""Plain-text layout. Prose wraps, but nothing is ever cut short or read as markup."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

_HEADING = 10  # columns


def wrap(text: str, first: str = "", rest: str = "") -> str:
    width = min(100, max(40, shutil.get_terminal_size().columns))
    printable = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return textwrap.fill(
        printable,
        width,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def headed(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(wrap(text, head.ljust(_HEADING), " " * _HEADING) for head, text in lines)


def columns(rows: Sequence[Sequence[str]]) -> str:
    """Right-aligned, the first row being the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(["", *map(str.rjust, row, widths)]).rstrip() for row in rows)


def paragraphs(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"
