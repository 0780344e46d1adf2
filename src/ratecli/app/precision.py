"""Add repeats until the intervals are as narrow as --precision asks.

The number follows Stein's two-stage rule, and depends only on the intervals' widths. Stopping as
soon as an interval looks narrow, or on a verdict, would make it cover too seldom.
"""

import math
from collections.abc import Iterator

from ratecli.app.work import Work
from ratecli.core.analysis import Analysis
from ratecli.render import console
from ratecli.stats.codes import Caution


def finish(work: Work) -> Analysis:
    """Do the work, and any more that its precision needs."""
    work.do()
    analysis, request = work.analysis(), work.request
    while request.precision:
        goal, most = request.precision
        repeats = min(subject.repeats for subject in work.study.arms.values())
        wide = {label: half for label, half in sorted(_half_widths(analysis)) if half > goal}
        if not wide:
            break
        widest = max(wide.values())
        needed = repeats_for(goal, widest, repeats)
        if repeats >= most:
            message = (
                f"After {repeats:,} repeats an interval is still ±{widest:.2g}, and not ±{goal:g}. "
                f"Raise --max-repeats to about {needed:,}."
            )
            # The study knows a curve by the label that it had before --labels.
            labels = (c.results[0].row.label for c in analysis.curves if c.fit.label in wide)
            for label in dict.fromkeys(labels):
                work.warn(label, Caution("imprecise", message))
            return work.analysis()
        needed = min(needed, most)
        note = f"An interval is ±{widest:.2g} after {repeats:,} repeats. Going on to {needed:,}."
        console.note(note, request.quiet)
        (work := work.with_repeats(needed)).do()
        analysis = work.analysis()
    return analysis


def repeats_for(goal: float, half_width: float, repeats: int) -> int:
    return max(repeats + 1, math.ceil(repeats * min(half_width / goal, 1e7) ** 2))


def _half_widths(analysis: Analysis) -> Iterator[tuple[str, float]]:
    """Each with the label of a curve that it concerns."""
    intervals = [(pair.b.label, pair.interval) for pair in analysis.comparisons]
    intervals += [
        (surface.slices[0].fit.label, term.estimate.interval(surface.fit.level))
        for surface in analysis.surfaces
        for term in surface.fit.terms
    ]
    for label, interval in intervals or [(fit.label, fit.interval) for fit in analysis.fits]:
        if interval:
            yield label, (interval[1] - interval[0]) / 2
