"""Results as one object of strict JSON."""

import json
import math
import sys
from dataclasses import asdict
from typing import Any

from ratecli import __version__
from ratecli.activations import properties
from ratecli.experiment.settings import Experiment
from ratecli.rates.checks import optimizer_effect
from ratecli.rates.compare import Comparison
from ratecli.report.results import Curve, Described, Sweep, Trained
from ratecli.targets.saved import smoothness_in_json
from ratecli.theory import NoPrediction

FORMAT = 1

Object = dict[str, Any]


def sweep(result: Sweep) -> str:
    """A setting in which the arms differ is null at the top, and given with each fit."""
    first, *others = arms = [curve.experiment.settings() for curve in result.curves]
    settings = {k: v if all(other[k] == v for other in others) else None for k, v in first.items()}
    settings["level"] = result.curves[0].fit.level
    if result.varied:
        settings["vary"] = {result.varied: [arm[result.varied] for arm in arms]}
    return _document(
        settings,
        fits=[fit_fields(curve) for curve in result.curves],
        comparisons=[_comparison(pair) for pair in result.comparisons],
        gate=None,
        measurements=[asdict(row) for curve in result.curves for row in curve.fit.rows],
    )


def trained(result: Trained) -> str:
    row = result.row
    return _document(
        result.experiment.settings(),
        activation=_activation(result.experiment),
        errors={metric: _finite(error) for metric, error in result.errors.items()},
        norms={"linf": row.norm_linf, "l2": row.norm_l2},
        parameters=row.parameters,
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
    return _document({name: settings[name] for name in names}, target=target, samples=samples)


def fit_fields(curve: Curve) -> Object:
    fit, theory, check = curve.fit, curve.theory, optimizer_effect(curve.fit)
    fields = {
        "label": fit.label,
        "against": fit.against,
        "metric": fit.metric,
        "alpha": fit.alpha,
        "ci": fit.interval,
        "level": fit.level,
        "stderr": fit.estimate and fit.estimate.stderr,
        "df": fit.estimate and fit.estimate.df,
        "method": "per-seed t",
        "average": "log",
        "constant": _exp(fit.log_constant),
        "floor": None,
        "sizes": fit.sizes,
        "errors": fit.errors,
        "repeats": len(fit.table),
        "local_orders": fit.local_orders,
        "theory": None
        if isinstance(theory, NoPrediction)
        else asdict(theory) | {"applies": theory.applies},
        "warnings": [asdict(caution) for caution in curve.cautions],
        "optimizer_check": check and asdict(check),
        "activation": _activation(curve.experiment),
        "settings": curve.experiment.settings(),
    }
    if fit.against == "width":
        fields["alpha_parameters"] = fit.per_parameter and fit.per_parameter.value
    return fields


def _comparison(pair: Comparison) -> Object:
    return {
        "a": pair.a.label,
        "b": pair.b.label,
        "difference": pair.difference.value,
        "ci": pair.interval,
        "p": pair.p,
        "verdict": pair.verdict,
        "paired": pair.paired,
    }


def _activation(experiment: Experiment) -> Object:
    known = properties(experiment.activation)
    return {"smoothness": smoothness_in_json(known.smoothness), "assumptions": known.assumptions}


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _exp(power: float | None) -> float | None:
    return None if power is None or power > math.log(sys.float_info.max) else math.exp(power)


def _document(settings: Object, **fields: Any) -> str:
    document = {"format": FORMAT, "version": __version__, "settings": settings, **fields}
    return json.dumps(document, allow_nan=False, indent=2) + "\n"
