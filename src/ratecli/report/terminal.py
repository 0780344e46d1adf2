"""Results for people to read."""

import numpy as np

from ratecli.rates.checks import measurement_cautions
from ratecli.rates.compare import Comparison
from ratecli.rates.gate import advice
from ratecli.report import grids, lines, verdicts, words
from ratecli.report.curve import Curve
from ratecli.report.layout import columns, headed, paragraphs, wrap
from ratecli.report.results import Described, Sweep, Trained
from ratecli.report.setup import case_lines, setup_lines
from ratecli.targets.series import Series
from ratecli.wording import count


def fit(sweep: Sweep) -> str:
    if len(sweep.experiments) > 1:
        return _study(sweep)
    if len(sweep.curves) > 1:
        summary = columns(grids.exponents(sweep.fits))
        return paragraphs(_title(sweep), *map(_block, sweep.curves), summary, _gate(sweep))
    (curve,) = sweep.curves
    return paragraphs(
        _title(sweep),
        columns(grids.orders(curve.fit)),
        headed(_facts(curve)),
        headed(lines.warnings(curve.fit.cautions)),
        wrap(verdicts.of_curve(curve)),
        _gate(sweep),
    )


def comparison(sweep: Sweep) -> str:
    theories = {tuple(lines.theory(curve)) for curve in sweep.curves}
    shared = theories.pop() if len(theories) == 1 else ()
    several = len(sweep.comparisons) > 1
    return paragraphs(
        _title(sweep),
        columns(grids.side_by_side(sweep.fits)) if sweep.experiments else "",
        *(_block(curve, theory=not shared) for curve in sweep.curves),
        headed(shared),
        "\n".join(wrap(_difference(pair), rest="  ") for pair in sweep.comparisons),
        wrap("Holm's method adjusts the p-values, but not the intervals.") if several else "",
        wrap(verdicts.of_comparison(sweep)),
        _gate(sweep),
    )


def measurements(sweep: Sweep) -> str:
    if len(sweep.curves) > 1:
        return _each_measured(sweep)
    (curve,) = sweep.curves
    facts = (
        *lines.exponent(curve.fit),
        *lines.theory(curve),
        *lines.check(curve),
        *lines.pieces(curve),
    )
    return paragraphs(
        _title(sweep),
        *map(columns, grids.measured(curve)),
        headed(facts),
        headed(lines.warnings(curve.fit.cautions)),
    )


def construction(sweep: Sweep) -> str:
    if len(sweep.curves) > 1:
        return _each_measured(sweep)
    (curve,) = sweep.curves
    fit, rate = curve.fit, len(curve.fit.sizes) > 1
    return paragraphs(
        _title(sweep),
        *map(columns, grids.measured(curve)),
        headed([*lines.exponent(fit), *lines.theory(curve), *lines.growth(curve)]) if rate else "",
        headed(lines.warnings(fit.cautions if rate else measurement_cautions(fit))),
    )


def trained(result: Trained) -> str:
    row, curve = result.row, result.curve
    winner = "" if row.lr is None else f"learning rate {row.lr:g}, "
    size = curve.fit.axis.at([row.size])
    facts = [
        ("Trained", f"{count(row.parameters or 0, 'parameter')}, at {size}"),
        ("Winner", f"{winner}L2 coefficient {row.weight_decay:g}"),
        *lines.norms([row]),
        *lines.pieces(curve),
        *lines.check(curve),
    ]
    return paragraphs(
        headed(setup_lines([result.experiment])),
        columns([list(result.errors), [f"{error:.3e}" for error in result.errors.values()]]),
        headed(facts),
        headed(lines.warnings(result.cautions)),
    )


def described(result: Described) -> str:
    target, values = result.target, result.values
    facts = [
        ("Target", f"{target.description}, on [0,1]^{target.dim}"),
        ("Class", f"smoothness {words.smoothness(target.smoothness)}"),
        (
            "Values",
            f"mean {values.mean():.3g}, standard deviation {values.std():.3g}, from "
            f"{values.min():.3g} to {values.max():.3g} at {len(values):,} points",
        ),
    ]
    if isinstance(target, Series):
        highest = f"{target.last_frequency * np.pi:,.4g} radians per unit"
        facts.append(("Series", f"{count(len(target.phases), 'cosine')}, up to {highest}"))
    return paragraphs(headed(facts))


def remarks(sweep: Sweep) -> str:
    """The warnings and the gate, to go beside an output that has no room for them."""
    warnings = [
        wrap(f"warning: {fit.label}: {caution.code}: {caution.message}", rest="  ")
        for fit in sweep.fits
        for caution in fit.cautions
    ]
    return "\n".join(filter(None, [*warnings, _gate(sweep)]))


def _title(sweep: Sweep) -> str:
    what = words.subject(sweep.fits)
    sources = ", ".join(sweep.settings.get("sources", ()))
    title = wrap(f"{sources}: {what}" if sources else f"{what[0].upper()}{what[1:]}")
    cases = case_lines(curve.case for curve in sweep.curves if curve.case)
    return "\n".join(filter(None, [title, headed(setup_lines(sweep.experiments) + cases)]))


def _study(sweep: Sweep, *blocks: str) -> str:
    return paragraphs(
        _title(sweep),
        *blocks,
        columns(grids.summary(sweep, brief=True), optional=("repeats", "last order", "range")),
        headed(lines.theories(sweep)),
        headed(lines.shared_warnings(sweep)),
        wrap(verdicts.of_study(sweep)),
        _gate(sweep),
    )


def _each_measured(sweep: Sweep) -> str:
    tables = ((c.fit.label, "\n\n".join(map(columns, grids.measured(c)))) for c in sweep.curves)
    return _study(sweep, *(f"{wrap(label)}\n{table}" for label, table in tables))


def _facts(curve: Curve, theory: bool = True) -> lines.Lines:
    yield from lines.exponent(curve.fit)
    if not curve.experiment:
        yield from lines.method(curve.fit)
    yield from lines.shape(curve.fit)
    if theory:
        yield from lines.theory(curve)
    yield from lines.check(curve)
    yield from lines.norms(curve.rows)
    yield from lines.pieces(curve)


def _block(curve: Curve, theory: bool = True) -> str:
    """One of several curves. Measured ones have their errors side by side instead."""
    errors = "" if curve.experiment else columns(grids.orders(curve.fit)) + "\n"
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
        if pair.verdict == "unresolved":
            text += f": unresolved. {advice(pair.repeats_needed)}"
    return text


def _gate(sweep: Sweep) -> str:
    return wrap(verdicts.of_gate(sweep.ruling)) if sweep.ruling else ""
