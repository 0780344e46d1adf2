"""The study that a request asks for, and whether it can answer the request."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from ratecli.app.flags import VARIABLE
from ratecli.app.request import NO_KEYS, NO_LIMIT, Request
from ratecli.core.analysis import View
from ratecli.core.curves import curve_labels
from ratecli.core.study import Study, Vary, make_study, set_by_cases
from ratecli.core.surfaces import surface_label
from ratecli.core.values import Sizes, split_list, validate
from ratecli.errors import InputError
from ratecli.runs.extension import with_stored_defaults
from ratecli.runs.folder import read_manifest
from ratecli.subjects.registry import resolve
from ratecli.wording import flag


def study_of(request: Request, vary: Vary, /, **more: object) -> Study:
    """`vary` and `more` are what the command itself adds to the request."""
    given, vary = request.settings | more, {**vary, **request.vary}
    axes = tuple(split_list(str(given.get("against", ""))))
    if other := [
        axis for axis in axes if axis in VARIABLE and axis not in ("samples", "width", "widths")
    ]:
        raise InputError(
            f"--against takes samples or width. To see the effect of {other[0]} on the exponent, "
            f"use ratecli compare --vary {other[0]}=A,B."
        )
    if sorted(axes) != ["samples", "width"]:
        return as_stored(make_study(given, vary, resolve, request.typed), request.out)
    if idle := {"width", "width_growth"} & {*given, *vary, *set_by_cases(vary)}:
        raise InputError(
            f"{flag(min(idle))} does not apply to a grid, which takes --widths. Drop it."
        )
    widths = validate(_Grid, {"widths": given.pop("widths", "4..64")}).widths
    vary["width"] = list(map(str, widths))
    study = make_study(given | {"against": "samples"}, vary, resolve, request.typed)
    return replace(study, joint=axes)


class _Grid(BaseModel):
    widths: Sizes


def as_stored(study: Study, out: Path | None) -> Study:
    stored = read_manifest(out) if out else None
    return with_stored_defaults(study, stored) if stored else study


def refuse_unanswerable(request: Request, study: Study, view: View, alone: bool) -> None:
    """`alone` says that no table or run stands beside it."""
    question, options = request.question, request.question.options
    question.check(view, joint=bool(study.joint))
    if request.precision and (
        options.deterministic or any(e.is_deterministic for e in study.arms.values())
    ):
        raise InputError("--precision adds repeats, but nothing here is random. Drop it.")
    if alone and options.limit is not None and not any(e.takes_limit for e in study.arms.values()):
        raise InputError(NO_LIMIT)
    if options.error_column and not any(arm.takes_keys for arm in study.arms.values()):
        raise InputError(NO_KEYS)
    if not study.joint:
        if alone:
            question.naming.renames(list(curve_labels(study, options)))
        if view in ("fit", "comparison") or options.range != (None, None):
            for subject in study.arms.values():
                subject.require_sizes(options)
        return
    if view != "fit":
        raise InputError("The joint law is for fit and run. Give --against one axis.")
    question.naming.renames(
        list(dict.fromkeys(map(surface_label, study.arms, study.arms.values())))
    )
    sizes = {"width": study.settings()["widths"]}
    for subject in study.arms.values():
        first, second = ((sizes | {"samples": subject.job_sizes})[axis] for axis in study.joint)
        if min(int(options.in_range(first).sum()), len(second)) < 3:
            raise InputError("The joint law needs three --widths and three --samples. Give more.")
