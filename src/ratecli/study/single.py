"""The results that concern one model, one target or one setting."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ratecli import console
from ratecli.arrays import Array
from ratecli.errors import InputError, flag
from ratecli.problems.base import Split
from ratecli.problems.row_sample import RowSample
from ratecli.problems.samples import FromSamples
from ratecli.problems.theory import Regime, Summary
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve
from ratecli.study.request import Request
from ratecli.subjects.arms import refuse_idle
from ratecli.subjects.base import Job, Subject
from ratecli.subjects.construction import ConstructedNetworks
from ratecli.subjects.defaults import decide
from ratecli.subjects.learner import Fitted, Learner
from ratecli.subjects.network import TrainedNetworks
from ratecli.targets.base import Target
from ratecli.targets.families import within
from ratecli.targets.saved import serialise

if TYPE_CHECKING:
    from ratecli.subjects.saving import Predictor

_SUMMARY_POINTS = 4096


@dataclass(frozen=True)
class OneModel:
    """The model behind a curve's only job."""

    curve: Curve
    subject: Learner  # as it is on the CPU
    job: Job
    split: Split
    fitted: Fitted
    errors: dict[str, float]  # by metric

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        (curve,), (subject,) = analysis.curves, analysis.subjects
        assert isinstance(subject, Learner)
        subject = subject.changed(device="cpu")
        job = Job(curve.fit.label, subject, subject.seeds[0], subject.job_sizes[0])
        split = subject.split(job.seed, job.size)
        metrics = subject.problem.metrics if analysis.view == "training" else ()

        def refit() -> tuple[Fitted, dict[str, float]]:
            with subject.fitting(job):
                fitted = subject.refit(job, curve.results[0])
                assert fitted is not None
                errors = {name: split.error(fitted, name) for name in metrics}
                return fitted, {k: v for k, v in errors.items() if k != "log-loss" or v < math.inf}

        # In a thread, where none of the caller's modes, such as torch.no_grad, is in force.
        future = (thread := ThreadPoolExecutor(1)).submit(refit)
        thread.shutdown(wait=False)  # so that Ctrl-C does not wait for it
        return cls(curve, subject, job, split, *future.result())

    @cached_property
    def predictor(self) -> "Predictor | None":
        """Return the model in the user's units and columns, if it has learned from a data set."""
        if not isinstance(self.split, RowSample):
            return None
        from ratecli.subjects.saving import Predictor

        return Predictor.of(self.subject, self.split, self.fitted, self.errors)

    def as_bytes(self) -> bytes:
        """Return the contents of the file that --save writes."""
        from ratecli.subjects.saving import as_bytes

        return as_bytes(self.predictor or self.fitted)

    @property
    def target(self) -> Target:
        return self.split.probe("test").target

    @property
    def line_of_points(self) -> Array | None:
        """Return the points at which to draw the model, if evenly spaced ones would not do."""
        if isinstance(self.subject, ConstructedNetworks):
            return self.subject.blueprint(self.job.size).line_of_points()
        return None


@dataclass(frozen=True)
class Described:
    """A target, its values at points drawn from the inputs, and a noisy sample if asked for."""

    subject: Subject
    target: Target
    values: Array
    sample: tuple[Array, Array] | None


def describe_target(request: Request, sampled: bool) -> Described:
    """Draw the request's target and evaluate it. Save it too, if that was asked for."""
    (subject,) = decide(TrainedNetworks, [request.settings])
    refuse_idle([subject], request.settings)
    problem, seed = subject.problem, subject.seeds[0]
    assert isinstance(problem, FromSamples)
    if sampled and len(problem.sizes) > 1:
        raise InputError(
            f"target takes one size in {flag.samples}. A smaller set is a larger one's start."
        )
    target = problem.draws.draw_target(seed)
    if request.output.save:
        console.write_file(Path(request.output.save), serialise(target), request.output.quiet)
    sample = problem.split(seed, problem.sizes[0]).drawn if sampled else None
    return Described(
        subject, target, target(problem.draws.draw_inputs(seed, _SUMMARY_POINTS)), sample
    )


def summarise_theory(request: Request) -> Summary:
    defaults = {"smoothness": 4, "dim": request.settings.get("intrinsic_dim", 1), "samples": 1024}
    defaults["target"] = "compositional"  # which has both a smoothness and an intrinsic dimension
    subject = TrainedNetworks.read(defaults | request.settings).with_activation_probed()
    refuse_idle([subject], request.settings)
    if len(subject.job_sizes) > 1:
        raise InputError(f"theory takes one size in {flag.samples}. Drop the others.")
    if subject.model.tunes_width:
        raise InputError(
            f"theory counts for one width, and tunes none. Give {flag.width} a number."
        )
    smoothness, dim = subject.values()["smoothness"], subject.problem.dim
    inner = within(dim, subject.values()["intrinsic_dim"] or dim)
    return Summary(Regime(smoothness, dim, inner), subject.model, subject.job_sizes[0])
