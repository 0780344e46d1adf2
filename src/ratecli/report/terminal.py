"""Results for people to read."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ratecli.experiment.jobs import check_steps
from ratecli.rates.cautions import SYMBOLS, Caution
from ratecli.rates.checks import optimizer_effect
from ratecli.rates.compare import Comparison
from ratecli.rates.fit import Fit
from ratecli.rates.measurements import Measurement
from ratecli.report import verdicts, words
from ratecli.report.layout import columns, headed, paragraphs, wrap
from ratecli.report.results import Curve, Described, Sweep, Trained
from ratecli.targets.series import Series
from ratecli.theory import NoPrediction

Lines = Iterator[tuple[str, str]]

_KINDS = {
    "minimax": "minimax rate",
    "guarantee": "guaranteed rate",
    "ceiling": "ceiling for the hardest target of the class",
}


def fit(sweep: Sweep) -> str:
    (curve,) = sweep.curves
    orders = ["", *(f"{order:.2f}" for order in curve.fit.local_orders)]
    table = [[*row, order] for row, order in zip(_errors(sweep), ["local exponent", *orders])]  # noqa: B905
    return paragraphs(
        _title(sweep),
        columns(table),
        headed([*_exponent(curve), *_theory(curve), *_check(curve), *_norms(curve.fit.rows)]),
        headed(_warnings(curve.cautions)),
        wrap(verdicts.of_curve(curve)),
    )


def comparison(sweep: Sweep) -> str:
    theories = {tuple(_theory(curve)) for curve in sweep.curves}
    shared = theories.pop() if len(theories) == 1 else ()
    arms = []
    for curve in sweep.curves:
        lines = [*_exponent(curve), *(() if shared else _theory(curve)), *_check(curve)]
        lines += [*_norms(curve.fit.rows), *_warnings(curve.cautions)]
        arms.append(wrap(curve.fit.label) + "\n" + headed(lines))
    several = len(sweep.comparisons) > 1
    return paragraphs(
        _title(sweep),
        columns(_errors(sweep)),
        *arms,
        headed(shared),
        "\n".join(wrap(_difference(pair), rest="  ") for pair in sweep.comparisons),
        wrap("Holm's method adjusts the p-values, but not the intervals.") if several else "",
        wrap(verdicts.of_comparison(sweep)),
    )


def measurements(sweep: Sweep) -> str:
    (curve,) = sweep.curves
    table = [[SYMBOLS[curve.fit.against], "parameters", "error", "lowest", "highest", "repeats"]]
    for (size, rows), mean in zip(curve.fit.measured.items(), curve.fit.errors, strict=True):
        errors = [row.error for row in rows if row.error]
        numbers = (f"{error:.3e}" for error in (mean, min(errors), max(errors)))
        table.append([str(size), str(rows[0].parameters), *numbers, str(len(rows))])
    return paragraphs(
        _title(sweep),
        columns(table),
        headed([*_exponent(curve), *_theory(curve), *_check(curve)]),
        headed(_warnings(curve.cautions)),
    )


def trained(result: Trained) -> str:
    row, experiment = result.row, result.experiment
    winner = "" if row.lr is None else f"learning rate {row.lr:g}, "
    size = f"{SYMBOLS[row.against]} = {row.size}"
    lines = [
        ("Trained", f"{words.count(row.parameters or 0, 'parameter')}, at {size}"),
        ("Winner", f"{winner}L2 coefficient {row.weight_decay:g}"),
        *_norms([row]),
        *_check(Curve(experiment, Fit([row]))),
    ]
    return paragraphs(
        headed(words.setup([experiment])),
        columns([list(result.errors), [f"{error:.3e}" for error in result.errors.values()]]),
        headed(lines),
        headed(_warnings(result.cautions)),
    )


def described(result: Described) -> str:
    target, values = result.target, result.values
    lines = [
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
        lines.append(("Series", f"{words.count(len(target.phases), 'cosine')}, up to {highest}"))
    return paragraphs(headed(lines))


def warnings(sweep: Sweep) -> str:
    """The warnings alone, to go beside an output that has no room for them."""
    return "\n".join(
        wrap(f"warning: {curve.fit.label}: {caution.code}: {caution.message}", rest="  ")
        for curve in sweep.curves
        for caution in curve.cautions
    )


def _title(sweep: Sweep) -> str:
    first = sweep.curves[0]
    what = f"{words.METRICS[first.fit.metric]} against {words.AXES[first.fit.against]}"
    setup = headed(words.setup([curve.experiment for curve in sweep.curves]))
    return wrap(f"{what[0].upper()}{what[1:]} (geometric mean over repeats)") + "\n" + setup


def _errors(sweep: Sweep) -> list[list[str]]:
    fits = [curve.fit for curve in sweep.curves]
    errors = [dict(zip(fit.sizes, fit.errors, strict=True)) for fit in fits]
    table = [[SYMBOLS[fits[0].against], *(fit.label for fit in fits)]]
    for size in sorted(set().union(*errors)):
        table.append([str(size), *(f"{e[size]:.3e}" if size in e else "diverged" for e in errors)])
    return table


def _exponent(curve: Curve) -> Lines:
    fit = curve.fit
    if fit.estimate is None:
        yield "Exponent", "none"
        return
    yield "Exponent", f"{words.with_interval(fit.estimate, fit.level)} over {words.span(fit)}"
    if fit.against == "width" and fit.per_parameter:
        yield "", f"{words.with_interval(fit.per_parameter, fit.level)} in the parameter count"


def _theory(curve: Curve) -> Lines:
    theory = curve.theory
    if isinstance(theory, NoPrediction):
        yield "Theory", f"no prediction: {theory.reason}"
        return
    covered = "this run meets its hypotheses"
    if theory.unmet:
        covered = f"not proved here, as it needs {verdicts.listing(theory.unmet)}"
    yield "Theory", f"{theory.alpha:.2f}, the {_KINDS[theory.kind]} ({theory.source}); {covered}"


def _check(curve: Curve) -> Lines:
    if (effect := optimizer_effect(curve.fit)) is None:
        yield "Optimizer", "not checked"
        return
    experiment = curve.experiment
    effort = f"{check_steps(experiment):,} steps" if experiment.solver == "adam" else "fresh starts"
    outcome = f"multiply the error by {effect.ratio:.2f}"
    if effect.shift is not None:
        outcome = f"would move the exponent by {effect.shift:+z.2f}"
    yield "Optimizer", f"{effort} at {SYMBOLS[experiment.against]} = {effect.size} {outcome}"


def _norms(rows: Sequence[Measurement]) -> Lines:
    linf, l2 = max(row.norm_linf or 0 for row in rows), max(row.norm_l2 or 0 for row in rows)
    if any(row.error for row in rows):
        yield "Norms", f"{'at most ' if len(rows) > 1 else ''}{linf:.4g} in linf and {l2:.4g} in l2"


def _warnings(cautions: Iterable[Caution]) -> Lines:
    return (("Warning", f"{caution.code}: {caution.message}") for caution in cautions)


def _difference(pair: Comparison) -> str:
    text = f"{pair.b.label} - {pair.a.label}: "
    text += words.with_interval(pair.difference, pair.a.level, sign="+")
    text += ", paired" if pair.paired else ", unpaired"
    return text if pair.p is None else f"{text}, p = {pair.p:.2g}"
