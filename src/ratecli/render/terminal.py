"""Results for people to read."""

from collections.abc import Sequence

from ratecli.render import answer, forecasts, grids, lines, verdicts, words
from ratecli.render.layout import columns, headed, paragraphs, wrap
from ratecli.render.lines import case_lines, notes, setup_lines
from ratecli.stats.compare import Comparison, Level
from ratecli.stats.gate import advice
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve

_MOST_SENTENCES = 3  # more differences go in a table
_MANY = "among several intervals one may miss 0 by chance, and p allows for that"


def text(analysis: Analysis) -> str:
    if analysis.shows_errors:
        return _errors(analysis) if len(analysis.curves) == 1 else _each_measured(analysis)
    rest = _comparison(analysis) if analysis.view == "comparison" else _fit(analysis)
    return paragraphs(*map(wrap, answer.sentences(analysis)), rest.rstrip("\n"))


def _fit(analysis: Analysis) -> str:
    if sum(bool(curve.subject) for curve in analysis.curves) > 1:
        return _study(analysis)
    if len(analysis.curves) > 1:
        summary = columns(grids.exponents(analysis.fits))
        return paragraphs(_title(analysis), *map(_block, analysis.curves), summary, _gate(analysis))
    (curve,) = analysis.curves
    return paragraphs(
        _title(analysis),
        *map(columns, grids.errors(curve)),
        headed(_facts(curve)),
        headed(lines.warnings(curve.fit.cautions)),
        wrap(verdicts.of_curve(curve)),
        _gate(analysis),
    )


def _comparison(analysis: Analysis) -> str:
    arms = _arms_in_full(analysis) if analysis.details else _arms_in_brief(analysis)
    return paragraphs(
        _title(analysis),
        *arms,
        *_differences(analysis.comparisons, analysis.details),
        wrap(verdicts.of_comparison(analysis)),
        _gate(analysis),
    )


def _arms_in_brief(analysis: Analysis) -> list[str]:
    fits = analysis.fits
    key = f"{words.meaning(fits)} --details shows more."
    if any(map(words.might_be_deterministic, fits)):
        key += " If nothing in these tables is random, use --deterministic."
    answers = [(fit, line) for fit in fits for line in lines.forecast(fit) if line[0] != "Forecast"]
    return [
        columns(grids.arms(fits), optional=("repeats", "range")),
        wrap(key),
        headed(lines.how_found(analysis)),
        headed((heading, f"{fit.label}: {text}") for fit, (heading, text) in answers),
        headed(lines.shared_warnings(analysis)),
    ]


def _arms_in_full(analysis: Analysis) -> list[str]:
    theories = {tuple(lines.theory(curve)) for curve in analysis.curves}
    shared = theories.pop() if len(theories) == 1 else ()
    return [
        columns(grids.side_by_side(analysis.fits)) if analysis.subjects else "",
        *(_block(curve, theory=not shared) for curve in analysis.curves),
        headed(shared),
    ]


def _errors(analysis: Analysis) -> str:
    (curve,) = analysis.curves
    fit, built = curve.fit, analysis.view == "construction"
    check = () if built else lines.check(curve)
    facts = (
        *lines.exponent(fit),
        *lines.theory(curve),
        *check,
        *lines.own(curve, beside_errors=True),
        *lines.forecast(fit),
    )
    lone = built and len(fit.sizes) < 2
    return paragraphs(
        _title(analysis),
        *map(columns, grids.measured(curve)),
        "" if lone else headed(facts),
        headed(lines.warnings(fit.error_cautions if lone else fit.cautions)),
    )


def remarks(analysis: Analysis) -> str:
    """Write the notes, warnings and gate, to go beside an output that has no room for them."""
    warnings = [
        wrap(f"warning: {fit.label}: {caution.code}: {caution.message}", rest="  ")
        for fit in analysis.fits
        for caution in fit.cautions
    ]
    said = [wrap(f"note: {note}", rest="  ") for note in notes(analysis)]
    return "\n".join(filter(None, [*said, *warnings, _gate(analysis)]))


def _title(analysis: Analysis) -> str:
    what = words.subject(analysis.fits)
    sources = ", ".join(analysis.settings.get("sources", ()) if analysis.is_read else ())
    title = wrap(f"{sources}: {what}" if sources else f"{what[0].upper()}{what[1:]}")
    cases = case_lines(curve.case for curve in analysis.measured if curve.case)
    said = [("Note", note) for note in (*notes(analysis), lines.note_on_widths(analysis)) if note]
    return "\n".join(filter(None, [title, headed(setup_lines(analysis.subjects) + cases + said)]))


