"""Plan: the study that a request asks for, once it is known that it can answer the request."""

from dataclasses import replace
from pathlib import Path

from ratecli.errors import InputError, flag
from ratecli.files import anchored
from ratecli.problems.metrics import OF_ROWS
from ratecli.problems.registry import read_problem
from ratecli.problems.rows import FromRows
from ratecli.settings import VARIABLE
from ratecli.settings.curve import Model, Widths
from ratecli.settings.options import Given, split_list
from ratecli.study.analysis import analyse_study
from ratecli.study.curves import curve_labels, grid_label, measured_curves
from ratecli.study.request import MUST_AGREE, Request
from ratecli.subjects.arms import Study, make_study, set_by_cases
from ratecli.subjects.defaults import resolve
from ratecli.subjects.learner import Learner

NO_LIMIT = f"{flag.limit} is for a table, a command or {flag.data}, and not for a target. Drop it."
NO_KEYS = f"{flag.error_column} is for a table or a command, and this is neither. Drop it."


def plan(request: Request) -> Study:
    if request.view == "comparison":
        return _comparison(request)
    return _study(
        request, _one_job(request.settings) if request.view == "training" else request.settings
    )


def _study(request: Request, settings: Given) -> Study:
    given, vary = dict(settings), dict(request.vary)
    axes = tuple(split_list(str(given.get("against", ""))))
    if other := [
        k for k in axes if k in VARIABLE and k not in ("samples", "width", "widths", "steps")
    ]:
        raise InputError(
            f"{flag.against} takes samples, width or steps. To see the effect of {other[0]} on the "
            f"exponent, use ratecli compare {flag.vary} {other[0]}=A,B."
        )
    if sorted(axes) != ["samples", "width"]:
        return make_study(given, vary, resolve, request.typed)
    if idle := {"width", "width_growth"} & {*given, *vary, *set_by_cases(vary)}:
        raise InputError(
            f"{flag(min(idle))} does not apply to a grid, which takes {flag.widths}. Drop it."
        )
    widths = Widths.read({"widths": given.pop("widths", "4..64")}).widths
    vary["width"] = list(map(str, widths))
    study = make_study(given | {"against": "samples"}, vary, resolve, request.typed)
    return replace(study, joint=axes)


def _comparison(request: Request) -> Study:
    arms, differing = request.arms, request.vary.keys() - request.settings.keys()
    if "case" not in request.settings:
        differing |= set_by_cases(request.vary)
    if clash := [name for name in MUST_AGREE if name in differing]:
        raise InputError(f"Arms must agree in {clash[0]} to be compared. Run fit once for each.")
    study = _study(request, request.settings)
    study = replace(study, arms=dict(sorted(study.arms.items(), key=lambda a: arms.place(a[0]))))
    if len(study.arms) + len(arms.sources) < 2:
        raise InputError(f"A comparison needs two arms, as in relu tanh, or {flag.vary} depth=2,4.")
    if len({subject.job_sizes for subject in study.arms.values()}) > 1:
        setting = flag(next(iter(study.arms.values())).size_setting)
        raise InputError(f"These cases have different sizes. Give {setting}, once for all.")
    if len({subject.metric for subject in study.arms.values()}) > 1:
        raise InputError(f"Some of these arms classify, and some regress. Choose with {flag.task}.")
    return study


def _one_job(settings: Given) -> Given:
    given = {**settings, "repeats": 1}
    if given.get("against") == "steps":
        raise InputError(f"train makes one model. For a curve, use fit {flag.against} steps.")
    if "data" in given and "samples" not in given:
        (subject,) = resolve([given])
        assert isinstance(subject, Learner)
        assert isinstance(subject.problem, FromRows)
        every_row = subject.problem.shares.pool
        return given | {"samples": subject.job_sizes[-1] if subject.kind == "kernel" else every_row}
    if not read_problem(given).is_exact:
        return {"samples": 1024} | given
    if (model := Model.read({"width": given.pop("width", Model.width)})).tunes_width:
        raise InputError(f"{flag.width} auto is for learning from samples. Give a number.")
    return {"widths": model.width} | given


def refuse_unanswerable(request: Request, study: Study) -> None:
    view, alone = request.view, not request.arms.sources
    question, options = request.question, request.question.options
    question.check(view, joint=bool(study.joint))
    if request.precision.precision and (
        options.deterministic or any(arm.is_deterministic for arm in study.arms.values())
    ):
        raise InputError(f"{flag.precision} adds repeats, but nothing here is random. Drop it.")
    if (
        alone
        and options.limit is not None
        and not any(arm.takes_limit for arm in study.arms.values())
    ):
        raise InputError(NO_LIMIT)
    if options.limit is not None and any(
        arm.uses("data") and arm.metric not in OF_ROWS for arm in study.arms.values()
    ):
        raise InputError(f"{flag.limit} does not go with a scorer, whose floor is fitted. Drop it.")
    if options.error_column and not any(arm.takes_keys for arm in study.arms.values()):
        raise InputError(NO_KEYS)
    if view == "training" and len(study.jobs) > 1:
        raise InputError(f"train takes one size in {flag.samples}. For several, use generalize.")
    if view == "training" and request.output.plot and "data" in request.settings:
        raise InputError(
            f"{flag.plot} draws a model beside its target, which {flag.data} lacks. Drop it."
        )
    if request.output.save:
        _refuse_unsaveable(Path(request.output.save), study)
    if not study.joint:
        if alone:
            question.naming.renames(list(curve_labels(study, options)))
        if alone and (question.versus or question.within):  # which must name what is there
            analyse_study(view, study, measured_curves(study, {}, options), question)
        if view in ("fit", "comparison") or options.range != (None, None):
            for subject in study.arms.values():
                subject.require_sizes(options)
        return
    if view != "fit":
        raise InputError(f"The joint law is for fit and run. Give {flag.against} one axis.")
    question.naming.renames(list(dict.fromkeys(map(grid_label, study.arms, study.arms.values()))))
    sizes = {"width": study.settings()["widths"]}
    for subject in study.arms.values():
        first, second = ((sizes | {"samples": subject.job_sizes})[axis] for axis in study.joint)
        if min(int(options.in_range(first).sum()), len(second)) < 3:
            raise InputError(
                f"The joint law needs three {flag.widths} and three {flag.samples}. Give more."
            )


def _refuse_unsaveable(file: Path, study: Study) -> None:
    (job, *others) = study.jobs
    if others:
        raise InputError(
            f"{flag.save} writes one network. Give {flag.cells} one K, and no {flag.repeats}."
        )
    source = "data" if job.subject.uses("data") else "target"
    if source == "target" and not job.subject.check_effort:
        raise InputError(
            f"{flag.save} writes a torch module, and {job.subject.name} is none. Drop it."
        )
    for name in source, "test":
        read = anchored(Path(job.subject.settings().get(name) or "").expanduser())
        if file.resolve() == read.resolve():
            raise InputError(f"{flag.save} would overwrite the {name}. Choose another file.")
