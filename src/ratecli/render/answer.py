"""What more rows of a data set would bring, as one plain sentence."""

import math

from ratecli.render import forecasts, words
from ratecli.stats.codes import doubts, gist
from ratecli.stats.fit import Fit
from ratecli.stats.held_out import HeldOutFit, HeldOutForecast
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve

_MOST = 6  # curves that get a sentence
_ON = {"rows": "new rows like these", "groups": "new groups like these", "time": "later rows"}


def sentences(analysis: Analysis) -> list[str]:
    found = [(curve.fit.label, sentence(curve)) for curve in analysis.curves[:_MOST]]
    return [f"{label}: " * (len(found) > 1) + text for label, text in found if text]


def sentence(curve: Curve) -> str:
    """Say what twice the rows would bring. Only held-out errors with a forecast get a sentence."""
    fit = curve.fit
    if not (isinstance(fit, HeldOutFit) and isinstance(fit.forecast, HeldOutForecast)):
        return ""
    fields = curve.subject.describe().fields.get("data", {}) if curve.subject else {}
    on = "the test rows" if curve.setting("test") else _ON[fields.get("split", "rows")]
    gain, data = fit.forecast.gain, fit.data
    is_rate, name = data.metric == "error-rate", words.metric([fit], as_measured=True)
    scale = 100 if is_rate else 1
    spread = scale * (gain.ci[1] - gain.ci[0] if gain.ci else 0.1 * gain.error)
    decimals = min(9, max(-6, 1 - math.floor(math.log10(2 * spread or 1))))

    def shown(number: float) -> str:
        return f"{round(scale * number, decimals):z,.{max(decimals, 0)}f}"

    def level(error: float) -> str:
        return shown(data.as_value(error)) + "%" * is_rate

    now, then = level(gain.error), level(gain.error - gain.gain)
    change = f"{'raise' if data.is_of_score else 'cut'} the {name} from {now} to about {then}"
    if now == then or gain.gain <= 0:
        change = f"leave the {name} at about {now}"
    if gain.ci:
        change += f" (a gain of {' to '.join(map(shown, gain.ci))}{' points' * is_rate})"
    others = [one for one in doubts(fit.cautions) if one.code != "floor-unidentified"]
    mind = f" Mind that {gist(others)}." if others else ""
    return f"Twice the rows should {change}, on {on}{_reaching(fit)}.{mind}"


def _reaching(fit: Fit) -> str:
    if not ((answers := forecasts.answers(fit)) and answers.reach and fit.options.reach):
        return ""
    goal, size = f"{fit.options.reach:g}", answers.reach.size
    goal = f"{100 * fit.options.reach:g}%" if fit.data.metric == "error-rate" else goal
    if not size and any(answers.reach.ci or ()):
        return f"; {goal} may never be reached"
    if not size:
        return f"; no foreseeable number of rows reaches {goal}"
    if size <= fit.sizes[-1]:
        return f"; the {fit.sizes[-1]:,} rows that were trained on already reach {goal}"
    low, high = (end and f"{float(f'{end:.2g}'):,.0f}" for end in answers.reach.ci or (None, None))
    limits = f" ({low} to {high})" if high else f" ({low} or more, and perhaps never)" * bool(low)
    return f"; {goal} should take about {float(f'{size:.2g}'):,.0f} rows to train on{limits}"
