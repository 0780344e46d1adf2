"""Results as Markdown and LaTeX, to paste into a page or a paper. No user's text is markup."""

import re
from collections.abc import Callable, Iterable, Iterator

from ratecli.render import answer, forecasts, grids, lines, verdicts, words
from ratecli.render.layout import numeric_columns, paragraphs
from ratecli.stats.joint import JointFit
from ratecli.study.analysis import Analysis
from ratecli.subjects.base import Grid
from ratecli.wording import printable

_MOST_SPREADS = 3  # columns, side by side in LaTeX
_MOST_ERRORS = 200  # in a table of several curves
_SCIENTIFIC = re.compile(r"([\d.]+|\([\d.]+ ± [\d.]+\))e[-+]\d+")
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
    notes = markdown_list(_notes(analysis, _is_study(analysis)))
    return paragraphs(*map(markdown_table, _grids(analysis)), notes)


def latex(analysis: Analysis) -> str:
    """Write the results as plain tabulars, which need no package, with the notes as comments."""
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
    return bool(analysis.varied) and analysis.view != "comparison"


def _grids(analysis: Analysis) -> Iterator[Grid]:
    yield from _errors(analysis)
    study = _is_study(analysis)
    yield grids.summary(analysis) if study else grids.exponents(analysis.fits, for_paper=True)
    if analysis.comparisons:
        yield grids.differences(analysis.comparisons)
    if answers := forecasts.of_all(analysis):
        yield forecasts.grid(answers)


def _errors(analysis: Analysis) -> Iterator[Grid]:
    fits, alike = analysis.fits, len(set(map(analysis.quantity, analysis.curves))) == 1
    if analysis.shows_errors:
        for curve in analysis.curves:
            yield from grids.measured(curve, labelled=len(fits) > 1)
    elif len(fits) == 1 or analysis.is_joint:
        yield from (grid for curve in analysis.curves for grid in grids.errors(curve, spread=True))
    elif alike and sum(len(fit.sizes) for fit in fits) <= _MOST_ERRORS:
        yield grids.side_by_side(fits, "", spread=True)


def fitted(analysis: Analysis) -> Iterator[str]:
    """Say what was fitted, and what the tables' entries mean."""
    yield f"Fitted: {words.subject(analysis.fits)}, over {words.spans(analysis.fits)}."
    if not analysis.shows_errors and any(
        c.fit.repeats > 1 and grids.errors(c) for c in analysis.curves
    ):
        yield "Beside an error is the standard deviation of its repeats."
    for fit in analysis.fits:
        if isinstance(fit, JointFit):
            balance = f", and {lines.balance(fit)}" if fit.can_balance else ""
            yield f"The law of {fit.label} is {lines.law(fit)}{balance}."
    yield from filter(None, [lines.note_on_widths(analysis), *lines.notes(analysis)])
    for one in forecasts.of_all(analysis):
        yield f"The forecast for {one.label} is {one.basis()}"


def _notes(analysis: Analysis, shows_theory: bool) -> Iterator[str]:
    yield from answer.sentences(analysis)
    yield from fitted(analysis)
    if analysis.comparisons:
        yield verdicts.of_comparison(analysis)
    if shows_theory:
        yield from (f"Theory: {text}." for _, text in lines.theories(analysis))
    for fit in analysis.fits:
        if fit.law and fit.logs.design == "single" and len(analysis.fits) > 1:
            orders = " ".join(map(words.order, fit.local_orders.tolist()))
            yield f"Local orders of {fit.label}: {orders}."
    yield from warnings(analysis)
    if analysis.ruling is not None:
        yield verdicts.of_gate(analysis.ruling)


def markdown_list(texts: Iterable[str]) -> str:
    return "\n".join(f"- {in_markdown(text)}" for text in texts)


def markdown_table(grid: Grid) -> str:
    header, *rows = _set(grid, in_markdown, words.raised)
    rule = ["---:" if numeric else "---" for numeric in numeric_columns(grid)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _set(grid: Grid, text: Callable[[str], str], number: Callable[[str], str]) -> Grid:
    """Typeset cells with `text`, but powers of ten with `number` unless they are in a label."""

    def cell(name: str, value: str) -> str:
        parts = re.split(r"( to | = |, |^\((?=\S+,)|\)(?!e))", value)
        if name in ("curve", "baseline", "verdict") or not any(map(_SCIENTIFIC.fullmatch, parts)):
            return text(value)
        return "".join(number(p) if _SCIENTIFIC.fullmatch(p) else text(p) for p in parts)

    return [list(map(text, grid[0])), *(list(map(cell, grid[0], row)) for row in grid[1:])]


def in_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_table(grid: Grid) -> str:
    """Write a tabular, or several if errors with their spreads would overrun the page."""
    if len(grid[0]) > 1 + _MOST_SPREADS and any(
        "±" in cell for row in grid[1:] for cell in row[1:]
    ):
        starts = range(1, len(grid[0]), _MOST_SPREADS)
        parts = ([[row[0], *row[k : k + _MOST_SPREADS]] for row in grid] for k in starts)
        return "\n\n".join(map(latex_table, parts))
    header, *rows = (" & ".join(row) + r" \\" for row in _set(grid, _in_latex, _as_formula))
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(grid))
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    table = "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}"])
    note = "% Some letters here need the package fontspec, a font that has them, and lualatex.\n"
    return note + table if _NEEDS_FONTS.search(table) else table


def _in_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(text))
    escaped = re.sub(r"(^|(?<= to ))-(?=\d)", "$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", escaped)


def _as_formula(number: str) -> str:
    formula = words.typeset(number, r" \times ", lambda power: f"10^{{{power}}}")
    return "${}$".format(formula.replace("±", r"\pm"))
