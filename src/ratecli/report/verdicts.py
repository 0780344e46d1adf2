"""The closing sentence of a result."""

from collections.abc import Sequence

from ratecli.report import words
from ratecli.report.results import Curve, Sweep

# The warnings under which an exponent is not the network's own.
_DISQUALIFYING = {
    "optimizer-limited",
    "bound-active",
    "precision-floor",
    "undersampled",
    "truncation-active",
    "series-resolved",
    "diverged",
}


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def of_curve(curve: Curve) -> str:
    fit = curve.fit
    if fit.alpha is None:
        return "There is no exponent."
    metric, axis = words.METRICS[fit.metric], words.AXES[fit.against]
    if fit.alpha <= 0 or (fit.interval and fit.interval[0] <= 0):
        claim = f"these runs do not establish that the {metric} falls with the {axis}"
    else:
        claim = f"doubling the {axis} divides the {metric} by about {2**fit.alpha:.3g}"
    sentence = f"Over {words.span(fit)}, {claim}{_reservation([curve])}."
    if fit.against == "width":
        sentence += " (A trained error is only an upper bound on the best of its class.)"
    return sentence


def of_comparison(sweep: Sweep) -> str:
    beaten: dict[str, list[str]] = {}
    for pair in sweep.comparisons:
        if pair.verdict != "unresolved":
            fast, slow = (pair.a, pair.b) if pair.verdict == "a-faster" else (pair.b, pair.a)
            beaten.setdefault(fast.label, []).append(slow.label)
    claims = [f"{fast} converges faster than {listing(slow)}" for fast, slow in beaten.items()]
    if not sweep.comparisons:
        claims = ["there are no two exponents to compare"]
    elif not claims:
        claims = ["these repeats resolve no difference between the exponents"]
    elif any(pair.verdict == "unresolved" for pair in sweep.comparisons):
        claims.append("the other differences are unresolved")
    span = words.span(max((curve.fit for curve in sweep.curves), key=lambda fit: len(fit.sizes)))
    return f"Over {span}, {'; '.join(claims)}{_reservation(sweep.curves)}."


def _reservation(curves: Sequence[Curve]) -> str:
    doubts = []
    for curve in curves:
        if codes := [c.code for c in curve.cautions if c.code in _DISQUALIFYING]:
            doubts.append(f"{curve.fit.label} ({', '.join(codes)})")
    return f", but distrust the exponent of {listing(doubts)}" if doubts else ""
