"""The headed lines that describe one curve."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ratecli.problems.theory import NoPrediction, Prediction
from ratecli.render import forecasts, words
from ratecli.stats.codes import Caution
from ratecli.stats.fit import Fit
from ratecli.stats.intervals import Estimate
from ratecli.stats.joint import JointFit
from ratecli.stats.shape import FEWEST_SIZES
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve, grouped
from ratecli.subjects.arms import SELF_EVIDENT, Case
from ratecli.subjects.base import Subject
from ratecli.subjects.checks.training import RETRAINED, optimizer_effect
from ratecli.wording import abridged, as_flag, count, dashed, listing, spelled

Lines = Iterator[tuple[str, str]]

_MOST_NEEDS = 2  # a run that lacks more hypotheses is not trying to meet them
_PLAINER = {"no fixed bound": "weights that may grow"}


def exponent(fit: Fit) -> Lines:
    if fit.estimate is None:
        yield "Exponent", "none"
        return
    if fit.options.deterministic:
        yield "Order", _last_order(fit)
    if isinstance(fit, JointFit):
        yield from _joint_law(fit)
        return
    yield "Exponent", f"{words.exponent(fit)} over {words.span(fit)}"
    if fit.exponential or fit.is_unknown:
        return
    if fit.axis.dim:
        yield "", f"in h = {fit.axis.symbol}^(-1/{fit.axis.dim})"
    elif fit.axis.hint:
        yield "", fit.axis.hint
    if fit.axis.name == "width" and (per_parameter := fit.against("parameters")):
        yield "", f"{_value(fit, per_parameter)} in the parameter count"
    if per_cell := fit.against("cells"):
        yield "", f"{_value(fit, per_cell)} in the cells K"
    if fit.floor is not None:
        side = "approached from below, and " if fit.law and fit.law.from_below else ""
        value = f"{fit.floor:.{7 if fit.options.deterministic else 4}g}"
        if fit.method == "gains":  # which leaves it vague
            value = f"roughly {fit.floor:.2g}"
        yield "Floor", f"{value}, {side}fitted together with the exponent"


def _joint_law(fit: JointFit) -> Lines:
    yield "Law", f"{law(fit)}, from which the errors differ by about {words.percent(fit.scatter)}"
    for heading, term, span in zip(("Exponents", ""), fit.terms, words.each_span(fit), strict=True):
        yield heading, f"{words.with_interval(term.estimate, fit.level)} over {span}"
    if fit.can_balance:
        yield "Balance", balance(fit)


def law(fit: Fit) -> str:
    terms = [
        f"{constant:.4g} {axis.symbol}^{estimate.value * (1 if axis.step else -1):.3f}"
        for axis, estimate, constant in fit.terms
    ]
    return " + ".join(terms if fit.floor is None else [f"{fit.floor:.4g}", *terms])


def balance(fit: JointFit) -> str:
    first, second = (axis.symbol for axis in fit.axes)
    power = words.with_interval(fit.allocation, fit.level)
    return f"the best {first} goes as {first} times {second} to the power {power}"


def note_on_widths(analysis: Analysis) -> str:
    """Explain the table of a measured grid. Any other result gets no note."""
    if not analysis.curves[0].slices:
        return ""
    text = "A width is sufficient if its error is not resolvably above the best at that n."
    if (schedule := analysis.subjects[0].width_schedule) is None:
        return text
    return (
        f"{text} The paper's schedule, for depth 7, is the power {schedule:.2g} of n; its "
        "constant is set here by the first n."
    )


def _value(fit: Fit, estimate: Estimate) -> str:
    if fit.options.deterministic:
        return f"{estimate.value:z.2f}"
    return words.with_interval(estimate, fit.level)


def _last_order(fit: Fit) -> str:
    orders = fit.local_orders
    text = f"{words.order(orders[-1])} between the last two sizes"
    if not fit.settled or fit.exponential:
        return text
    change = max(abs(orders[-1] - orders[-2]), abs(orders[-1] - fit.course.limit))
    most = math.floor(300 * change + 1) / 100
    return f"{text}; refining further should change it by under {most:.2f}"


def method(fit: Fit) -> Lines:
    if fit.estimate is None or fit.is_unknown:
        return
    seeds = count(fit.repeats, "seed")
    if len(fit.axes) > 1:
        source = "their scatter about the law" if fit.method == "HC3" else seeds
        yield "Method", f"a robust fit of {len(fit.runs):,} runs, with intervals from {source}"
        return
    text = {
        "per-seed t": f"Student's t on the slopes of {seeds}",
        "jackknife": f"the jackknife over {seeds}",
        "Welch": "Welch's t, which takes all runs to be independent",
        "HC3": "least squares, with an HC3 interval, which allows for noise that differs by size",
        "AR(1)": "least squares, with an interval that allows for the correlated errors of one run",
        "least squares": "least squares",
        "gains": f"the gains from each size to the next, over {seeds}",
        "deterministic": "least squares, with no interval as nothing is random",
    }[fit.method if fit.interval or fit.options.deterministic else "least squares"]
    if fit.first_stage:
        text += f", or Stein's from the first {fit.first_stage.repeats} if that is wider"
    if fit.method == "Welch" and fit.data.seed is None:
        text += ". If sizes share seeds, name them with --seed-column"
    if words.might_be_deterministic(fit):
        text += ". If nothing in this table is random, use --deterministic"
    yield "Method", text


def shape(fit: Fit) -> Lines:
    if fit.law is None or fit.options.deterministic or fit.is_unknown:
        return
    if not fit.shape.tested:
        needs = "four sizes" if len(fit.sizes) < FEWEST_SIZES else "repeats at every size"
        yield "Shape", f"not tested, which needs {needs}"
        return
    name = "a power law with a floor" if fit.floor else "a power law"
    departure: str | None = "stalled" if fit.stalling_point is not None else fit.shape.departure
    departure = "rising" if fit.turning_point is not None else departure
    text = departure or f"no departure detected from {name}"
    if fit.shape.bend:
        low, high = fit.shape.bend.interval(fit.level) or (0, 0)
        if not (departure or low <= 0 <= high):
            text = "a bend too slight or too uncertain for a warning"
        change = words.with_interval(fit.shape.bend, fit.level, sign="+")
        text += f"; across the range, the local exponent changes by {change}"
    yield "Shape", text


def theory(curve: Curve) -> Lines:
    if isinstance(found := curve.theory, Prediction):
        yield "Theory", f"{found.alpha:.2f}, {standing(found)}"
    elif found:
        yield "Theory", standing(found)


def theories(analysis: Analysis) -> Lines:
    """Say what stands behind the predictions in a study's table."""
    return _once_each("Theory", analysis, lambda c: standing(c.theory) if c.theory else None)


