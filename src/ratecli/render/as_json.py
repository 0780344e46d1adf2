"""Results as one object of strict JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ratecli.problems.theory import Prediction
from ratecli.render import answer, forecasts
from ratecli.stats.codes import Caution
from ratecli.stats.compare import Comparison
from ratecli.stats.fit import Term
from ratecli.stats.held_out import HeldOutForecast
from ratecli.stats.joint import JointFit
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve
from ratecli.subjects.base import Subject
from ratecli.subjects.checks.training import optimizer_effect
from ratecli.version import __version__

FORMAT = 1

Object = dict[str, Any]


def text(result: Analysis, **more: Any) -> str:
    return document(
        shared_settings(result.subjects) | dict(result.settings),
        fits=list(map(fit_fields, result.curves)),
        comparisons=[
            comparison_fields(pair) | {"levels": [level._asdict() for level in pair.levels()]}
            for pair in result.comparisons
        ],
        gate=None if result.ruling is None else asdict(result.ruling),
        measurements=[row.cells() for row in result.rows] or None,
        **more,
    )


def shared_settings(subjects: Sequence[Subject]) -> Object:
    """Return the settings of all the curves, with None for those in which they differ."""
    each = [subject.settings() for subject in subjects]
    some = {name: value for settings in each for name, value in settings.items()}
    return {k: v if all(one.get(k) == v for one in each) else None for k, v in some.items()}


def fit_fields(curve: Curve) -> Object:
    fit, theory, subject = curve.fit, curve.theory, curve.subject
    check, bend, orders = optimizer_effect(fit), fit.shape.bend, fit.local_orders
    fields = {
        "label": fit.label,
        "case": curve.setting("case"),
        "against": fit.axis.name,
        "step": fit.axis.step,
        "metric": fit.data.metric,
        "alpha": fit.alpha,
        "ci": fit.interval,
        "level": fit.level,
        "stderr": fit.estimate and fit.estimate.stderr,
        "df": fit.estimate and fit.estimate.df,
        "method": fit.method,
        "average": fit.average,
        "constant": fit.constant,
        "floor": fit.floor,
        "sizes": fit.sizes,
        "errors": fit.errors,
        "repeats": fit.repeats,
        "local_orders": [None if math.isnan(order) else order for order in orders.tolist()],
        "settled": fit.settled if fit.options.deterministic else None,
        "bend": bend and {"change": bend.value, "ci": bend.interval(fit.level), "p": bend.p},
        "lack_of_fit_p": fit.shape.misfit_p,
        "theory": asdict(theory) | {"applies": theory.applies}
        if isinstance(theory, Prediction)
        else None,
        "trusted": fit.trusted,
        "warnings": warnings(fit.cautions),
        "mended": [one.fields() for one in curve.mended],
        "notes": fit.data.notes,
        "optimizer_check": check and asdict(check),
        "activation": None,
        "settings": subject and subject.settings(),
        **forecasts.fields(fit),
    }
    if isinstance(fit, JointFit):
        fields["terms"] = [term_fields(term, fit.level) for term in fit.terms]
        fields["allocation"] = {
            "exponent": fit.allocation.value,
            "ci": fit.allocation.interval(fit.level),
        }
        fields["best_widths"] = [{"samples": n, "width": w} for n, w in curve.best_widths.items()]
    elif fit.axis.name == "width":
        per_parameter = fit.against("parameters")
        fields["alpha_parameters"] = per_parameter and per_parameter.value
        fields["lower_bounds"] = curve.lower_bounds
    if isinstance(fit.forecast, HeldOutForecast):
        fields |= {"gain": fit.forecast.gain._asdict(), "answer": answer.sentence(curve)}
    if fit.method == "gains":
        fields["fitted_from"] = fit.ends[0][0]
    if per_cell := fit.against("cells"):
        fields["alpha_cells"] = per_cell.value
    return fields | (subject.json_fields(fit, curve.rows) if subject else {})


def term_fields(term: Term, level: float) -> Object:
    axis, estimate, constant = term
    return {
        "against": axis.name,
        "alpha": estimate.value,
        "ci": estimate.interval(level),
        "constant": constant,
    }


def warnings(cautions: Sequence[Caution]) -> list[Object]:
    return [{"code": caution.code, "message": caution.message} for caution in cautions]


def comparison_fields(pair: Comparison) -> Object:
    return {
        "a": pair.a.label,
        "b": pair.b.label,
        "difference": pair.difference.value,
        "ci": pair.interval,
        "p": pair.p,
        "verdict": pair.verdict,
        "paired": pair.paired,
        "repeats_needed": pair.repeats_needed,
        "trusted": pair.trusted,
    }


def document(settings: Object, **fields: Any) -> str:
    document = {"format": FORMAT, "version": __version__, "settings": settings, **fields}
    return json.dumps(document, allow_nan=False, indent=2) + "\n"
