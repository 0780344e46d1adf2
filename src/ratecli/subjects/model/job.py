"""Fit the model of one job, and measure it."""

import math
from collections.abc import Callable

import numpy as np

from ratecli.core.subject import Job, Result
from ratecli.nets import metrics
from ratecli.nets.devices import VERSIONS, pin_arithmetic
from ratecli.stats.table import Row
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.common.split import Split
from ratecli.targets.families import is_resolved

_ROUNDING = 100 * np.finfo(float).eps


def measure(learner: Learner, job: Job, fit: Callable[[Job], Fitted | None]) -> Result:
    """What it has learned is kept if this is the curve's only job."""
    pin_arithmetic()
    fitted, device = fit(job), getattr(learner, "device", "cpu")
    row = _row(Split(learner, job.seed, job.size), job, fitted) if fitted else job.row(None)
    lone = learner.repeats * len(learner.job_sizes) == 1
    return Result(row, fitted.state if fitted and lone else None, device, versions=VERSIONS)


def _row(split: Split, job: Job, fitted: Fitted) -> Row:
    if math.isinf(error := split.test_error(fitted)):
        return job.failure("its predictions are not finite")
    learner, probe = split.learner, split.probe("test")
    found = split.evidence(fitted) | fitted.evidence
    if learner.against == "width":
        found["fitting_error"] = metrics.error_at(fitted, split.probe("fitting"), learner.metric)
    elif "penalty" in found:
        found["selection"] = learner.select
    least = float(_ROUNDING * (np.sqrt(np.mean(probe.values**2)) or 1))
    found.setdefault("resolution", least**2 if learner.metric == "mse" else least)
    freedom = job.size if learner.against == "width" else 0  # else unknown, so the error must tell
    found["series_resolved"] = is_resolved(probe.target, freedom, error, learner.metric)
    return job.row(error or found["resolution"], **found)
