"""Results as Markdown and LaTeX, to paste into a page or a paper. No user's text is markup."""

import re
from collections.abc import Iterator

from ratecli.report import grids, lines, verdicts, words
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
    blocks = [markdown_table(grid) for grid in _grids(sweep, errors)]
    blocks.append("\n".join(f"- {in_markdown(note)}" for note in _notes(sweep, _is_study(sweep))))
    return "\n\n".join(blocks) + "\n"


def latex(sweep: Sweep, errors: bool = False) -> str:
    """Plain tabulars, which need no package. The notes are comments."""
    tables = "".join(f"{latex_table(grid)}\n\n" for grid in _grids(sweep, errors))
    return tables + latex_notes(sweep, _is_study(sweep))


def latex_notes(sweep: Sweep, shows_theory: bool = True) -> str:
    comments = "".join(f"% {printable(note)}\n" for note in _notes(sweep, shows_theory))
    return comments.replace("^^", "^ ^")  # ^^M would end a line


def warnings(sweep: Sweep) -> Iterator[str]:
    for fit in sweep.fits:
        for caution in fit.cautions:
            yield f"Warning for {fit.label}, {caution.code}: {caution.message}"


def _is_study(sweep: Sweep) -> bool:
    return bool(sweep.varied) and not sweep.comparisons


def _grids(sweep: Sweep, errors: bool) -> Iterator[Grid]:
    if errors:
        for curve in sweep.curves:
            yield from grids.measured(curve, labelled=len(sweep.curves) > 1)
    elif len(sweep.fits) == 1:
        yield grids.orders(sweep.fits[0])
    yield grids.summary(sweep) if _is_study(sweep) else grids.exponents(sweep.fits)
    if sweep.comparisons:
        yield grids.differences(sweep.comparisons)


def _notes(sweep: Sweep, shows_theory: bool) -> Iterator[str]:
    yield f"Fitted: {words.subject(sweep.fits)}, over {words.spans(sweep.fits)}."
    if sweep.comparisons:
        yield verdicts.of_comparison(sweep)
    if shows_theory:
        yield from (f"Theory: {text}." for _, text in lines.theories(sweep))
    for fit in sweep.fits:
        if fit.logs.design == "single" and len(sweep.fits) > 1:
            yield f"Local orders of {fit.label}: {words.orders(fit)}."
    yield from warnings(sweep)
    if sweep.ruling:
        yield verdicts.of_gate(sweep.ruling)


def markdown_table(grid: Grid) -> str:
    header, *rows = ([in_markdown(cell) for cell in row] for row in grid)
    rule = ["---:" if numeric else "---" for numeric in numeric_columns(grid)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def in_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_table(grid: Grid) -> str:
    header, *rows = (" & ".join(map(_in_latex, row)) + r" \\" for row in grid)
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(grid))
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}"])


def _in_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(text))
    escaped = re.sub(r"(^|(?<= to ))-(?=\d)", "$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", escaped)
