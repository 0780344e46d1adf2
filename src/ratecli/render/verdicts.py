"""The closing sentences of a result."""

from collections.abc import Sequence

from ratecli.core.analysis import Analysis, Curve
from ratecli.render import words
from ratecli.stats.codes import DISQUALIFYING
from ratecli.stats.fit import Fit
from ratecli.stats.gate import Ruling
from ratecli.stats.shape import has_settled
from ratecli.wording import listing


def of_curve(curve: Curve) -> str:
    fit = curve.fit
    if fit.alpha is None:
        return "There is no exponent."
    sentence = f"Over {words.span(fit)}, {_claim(fit, fit.alpha)}{_reservation([fit])}."
    return f"{sentence} {curve.subject.caveat if curve.subject else ''}".strip()


def _claim(fit: Fit, alpha: float) -> str:
    metric, axis = words.metric([fit]), words.axis([fit])
    axis = f"the {axis}" if fit.axis.name in words.AXES else axis
    if fit.exponential:
        return f"the {metric} seems to fall faster than any power of {axis}"
    if "decay-not-established" in words.codes(fit):
        return f"these errors do not establish that the {metric} converges"
    if fit.options.deterministic:
        state = (
            "has settled at" if has_settled(fit.local_orders) else "has not settled, and ends at"
        )
        return f"the local order {state} {fit.local_orders[-1]:z.2f}"
    change, excess = (
        "halving" if fit.axis.step else "doubling",
        " above its floor" * bool(fit.floor),
    )
    claim = f"{change} {axis} divides the {metric}{excess} by about {2 ** min(alpha, 1000):.3g}"
    return claim + (
        " on average, but the law does not hold throughout" if fit.shape.departure else ""
    )


def of_comparison(analysis: Analysis) -> str:
    beaten: dict[str, list[str]] = {}
    for pair in analysis.comparisons:
        if pair.verdict != "unresolved":
            fast, slow = (pair.a, pair.b) if pair.verdict == "a-faster" else (pair.b, pair.a)
            beaten.setdefault(fast.label, []).append(slow.label)
    claims = [f"{a} converges faster than {listing(slow)}" for a, slow in beaten.items()]
    if not analysis.comparisons:
        claims = ["there are no two exponents to compare"]
    elif all(pair.p is None for pair in analysis.comparisons):
        claims = ["there are no intervals, so every difference is unresolved"]
    elif not claims:
        claims = ["these repeats resolve no difference between the exponents"]
    elif any(pair.verdict == "unresolved" for pair in analysis.comparisons):
        claims.append("the other differences are unresolved")
    return f"Over {words.spans(analysis.fits)}, {'; '.join(claims)}{_reservation(analysis.fits)}."


def of_study(analysis: Analysis) -> str:
    fits = analysis.fits
    return f"The exponents are averages over {words.spans(fits)}{_reservation(fits)}."


def of_gate(ruling: Ruling) -> str:
    return f"Gate: {ruling.result}. {ruling.reason}"


def _reservation(fits: Sequence[Fit]) -> str:
    doubts = []
    for fit in fits:
        if codes := [code for code in words.codes(fit) if code in DISQUALIFYING]:
            doubts.append(f"{fit.label} ({', '.join(codes)})")
    return f", but distrust the exponent of {listing(doubts)}" if doubts else ""
