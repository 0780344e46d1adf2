"""Results as one object of strict JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ratecli import __version__
from ratecli.activations import properties
from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import Experiment
from ratecli.rates.checks import optimizer_effect
from ratecli.rates.compare import Comparison
from ratecli.rates.shape import has_settled
from ratecli.report.curve import Curve
from ratecli.report.results import Described, Sweep, Trained
from ratecli.targets.saved import smoothness_in_json
from ratecli.theory.predictions import Prediction

FORMAT = 1

Object = dict[str, Any]


def sweep(result: Sweep, **more: Any) -> str:
    rows = [vars(row) for curve in result.curves for row in curve.rows]
    return document(
        shared_settings(result.experiments) | dict(result.settings),
        fits=[fit_fields(curve) for curve in result.curves],
        comparisons=[comparison_fields(pair) for pair in result.comparisons],
        gate=result.ruling and asdict(result.ruling),
        measurements=rows or None,
        **more,
    )


def shared_settings(experiments: Sequence[Experiment]) -> Object:
    """A setting in which the curves differ is null here, and given with each."""
    first, *others = [experiment.settings() for experiment in experiments] or [{}]
    return {k: v if all(other.get(k) == v for other in others) else None for k, v in first.items()}


def trained(result: Trained) -> str:
    row = result.row
    return document(
        result.experiment.settings(),
        activation=activation_fields(result.experiment),
        errors={metric: _finite(error) for metric, error in result.errors.items()},
        norms={"linf": row.norm_linf, "l2": row.norm_l2},
        parameters=row.parameters,
        pieces=row.pieces,
        lr=row.lr,
        weight_decay=row.weight_decay,
        retrained_error=row.retrained_error,
        warnings=[asdict(caution) for caution in result.cautions],
    )


def described(result: Described) -> str:
    settings, values = result.experiment.settings(), result.values
    names = ["target", "dim", "smoothness", "inputs", "seed"]
    samples = None
    if result.sample:
        names += ["noise", "samples"]
        samples = {"x": result.sample[0].tolist(), "y": result.sample[1].tolist()}
    summary = {"mean": values.mean(), "std": values.std(), "min": values.min(), "max": values.max()}
    target = {
        "description": result.target.description,
        "dim": result.target.dim,
        "smoothness": smoothness_in_json(result.target.smoothness),
    } | {name: _finite(value) for name, value in summary.items()}
    return document({name: settings[name] for name in names}, target=target, samples=samples)


def fit_fields(curve: Curve) -> Object:
    fit, theory, experiment = curve.fit, curve.theory, curve.experiment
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
        "average": fit.options.average,
        "constant": fit.constant,
        "floor": fit.floor,
        "sizes": fit.sizes,
        "errors": fit.errors,
        "repeats": fit.repeats,
        "local_orders": orders.tolist(),
        "settled": has_settled(orders) if fit.options.deterministic else None,
        "bend": bend and {"change": bend.value, "ci": bend.interval(fit.level), "p": bend.p},
        "lack_of_fit_p": fit.shape.misfit_p,
        "theory": asdict(theory) | {"applies": theory.applies}
        if isinstance(theory, Prediction)
        else None,
        "warnings": [asdict(caution) for caution in fit.cautions],
        "optimizer_check": check and asdict(check),
        "activation": experiment and activation_fields(experiment),
        "settings": experiment and experiment.settings(),
    }
    if fit.axis.name == "width":
        per_parameter = fit.against("parameters")
        fields["alpha_parameters"] = per_parameter and per_parameter.value
        fields["lower_bounds"] = curve.lower_bounds
    if per_cell := fit.against("cells"):
        fields["alpha_cells"] = per_cell.value
    if isinstance(experiment, Construction):
        fields.setdefault("alpha_cells", None)
        fields["norm_growth"] = curve.norm_growth
    return fields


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
    }


def activation_fields(experiment: Experiment) -> Object:
    known = properties(experiment.activation)
    return {"smoothness": smoothness_in_json(known.smoothness), "assumptions": known.assumptions}


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def document(settings: Object, **fields: Any) -> str:
    document = {"format": FORMAT, "version": __version__, "settings": settings, **fields}
    return json.dumps(document, allow_nan=False, indent=2) + "\n"
