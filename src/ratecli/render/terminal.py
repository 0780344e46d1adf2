"""Results for people to read."""

from ratecli.core.analysis import Analysis
from ratecli.core.curves import Curve
from ratecli.render import forecasts, grids, joint, lines, verdicts, words
from ratecli.render.layout import columns, headed, paragraphs, wrap
from ratecli.render.setup import case_lines, notes, setup_lines
from ratecli.stats.compare import Comparison
from ratecli.stats.gate import advice


def text(analysis: Analysis) -> str:
    if analysis.surfaces:
        return _joint(analysis)
    if analysis.shows_errors:
        return _errors(analysis) if len(analysis.curves) == 1 else _each_measured(analysis)
    return _comparison(analysis) if analysis.view == "comparison" else _fit(analysis)


def _fit(analysis: Analysis) -> str:
    if len(analysis.subjects) > 1:
        return _study(analysis)
    if len(analysis.curves) > 1:
        summary = columns(grids.exponents(analysis.fits))
        return paragraphs(_title(analysis), *map(_block, analysis.curves), summary, _gate(analysis))
    (curve,) = analysis.curves
    return paragraphs(
        _title(analysis),
        columns(grids.orders(curve.fit)),
        headed(_facts(curve)),
        headed(lines.warnings(curve.fit.cautions)),
        wrap(verdicts.of_curve(curve)),
        _gate(analysis),
    )


def _comparison(analysis: Analysis) -> str:
    theories = {tuple(lines.theory(curve)) for curve in analysis.curves}
    shared = theories.pop() if len(theories) == 1 else ()
    several = len(analysis.comparisons) > 1
    return paragraphs(
        _title(analysis),
        columns(grids.side_by_side(analysis.fits)) if analysis.subjects else "",
        *(_block(curve, theory=not shared) for curve in analysis.curves),
        headed(shared),
        "\n".join(wrap(_difference(pair), rest="  ") for pair in analysis.comparisons),
        wrap("Holm's method adjusts the p-values, but not the intervals.") if several else "",
        wrap(verdicts.of_comparison(analysis)),
        _gate(analysis),
    )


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


def _joint(analysis: Analysis) -> str:
    blocks: list[str] = []
    for surface in analysis.surfaces:
        label = wrap(surface.fit.label) + "\n" if len(analysis.surfaces) > 1 else ""
        errors = columns(joint.errors(surface)) + "\n\n" if surface.slices else ""
        facts = (
            *joint.lines(surface),
            *lines.forecast(surface),
            *lines.warnings(surface.fit.cautions),
        )
        blocks += label + errors + headed(facts), wrap(joint.verdict(surface.fit))
    note = wrap(joint.note_on_widths(analysis.surfaces[0])) if analysis.curves else ""
    return paragraphs(_title(analysis), note, *blocks, _gate(analysis))


def remarks(analysis: Analysis) -> str:
    """The warnings and the gate, to go beside an output that has no room for them."""
    warnings = [
        wrap(f"warning: {fit.label}: {caution.code}: {caution.message}", rest="  ")
        for fit in analysis.judged
        for caution in fit.cautions
    ]
    said = [wrap(f"note: {note}", rest="  ") for note in notes(analysis.subjects)]
    return "\n".join(filter(None, [*said, *warnings, _gate(analysis)]))


def _title(analysis: Analysis) -> str:
    surfaces = analysis.surfaces
    what = joint.subject(surfaces[0].fit) if surfaces else words.subject(analysis.fits)
    sources = ", ".join(analysis.settings.get("sources", ()) if analysis.is_read else ())
    title = wrap(f"{sources}: {what}" if sources else f"{what[0].upper()}{what[1:]}")
    cases = case_lines(curve.case for curve in analysis.curves if curve.case)
    said = [("Note", note) for note in notes(analysis.subjects)]
    return "\n".join(filter(None, [title, headed(setup_lines(analysis.subjects) + cases + said)]))


def _study(analysis: Analysis, *blocks: str) -> str:
    answers = forecasts.of_all(analysis)
    return paragraphs(
        _title(analysis),
        *blocks,
        columns(grids.summary(analysis, brief=True), optional=("repeats", "last order", "range")),
        columns(forecasts.grid(answers)) if answers else "",
        headed(("Forecast", f"for {one.label}, {one.basis()}") for one in answers),
        headed(lines.theories(analysis)),
        headed(lines.shared_warnings(analysis)),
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
    """One of several curves. Measured ones have their errors side by side instead."""
    errors = "" if curve.subject else columns(grids.orders(curve.fit)) + "\n"
    facts = [*_facts(curve, theory), *lines.warnings(curve.fit.cautions)]
    return wrap(curve.fit.label) + "\n" + errors + headed(facts)


def _difference(pair: Comparison) -> str:
    text = f"{pair.b.label} - {pair.a.label}: "
    if pair.a.exponential or pair.b.exponential:
        text += "in average slope over this range only, "
    text += words.with_interval(pair.difference, pair.a.level, sign="+")
    text += ", paired" if pair.paired else ", unpaired"
    if pair.shared and len(pair.shared.runs) < max(len(pair.a.runs), len(pair.b.runs)):
        text += f" on the {len(pair.shared.runs):,} runs that both have ({words.span(pair.shared)})"
    if pair.p is not None:
        text += f", p = {pair.p:.2g}"
        if pair.verdict == "unresolved" and not pair.of_scores:
            text += f": unresolved. {advice(pair.repeats_needed)}"
    return text


def _gate(analysis: Analysis) -> str:
    return wrap(verdicts.of_gate(analysis.ruling)) if analysis.ruling else ""
