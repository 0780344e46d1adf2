"""Results as Markdown and LaTeX, to paste into a page or a paper. No user's text is markup."""

import re
from collections.abc import Iterator

from ratecli.core.analysis import Analysis
from ratecli.core.subject import Grid
from ratecli.render import grids, lines, verdicts, words
from ratecli.render.layout import numeric_columns, printable

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    # After \\, these would be read as its options; the rest would join into ligatures.
    **{character: "{" + character + "}" for character in "[]*`"},
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_GREEK += " mathrm{o} pi rho varsigma sigma tau upsilon varphi chi psi omega"
_SYMBOLS = dict(zip(map(chr, range(0x3B1, 0x3CA)), _GREEK.split(), strict=True))
_SYMBOLS |= {c: _SYMBOLS[c.lower()].removeprefix("var").title() for c in "ΓΔΘΛΞΠΣΦΨΩ"}
_SYMBOLS |= {"≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "∞": "infty", "→": "to"}
_LATEX |= {symbol: rf"\ensuremath{{\{name}}}" for symbol, name in _SYMBOLS.items()}
_LATEX["\u2212"] = "$-$"
_NEEDS_FONTS = re.compile("[^\0-\xaa\xac-\xba\xbc-\xcf\xd1-\xdd\xdf-\xef\xf1-\xfd\u2013\u2014]")


def markdown(analysis: Analysis) -> str:
    blocks = [markdown_table(grid) for grid in _grids(analysis)]
    blocks.append(
        "\n".join(f"- {in_markdown(note)}" for note in _notes(analysis, _is_study(analysis)))
    )
    return "\n\n".join(blocks) + "\n"


def latex(analysis: Analysis) -> str:
    """Plain tabulars, which need no package. The notes are comments."""
    tables = "".join(f"{latex_table(grid)}\n\n" for grid in _grids(analysis))
    return tables + latex_notes(analysis, _is_study(analysis))


def latex_notes(analysis: Analysis, shows_theory: bool = True) -> str:
    comments = "".join(f"% {printable(note)}\n" for note in _notes(analysis, shows_theory))
    return comments.replace("^^", "^ ^")  # ^^M would end a line


def warnings(analysis: Analysis) -> Iterator[str]:
    for fit in analysis.fits:
        for caution in fit.cautions:
            yield f"Warning for {fit.label}, {caution.code}: {caution.message}"


def _is_study(analysis: Analysis) -> bool:
    return bool(analysis.varied) and not analysis.comparisons


def _grids(analysis: Analysis) -> Iterator[Grid]:
    if analysis.shows_errors:
        for curve in analysis.curves:
            yield from grids.measured(curve, labelled=len(analysis.curves) > 1)
    elif len(analysis.fits) == 1:
        yield grids.orders(analysis.fits[0])
    yield grids.summary(analysis) if _is_study(analysis) else grids.exponents(analysis.fits)
    if analysis.comparisons:
        yield grids.differences(analysis.comparisons)


def _notes(analysis: Analysis, shows_theory: bool) -> Iterator[str]:
    yield f"Fitted: {words.subject(analysis.fits)}, over {words.spans(analysis.fits)}."
    if analysis.comparisons:
        yield verdicts.of_comparison(analysis)
    if shows_theory:
        yield from (f"Theory: {text}." for _, text in lines.theories(analysis))
    for fit in analysis.fits:
        if fit.logs.design == "single" and len(analysis.fits) > 1:
            yield f"Local orders of {fit.label}: {words.orders(fit)}."
    yield from warnings(analysis)
    if analysis.ruling:
        yield verdicts.of_gate(analysis.ruling)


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
    table = "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}"])
    note = "% Some letters here need the package fontspec, a font that has them, and lualatex.\n"
    return note * bool(_NEEDS_FONTS.search(table)) + table


def _in_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(text))
    escaped = re.sub(r"(^|(?<= to ))-(?=\d)", "$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", escaped)
