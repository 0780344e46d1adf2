"""Results as Markdown and LaTeX, to paste into a page or a paper. No user's text is markup."""

import re
from collections.abc import Iterator

from ratecli.report import grids, verdicts, words
from ratecli.report.grids import Grid
from ratecli.report.layout import numeric_columns, printable
from ratecli.report.results import Sweep

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    # After \\, these would be read as its options; the rest would join into ligatures.
    **{character: "{" + character + "}" for character in "[]*`"},
}


def markdown(sweep: Sweep, errors: bool = False) -> str:
    """With `errors`, each curve's errors come first."""
    blocks = [_markdown_table(grid) for grid in _grids(sweep, errors)]
    blocks.append("\n".join(f"- {_in_markdown(note)}" for note in _notes(sweep)))
    return "\n\n".join(blocks) + "\n"


def latex(sweep: Sweep, errors: bool = False) -> str:
    """Plain tabulars, which need no package. The notes are comments."""
    blocks = [_latex_table(grid) for grid in _grids(sweep, errors)]
    notes = (printable(note).replace("^^", "^ ^") for note in _notes(sweep))  # ^^M ends a line
    blocks.append("\n".join(f"% {note}" for note in notes))
    return "\n\n".join(blocks) + "\n"


def _grids(sweep: Sweep, errors: bool) -> Iterator[Grid]:
    if errors:
        yield from grids.measured(sweep.curves[0])
    elif len(sweep.fits) == 1:
        yield grids.orders(sweep.fits[0])
    yield grids.exponents(sweep.fits)
    if sweep.comparisons:
        yield grids.differences(sweep.comparisons)


def _notes(sweep: Sweep) -> Iterator[str]:
    yield f"Fitted: {words.subject(sweep.fits)}."
    if sweep.comparisons:
        yield verdicts.of_comparison(sweep)
    for fit in sweep.fits:
        if fit.logs.design == "single" and len(sweep.fits) > 1:
            yield f"Local orders of {fit.label}: {words.orders(fit)}."
        for caution in fit.cautions:
            yield f"Warning for {fit.label}, {caution.code}: {caution.message}"
    if sweep.ruling:
        yield verdicts.of_gate(sweep.ruling)


def _markdown_table(grid: Grid) -> str:
    header, *rows = ([_in_markdown(cell) for cell in row] for row in grid)
    rule = ["---:" if numeric else "---" for numeric in numeric_columns(grid)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _in_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _latex_table(grid: Grid) -> str:
    header, *rows = (" & ".join(map(_in_latex, row)) + r" \\" for row in grid)
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(grid))
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}"])


def _in_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(text))
    escaped = re.sub(r"(^|(?<= to ))-(?=\d)", "$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", escaped)
