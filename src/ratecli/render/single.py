"""One trained network, and one target: for people and as JSON."""

import math

import numpy as np

from ratecli.render import as_json, lines, words
from ratecli.render.layout import columns, headed, paragraphs
from ratecli.settings.options import in_json
from ratecli.study.single import Described, OneModel
from ratecli.targets.families import Series
from ratecli.wording import count

_OF_THE_WINNER = "parameters", "width", "start", "pieces", "lr", "weight_decay", "retrained_error"


def trained_text(one: OneModel) -> str:
    curve, errors = one.curve, one.errors
    (row,) = curve.rows
    found, size = row.evidence, curve.fit.axis.at([row.size])
    parameters = f"{count(found['parameters'], 'parameter')}, " if found["parameters"] else ""
    facts = [("Trained", f"{parameters}at {size}")]
    if found["weight_decay"] is not None:
        rate = "" if found["lr"] is None else f"learning rate {found['lr']:g}, "
        facts.append(("Tuned", f"to {rate}L2 coefficient {found['weight_decay']:g}"))
    notes = [("Note", note) for note in one.subject.describe().notes]
    return paragraphs(
        headed(lines.setup_lines([one.subject]) + notes),
        columns([list(errors), [f"{error:.3e}" for error in errors.values()]]),
        headed([*facts, *lines.own(curve), *lines.check(curve)]),
        headed(lines.warnings(curve.fit.error_cautions)),
    )


def trained_json(one: OneModel) -> str:
    curve, errors = one.curve, one.errors
    assert curve.subject is not None  # with the device that trained it
    found = curve.rows[0].evidence
    return as_json.document(
        curve.subject.settings(),
        **curve.subject.json_fields(curve.fit, curve.rows),
        errors={metric: _finite(error) for metric, error in errors.items()},
        norms={"linf": found["norm_linf"], "l2": found["norm_l2"]},
        **{name: found[name] for name in _OF_THE_WINNER},
        warnings=as_json.warnings(curve.fit.error_cautions),
    )


def described_text(result: Described) -> str:
    target, values = result.target, result.values
    facts = [
        ("Target", f"{target.description}, on [0,1]^{target.dim}"),
        ("Class", f"smoothness {words.smoothness(target.smoothness)}"),
        (
            "Values",
            f"mean {values.mean():.3g}, standard deviation {values.std():.3g}, from "
            f"{values.min():.3g} to {values.max():.3g} at {len(values):,} points",
        ),
    ]
    if isinstance(target, Series):
        highest = f"{target.last_frequency * np.pi:,.4g} radians per unit"
        facts.append(("Series", f"{count(len(target.phases), 'cosine')}, up to {highest}"))
    return paragraphs(headed(facts))


def described_json(result: Described) -> str:
    settings, values = result.subject.settings(), result.values
    names = ["target", "dim", "smoothness", "inputs", "seed"]
    names += [name for name in ("frequency_scale", "intrinsic_dim") if name in settings]
    samples = None
    if result.sample:
        names += ["noise", "samples"]
        samples = {"x": result.sample[0].tolist(), "y": result.sample[1].tolist()}
    summary = {"mean": values.mean(), "std": values.std(), "min": values.min(), "max": values.max()}
    target = {
        "description": result.target.description,
        "dim": result.target.dim,
        "smoothness": in_json(result.target.smoothness),
    } | {name: _finite(value) for name, value in summary.items()}
    return as_json.document(
        {name: settings[name] for name in names}, target=target, samples=samples
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