def how_found(analysis: Analysis) -> Lines:
    """Say how the networks were found, for output that has no block for each curve."""
    return _once_each("Found", analysis, lambda curve: dict(own(curve)).get("Found"))


def _once_each(heading: str, analysis: Analysis, say: Callable[[Curve], str | None]) -> Lines:
    """Yield each distinct text once, naming its curves unless it holds for all."""
    for curves in grouped(analysis.curves, say):
        if text := say(curves[0]):
            whole = len(curves) == len(analysis.curves)
            yield heading, text if whole else f"for {_which(curves, analysis)}: {text}"


def shared_warnings(analysis: Analysis) -> Lines:
    """Yield the curves' warnings, giving only once one that several have word for word."""
    groups: dict[Caution, list[Curve]] = {}
    for curve in analysis.curves:
        for caution in curve.fit.cautions:
            groups.setdefault(caution, []).append(curve)
    for caution, curves in groups.items():
        which = curves[0].fit.label if len(curves) == 1 else _which(curves, analysis)
        yield "Warning", f"{which}: {caution.code}: {caution.message}"


def _which(curves: list[Curve], analysis: Analysis) -> str:
    """Name some of a study's curves, by one setting if that singles them out."""
    for name in (name for name in analysis.varied if name != "model"):  # labels say it better
        values = list(dict.fromkeys(curve.shown(name) for curve in curves))
        is_set = name not in SELF_EVIDENT or all(curve.setting(name) for curve in curves)
        if is_set and sum(c.shown(name) in values for c in analysis.curves) == len(curves):
            return words.setting(name, listing(values))
    return abridged(curve.fit.label for curve in curves)


def standing(prediction: Prediction | NoPrediction) -> str:
    """Say what a prediction means and whether it is proved for this run, or why there is none."""
    if isinstance(prediction, NoPrediction):
        return f"no prediction: {prediction.reason}"
    source, unmet = prediction.source, [_PLAINER.get(name, name) for name in prediction.unmet]
    if prediction.kind == "guarantee":
        if unmet:
            return f"expected but not proved for this run: {source} needs {listing(unmet)}"
        return f"which the best such networks reach or exceed ({source})"
    if prediction.kind == "best":
        return (
            "the best possible on the hardest solutions, as it is the rate of approximation. That "
            "lowering the residual reaches it is not proved"
        )
    if prediction.kind == "ceiling":
        text = f"the most that this activation and depth allow on the hardest targets ({source})"
        return text + (
            f". For this run it is not proved: that needs {listing(unmet)}" if unmet else ""
        )
    targets = "the hardest targets of this smoothness"
    if "a finite s" in unmet:
        targets = "infinitely smooth targets such as this"
    text = f"the most that any method can reach on {targets}"
    if not unmet:
        who = "these networks reach" if source.startswith("Theorem") else "this model can reach"
        return f"{text}; {who} it ({source})"
    needs = f": that needs {listing(unmet)}"
    if len(unmet) > _MOST_NEEDS:  # what the activation lacks, no setting can mend
        lasting = [name for name in unmet if "activation" in name]
        needs = f": among other things, that needs {listing(lasting)}" if lasting else ""
    return f"{text}. That these networks reach it is not proved{needs}"