def _study(analysis: Analysis, *blocks: str) -> str:
    answers = forecasts.of_all(analysis)
    return paragraphs(
        _title(analysis),
        *blocks,
        columns(grids.summary(analysis, brief=True), optional=("repeats", "last order", "range")),
        columns(forecasts.grid(answers)) if answers else "",
        headed(("Forecast", f"for {one.label}, {one.basis()}") for one in answers),
        headed([*lines.theories(analysis), *lines.how_found(analysis)]),
        headed(lines.shared_warnings(analysis)),
        *_differences(analysis.comparisons, details=False),
        wrap(verdicts.of_study(analysis)),
        _gate(analysis),
    )


def _each_measured(analysis: Analysis) -> str:
    tables = ((c.fit.label, "\n\n".join(map(columns, grids.measured(c)))) for c in analysis.curves)
    return _study(analysis, *(f"{wrap(label)}\n{table}" for label, table in tables))


def _facts(curve: Curve, theory: bool = True) -> lines.Lines:
    yield from lines.exponent(curve.fit)
    if not curve.subject or curve.subject.is_foreign:
        yield from lines.method(curve.fit)
    yield from lines.shape(curve.fit)
    if theory:
        yield from lines.theory(curve)
    yield from lines.check(curve)
    yield from lines.own(curve)
    yield from lines.forecast(curve.fit)


def _block(curve: Curve, theory: bool = True) -> str:
    """Describe one of several curves. Measured ones get no table, as theirs stand side by side."""
    errors = "" if curve.subject else "".join(f"{columns(grid)}\n" for grid in grids.errors(curve))
    facts = [*_facts(curve, theory), *lines.warnings(curve.fit.cautions)]
    return wrap(curve.fit.label) + "\n" + errors + headed(facts)


def _differences(pairs: Sequence[Comparison], details: bool) -> list[str]:
    if details or len(pairs) <= _MOST_SENTENCES:
        return ["\n".join(wrap(_difference(pair), rest="  ") for pair in pairs)]
    note = f"The verdicts follow p and not the intervals, as {_MANY}."
    table = columns(grids.differences(pairs), optional=("design",))
    return [table, wrap(note) if any(map(_misses_zero_by_chance, pairs)) else ""]


def _misses_zero_by_chance(pair: Comparison) -> bool:
    low, high = pair.difference.interval(pair.a.level) or (0, 0)
    return pair.verdict == "unresolved" and low * high > 0


def _difference(pair: Comparison) -> str:
    text, a, b = f"{pair.b.label} - {pair.a.label}: ", pair.match.a, pair.match.b
    if pair.a.is_unknown or pair.b.is_unknown:
        last = next(pair.levels(slice(-1, None)), None)
        return f"{text}unknown." + (f" {_level(pair, last)}" if last else "")
    if not pair.a.floor_found == pair.b.floor_found == a.floor_found:
        text += "with a floor in each, " if a.floor_found else "in the plain slopes, "
    if pair.a.exponential or pair.b.exponential:
        text += "in average slope over this range only, "
    text += words.with_interval(pair.difference, pair.a.level, sign="+")
    if pair.p is not None:
        text += ", paired by seed" if pair.paired else ", unpaired"
    if len(a.sizes) + len(b.sizes) < len(pair.a.sizes) + len(pair.b.sizes):
        text += f", over the sizes that both cover ({words.span(a)})"
    elif len(a.runs) + len(b.runs) < len(pair.a.runs) + len(pair.b.runs):
        text += f", on the {len(a.runs):,} runs that both have"
    if pair.p is None:
        return text
    text += f", p = {pair.p:.2g}"
    if pair.verdict != "unresolved" or pair.of_scores:
        return text
    cause = _MANY if _misses_zero_by_chance(pair) else "chance could explain it"
    return f"{text}: unresolved, as {cause}. {advice(pair.repeats_needed) * pair.trusted}".strip()


def _level(pair: Comparison, level: Level) -> str:
    limits = (
        level.ci
        and f" ({words.interval_name(pair.a.level)} {level.ci[0]:.3g} to {level.ci[1]:.3g})"
    )
    where = pair.a.axis.at([level.size])
    ratio = f"{level.ratio:.3g} times as large{limits or ''}"
    return f"At {where}, the error of {pair.b.label} is {ratio}."


def _gate(analysis: Analysis) -> str:
    return wrap(verdicts.of_gate(analysis.ruling)) if analysis.ruling is not None else ""
