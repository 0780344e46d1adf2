"""The one path from a request to its result, which the command line and Python both take."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from ratecli import console
from ratecli.errors import InputError, RunError, flag
from ratecli.stats.codes import Caution
from ratecli.stats.options import Options
from ratecli.study.analysis import Analysis, Question, analyse, analyse_study
from ratecli.study.curves import Curve, measured_curves, require_exponents
from ratecli.study.plan import NO_LIMIT, plan
from ratecli.study.request import Request
from ratecli.study.sources import Source, fewest_exponents, paired_up, read_sources, table_reading
from ratecli.study.work import DryRun, Work
from ratecli.wording import as_flag, listing, spelled


@dataclass(frozen=True)
class Share:
    """What a shard has done."""

    work: Work
    shard: tuple[int, int]

    def analysis(self) -> Analysis:
        """Analyse the shard's own jobs. They are too few for a grid's law, so slices stand in."""
        work, question = self.work, self.work.request.question
        if not work.study.joint:
            return _analyse(work, [])
        slices = measured_curves(work.study, work.results, question.options)
        return analyse_study("fit", work.study, slices, Question(Options(), question.gate))


Outcome = Analysis | DryRun | Share


def carry_out(request: Request, show: Callable[[Outcome], None]) -> Outcome:
    """Plan, run, fit and show. What was measured is shown even if it then counts as a failure."""
    outcome: Outcome
    sources = read_sources(request)
    if not request.measures:
        show(outcome := _analyse_sources(request, sources))
        return outcome
    work = Work.of(request, plan(request))
    if sources:  # to refuse now what could not be compared with them
        _beside(work, measured_curves(work.study, {}, work.request.question.options), sources)
    if request.running.dry_run:
        show(outcome := work.estimate())
        return outcome
    work.run()
    while further := _mended(work) or _more_precise(work, sources):
        (work := further).run()
    work.finish()
    if request.running.shard:
        show(outcome := Share(work, request.running.shard))
        return outcome
    analysis = _analyse(work, sources)
    if _warn_of_imprecision(work, analysis):
        analysis = _analyse(work, sources)
    show(analysis)
    _require_every_exponent(analysis)
    return analysis


def _mended(work: Work) -> Work | None:
    if further := work.mended():
        arms, before = further.study.arms, work.study.arms
        new = {
            f"{as_flag(one.setting)} {spelled(one.now)}": None
            for label, subject in arms.items()
            for one in subject.mended
            if one not in before[label].mended
        }
        note = f"A default limited an exponent. Measuring again, with {listing(list(new))}."
        console.note(note, work.request.output.quiet)
    return further


def _analyse(work: Work, sources: Sequence[Source]) -> Analysis:
    if sources:
        return _beside(work, work.curves(), sources)
    return analyse_study(work.request.view, work.study, work.curves(), work.request.question)


def _analyse_sources(request: Request, sources: Sequence[Source]) -> Analysis:
    if request.question.options.limit is not None and not any(s.takes_limit for s in sources):
        raise InputError(NO_LIMIT)
    first = sources[0]
    settings = {"sources": [source.name for source in sources], **asdict(table_reading(request))}
    del settings["within"]  # which the question has
    if len(sources) == 1 and first.study:
        settings |= first.study.settings() | {"limit": first.options.limit}
    families = paired_up(request, sources) if request.view == "comparison" else [first.curves]
    require_exponents([curve for family in families for curve in family], fewest_exponents(request))
    return analyse(request.view, families, settings, request.question)


def _beside(work: Work, curves: Sequence[Curve], sources: Sequence[Source]) -> Analysis:
    """Compare the measured curves with those that were read, in the order that they were named."""
    request, arms = work.request, work.request.arms
    require_exponents([curve for source in sources for curve in source.curves], fewest=1)
    places = [arms.place(curve.fit.label) for curve in curves]
    places += [k for k, name in enumerate(arms.names) if name in arms.sources]
    measured = [Source(curve.fit.label, [curve], request.question.options) for curve in curves]
    ordered = sorted(zip(places, [*measured, *sources], strict=True), key=lambda pair: pair[0])
    families = paired_up(request, [source for _, source in ordered])
    settings = {"sources": [source.name for source in sources], **request.reading}
    analysis = analyse("comparison", families, settings | work.study.settings(), request.question)
    return replace(analysis, is_read=False)


def _require_every_exponent(analysis: Analysis) -> None:
    """Raise if the exponents are the point of the command and a curve has none."""
    if analysis.shows_errors or not (bare := [c for c in analysis.measured if c.fit.alpha is None]):
        return
    require_exponents([c for c in bare if all(row.status == "ok" for row in c.rows)], len(bare))
    label = bare[0].fit.label
    if any(row.status == "failed" for row in bare[0].rows):
        raise RunError(f"Too many runs of {label} failed to fit an exponent. See the warning.")
    raise RunError(f"Too many runs of {label} diverged to fit an exponent. Lower {flag.lr}.")


# For --precision, the number of repeats follows Stein's two-stage rule, and depends only on the
# intervals' widths. Stopping as soon as an interval looks narrow, or on a verdict, would make it
# cover too seldom.


def repeats_for(goal: float, half_width: float, repeats: int) -> int:
    return max(repeats + 1, math.ceil(repeats * min(half_width / goal, 1e7) ** 2))


def _more_precise(work: Work, sources: Sequence[Source]) -> Work | None:
    """Return the work with more repeats, or None unless they are needed and allowed."""
    precision, repeats = work.request.precision, work.repeats
    if not (precision.precision and repeats < precision.max_repeats):
        return None
    if not (wide := _too_wide(_analyse(work, sources), precision.precision)):
        return None
    widest = max(wide.values())
    needed = min(repeats_for(precision.precision, widest, repeats), precision.max_repeats)
    note = f"An interval is ±{widest:.2g} after {repeats:,} repeats. Going on to {needed:,}."
    console.note(note, work.request.output.quiet)
    return work.with_repeats(needed)


def _warn_of_imprecision(work: Work, analysis: Analysis) -> bool:
    """Warn of intervals that are wider than --precision asks, and say whether there were any."""
    if not ((goal := work.request.precision.precision) and (wide := _too_wide(analysis, goal))):
        return False
    widest = max(wide.values())
    message = (
        f"After {work.repeats:,} repeats an interval is still ±{widest:.2g}, and not ±{goal:g}. "
        f"Raise --max-repeats to about {repeats_for(goal, widest, work.repeats):,}."
    )
    # The study knows a curve by the label that it had before --labels, and a grid by its slices.
    curves = ((c.slices or [c])[0] for c in analysis.curves if c.fit.label in wide)
    for label in dict.fromkeys(curve.results[0].row.label for curve in curves):
        work.warn(label, Caution("imprecise", message))
    return True


def _too_wide(analysis: Analysis, goal: float) -> dict[str, float]:
    """Return the half-widths that exceed the goal, by the label of a curve that they concern."""
    pairs = analysis.comparisons if analysis.view == "comparison" else []
    intervals = [(pair.b.label, pair.interval) for pair in pairs] or [
        (fit.label, term.estimate.interval(fit.level))
        for fit in analysis.fits
        for term in fit.terms
    ]
    halves = sorted((label, (ends[1] - ends[0]) / 2) for label, ends in intervals if ends)
    return {label: half for label, half in halves if half > goal}
