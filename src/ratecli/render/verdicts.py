"""The closing sentences of a result. They claim nothing of an exponent that is in doubt."""

from collections.abc import Collection, Sequence

from ratecli.render import words
from ratecli.stats.codes import doubts, gist
from ratecli.stats.compare import Comparison
from ratecli.stats.fit import Fit
from ratecli.stats.gate import Ruling
from ratecli.stats.joint import JointFit
from ratecli.stats.shape import DEPARTURES
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve
from ratecli.wording import abridged, listing


def of_curve(curve: Curve) -> str:
    fit = curve.fit
    if fit.alpha is None:
        return "There is no exponent."
    if isinstance(fit, JointFit):
        return _of_joint_law(fit)
    if fit.is_unknown:
        return "The exponent is unknown. That is usual here, and no reason to doubt the forecast."
    if not fit.trusted:
        return _reservation([fit]).strip()
    said = ["decay-not-established", "not-settled"]
    said += () if fit.options.deterministic or fit.grows else DEPARTURES
    sentence = f"Over {words.span(fit)}, {_claim(fit, fit.alpha)}.{_reservation([fit], said)}"
    return f"{sentence} {curve.subject.describe().caveat if curve.subject else ''}".strip()


def _of_joint_law(fit: JointFit) -> str:
    if not fit.can_balance:
        return f"The errors of {fit.label} do not determine both exponents."
    if not fit.trusted:
        return f"Do not trust the exponents of {fit.label}: {gist(doubts(fit.cautions))}."
    effects = [
        f"{'halving' if axis.step else 'doubling'} {axis.symbol} divides its part of the "
        f"{words.metric([fit])} by about {2 ** min(estimate.value, 1000):.3g}"
        for axis, estimate, _ in fit.terms
    ]
    codes = words.codes(fit)
    more = f" See the warnings ({', '.join(codes)})." if codes else ""
    return f"For {fit.label}, {', and '.join(effects)}.{more}"


def _claim(fit: Fit, alpha: float) -> str:
    metric, change = words.metric([fit]), words.refinement(fit)
    if fit.is_score:
        return f"{metric} rises; for its rate of convergence, add --limit {fit.data.best_score:g}"
    if fit.grows:
        return f"{metric} grows: {change} multiplies it by about {2 ** min(-alpha, 1000):.3g}"
    if "decay-not-established" in words.codes(fit):
        return f"these errors do not establish that the {metric} converges"
    if fit.options.deterministic:
        state = "has settled at" if fit.settled else "has not settled, and ends at"
        order = "order in h" if fit.axis.dim else "order"
        return f"the local {order} {state} {words.order(fit.local_orders[-1])}"
    excess = "'s distance from its floor" if fit.floor else ""
    claim = (
        f"the exponent is {alpha:z.2f}: {change} divides the {metric}{excess} by about "
        f"{2 ** min(alpha, 1000):.3g}"
    )
    if fit.shape.departure:
        claim += ". That is an average, as the curve is no single power law"
    return claim


def of_comparison(analysis: Analysis) -> str:
    beaten: dict[str, list[str]] = {}
    pairs = [pair for pair in analysis.comparisons if pair.trusted]
    if analysis.comparisons and not pairs:
        return f"There is no verdict.{_reservation(analysis.fits)}"
    for pair in pairs:
        if pair.verdict != "unresolved":
            fast, slow = (pair.a, pair.b) if pair.verdict == "a-faster" else (pair.b, pair.a)
            verb = "grows more slowly" if fast.grows else "converges faster"
            beaten.setdefault(f"{fast.label} {verb} than", []).append(slow.label)
    claims = [f"{claim} {listing(slow)}" for claim, slow in beaten.items()]
    if not pairs:
        claims = ["there are no two exponents to compare over shared sizes"]
    elif scores := [fit.data for fit in analysis.fits if fit.is_score]:
        claims = [
            f"{scores[0].metric} rises, so its slopes are no rates of convergence; add --limit "
            f"{scores[0].best_score:g}"
        ]
    elif all(fit.options.deterministic and fit.estimate for fit in analysis.fits):
        trusted = (fit for fit in analysis.fits if fit.trusted)
        orders = [f"{words.order(fit.local_orders[-1])} for {fit.label}" for fit in trusted]
        claims = [f"nothing is random, and the last local orders are {listing(orders)}"]
    elif all(pair.p is None for pair in pairs):
        claims = ["there are no intervals, so every difference is unresolved"]
    elif not claims:
        claims = ["these repeats resolve no difference between the exponents"]
    elif any(pair.verdict == "unresolved" for pair in pairs):
        claims.append("the other differences are unresolved")
    places = {curve.subject.describe().place if curve.subject else "" for curve in analysis.curves}
    place = places.pop() if len(places) == 1 else ""
    compared = [fit for pair in pairs for fit in (pair.match.a, pair.match.b)]
    scope = f"Over {words.spans(compared or analysis.fits)} {place}".strip()
    return f"{scope}, {'; '.join(claims)}.{_levels(pairs)}{_reservation(analysis.fits)}"


def of_study(analysis: Analysis) -> str:
    fits = analysis.fits
    return f"The exponents are averages over {words.spans(fits)}.{_reservation(fits)}"


def of_gate(ruling: Ruling) -> str:
    return f"Gate: {ruling.result}. {ruling.reason}"


def _levels(pairs: Sequence[Comparison]) -> str:
    """Say so if the arm that converges faster is still clearly behind at the last size."""
    behind = []
    for pair in pairs:
        if pair.verdict == "unresolved" or not (last := next(pair.levels(slice(-1, None)), None)):
            continue
        b_is_faster = pair.verdict == "b-faster"
        low, high = last.ci or (last.ratio, last.ratio)
        if low > 1 if b_is_faster else 0 < high < 1:
            fast, slow = (pair.b, pair.a) if b_is_faster else (pair.a, pair.b)
            ratio = last.ratio if b_is_faster else 1 / last.ratio
            behind.append(
                f"at {fast.axis.at([last.size])} the error of {fast.label} is still {ratio:.3g} "
                f"times that of {slow.label}"
            )
    return f" Faster is not yet better: {abridged(behind)}." if behind else ""


def _reservation(fits: Sequence[Fit], said: Collection[str] = ()) -> str:
    """Mention every warning that the verdict has not `said` in its own words."""
    grave: dict[str, list[str]] = {}
    mild = []
    for fit in fits:
        codes = [code for code in words.codes(fit) if code not in ("no-interval", *said)]
        if found := doubts(fit.cautions):
            grave.setdefault(gist(found), []).append(fit.label)
        elif codes:
            mild.append(f"{fit.label} ({', '.join(codes)})")
    distrust = "".join(
        f" Do not trust the exponent of {listing(labels)}: {reason}."
        for reason, labels in grave.items()
    )
    return distrust + (f" See the warnings for {listing(mild)}." if mild else "")