def own(curve: Curve, beside_errors: bool = False) -> Lines:
    if curve.subject:
        yield from curve.subject.facts(curve.rows, beside_errors).items()


def check(curve: Curve) -> Lines:
    if (effect := optimizer_effect(curve.fit)) is None:
        applies = curve.check_effort and curve.fit.axis.name != "steps"  # there, effort is the size
        if applies and RETRAINED in curve.fit.data.evidence:
            yield "Optimizer", "not checked"
        return
    outcome = f"would multiply the error by {effect.ratio:.2f}"
    if effect.shift is not None and not curve.fit.is_unknown:
        outcome = f"would move the exponent by {effect.shift:+z.2f}"
        is_doubted = any(one.code == "optimizer-limited" for one in curve.fit.error_cautions)
        if effect.shift < -0.1 and not is_doubted:
            outcome += ", which is no fault: it would help the smallest sizes most"
    runs = curve.fit.runs
    where = curve.fit.axis.at(runs.size[runs.evidence[RETRAINED] > 0])
    yield "Optimizer", f"{curve.check_effort} at {where} {outcome}"


def forecast(fit: Fit) -> Lines:
    if found := forecasts.answers(fit):
        yield from found.lines()


def warnings(cautions: Iterable[Caution]) -> Lines:
    return (("Warning", f"{caution.code}: {caution.message}") for caution in cautions)


def setup_lines(subjects: Sequence[Subject]) -> list[tuple[str, str]]:
    """Say what was run: the target, the network and its training, for each arm if they differ."""
    groups: dict[object, list[Mapping[str, Sequence[str]]]] = {}
    for subject in subjects:
        described = subject.describe().phrases
        layout = [(heading, len(phrases)) for heading, phrases in described.items()]
        groups.setdefault((type(subject), subject.against, *layout), []).append(described)
    lines = []
    for arms in groups.values():
        for heading in arms[0]:
            phrases = zip(*(arm[heading] for arm in arms), strict=True)
            lines.append((heading, ", ".join(filter(None, map(_alternatives, phrases)))))
    return list(dict.fromkeys(lines))


def notes(analysis: Analysis) -> list[str]:
    found = [subject.describe().notes for subject in analysis.subjects]
    found += (fit.data.notes for fit in analysis.fits)
    return list(dict.fromkeys(note for notes in (*found, _mends(analysis)) for note in notes))


def _mends(analysis: Analysis) -> Iterator[str]:
    for curves in grouped(analysis.curves, lambda curve: curve.mended):
        changes = [
            f"{as_flag(name)} from {spelled(a)} to {spelled(b)}" for name, a, b in curves[0].mended
        ]
        if changes:
            which = (
                "" if len(curves) == len(analysis.curves) else f" for {_which(curves, analysis)}"
            )
            yield f"A default limited an exponent, so the run raised {listing(changes)}{which}."
    raised = {c.fit: c.mended for c in analysis.curves if c.subject and c.check_effort}
    uneven = [
        f"{pair.a.label} with {pair.b.label}"
        for pair in analysis.comparisons
        if raised.keys() >= {pair.a, pair.b} and raised[pair.a] != raised[pair.b]
    ]
    if uneven:
        yield f"The arms were not raised alike in comparing {abridged(uneven)}."


def case_lines(cases: Iterable[Case]) -> list[tuple[str, str]]:
    texts = {
        case.name: ", ".join(
            dashed(name) + ("" if value is True else f" {value or 'default'}")
            for name, value in case.settings.items()
        )
        for case in cases
    }
    return [("Case", f"{name}: {text or 'no changes'}") for name, text in texts.items()]


def _alternatives(phrases: Sequence[str]) -> str:
    """Join phrases as in "depth 2 / 4", cutting one to its last word if the rest repeats."""
    parts = [phrase.rpartition(" ") for phrase in dict.fromkeys(filter(None, phrases))]
    starts = [None, *(start for start, _, _ in parts)]
    pairs = zip(parts, starts, strict=False)
    return " / ".join(part[2] if part[0] == before else "".join(part) for part, before in pairs)
