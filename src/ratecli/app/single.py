"""The work of the commands that concern one network, one target or one setting."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from ratecli.app.request import Request
from ratecli.app.studying import as_stored
from ratecli.app.work import Work
from ratecli.arrays import Array
from ratecli.core.study import Study, refuse_idle
from ratecli.core.values import Given, validate
from ratecli.errors import InputError
from ratecli.render import console, words
from ratecli.render.single import Described
from ratecli.subjects import registry
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.construction.settings import Construction
from ratecli.subjects.model.base import Model
from ratecli.subjects.network.subject import TrainedNetworks
from ratecli.subjects.network.theory import Summary
from ratecli.targets.base import Target
from ratecli.targets.saved import serialise

_SUMMARY_POINTS = 4096


def resolve(given: Given) -> TrainedNetworks:
    (subject,) = TrainedNetworks.resolve([given])
    refuse_idle([subject], given)
    return subject


def plan_training(request: Request) -> Work:
    given: dict[str, Any] = request.settings | {"repeats": 1}
    if given.get("against") == "width":
        width = resolve({"width": given.pop("width")} if "width" in given else {}).width
        given["widths"] = width
    else:
        given.setdefault("samples", 1024)
    (subject,) = registry.resolve([given])
    refuse_idle([subject], given)
    assert isinstance(subject, Learner)
    if len(subject.job_sizes) > 1:
        raise InputError("train takes one size in --samples. For several, use generalize.")
    if request.save and not subject.check_effort:
        raise InputError(f"--save writes a torch module, and {subject.name} is none. Drop it.")
    request.protect_target(subject.target)
    study = Study({subject.name: subject}, given={subject.name: given})
    return Work.plan(request, as_stored(study, request.out), "measurements")


def finish_training(work: Work) -> dict[str, float]:
    """Save and draw what was trained, if that was asked for, and return each metric's error."""
    from ratecli.subjects.common.split import Split
    from ratecli.subjects.network import job as networks

    ((job, result),), request = work.results.items(), work.request
    subject = job.subject.model_copy(update=job.subject.own({"device": "cpu"}))
    assert isinstance(subject, Model | TrainedNetworks)
    with subject.fitting(job) if isinstance(subject, Model) else nullcontext():
        trained = (
            subject.refit(job, result)
            if isinstance(subject, Model)
            else networks.refit(subject, result)
        )
        assert trained is not None
        if request.save and trained.file:
            console.write_file(request.save, trained.file(), request.quiet)
        _draw(request, subject.draws.draw_target(job.seed), trained.predict)
        split = Split(subject, job.seed, job.size)
        return {metric: split.test_error(trained, metric) for metric in words.METRICS}


def check_construction(work: Work) -> None:
    if work.request.save and len(work.study.jobs) > 1:
        raise InputError("--save writes one network. Give --cells one K, and no --repeats.")
    work.request.protect_target(work.study.jobs[0].subject.settings()["target"])


def finish_construction(work: Work) -> None:
    """Save and draw a lone network. It is too large to store, and quick to build again."""
    from ratecli.nets import balls, dense
    from ratecli.subjects.construction.job import build, line_of_points

    (job,), request = work.study.jobs, work.request
    construction = job.subject
    assert isinstance(construction, Construction)
    network = build(construction, job.seed, job.size)
    if request.save:
        console.write_file(request.save, dense.serialise(network, balls.Ball()), request.quiet)
    target = construction.draws.draw_target(job.seed)
    _draw(request, target, network.predict, line_of_points(construction))


def describe_target(request: Request, sampled: bool) -> Described:
    subject = resolve(request.settings)
    if sampled and len(subject.samples) > 1:
        raise InputError(
            "target takes one size in --samples. A smaller set is a larger one's start."
        )
    data, seed = subject.draws, subject.seeds[0]
    target = data.draw_target(seed)
    if request.save:
        console.write_file(request.save, serialise(target), request.quiet)
    sample = data.sample(seed, subject.samples[0], subject.noise) if sampled else None
    if request.plot:
        from ratecli.render.figures import functions

        request.draw(functions.target(target, sample))
    return Described(subject, target, target(data.draw_inputs(seed, _SUMMARY_POINTS)), sample)


def summarise_theory(request: Request) -> Summary:
    defaults = {"smoothness": 4, "dim": 1, "samples": 1024}
    subject = validate(TrainedNetworks, defaults | request.settings).with_activation()
    refuse_idle([subject], request.settings)
    if len(subject.samples) > 1:
        raise InputError("theory takes one size in --samples. Drop the others.")
    assert subject.smoothness is not None
    return Summary(subject, subject.smoothness)


def _draw(
    request: Request, target: Target, predict: Callable[[Array], Array], x: Array | None = None
) -> None:
    if request.plot:
        from ratecli.render.figures import functions

        request.draw(functions.network(target, predict, x))
