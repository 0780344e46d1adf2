"""Whether stored results are still those of the user's command or model.

Nothing can know all that such code reads. So some stored jobs are run again, and must give the same
errors: the cheapest, or for a gate one at every size, since a change may show at only some.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ratecli import console
from ratecli.errors import InputError, flag
from ratecli.runs.folder import Folder
from ratecli.runs.workers import Workers, measure, seconds
from ratecli.stats.codes import Caution
from ratecli.stats.options import Options
from ratecli.study.curves import as_errors, keys_of
from ratecli.study.request import Request
from ratecli.subjects.arms import Study
from ratecli.subjects.base import Job, Result, Results

_CODE = "stored-unchecked"
_SAME = 1e-6  # as a share of the error
_ROUNDING = 1e-14  # as a share of --limit


@dataclass(frozen=True)
class Recheck:
    request: Request
    folder: Folder
    stored: Results  # those to run again

    @classmethod
    def of(cls, request: Request, study: Study, folder: Folder, found: Results) -> "Recheck":
        """Choose jobs to rerun: those `found`, or else the folder's, which new ones would join."""
        question, stored = request.question, Results()
        for label, subject in study.arms.items():
            if not subject.reads_unseen:
                continue
            own = {job: result for job, result in found.items() if job.label == label}
            every_size = bool(own and question.gate)
            if not (own or request.running.shard):
                own = folder.find(folder.every_job(label, subject)).results
            jobs = [job for job in own if all(_errors(job, own[job], question.options))]
            stored |= {replace(job, check=False): own[job] for job in _sample(jobs, every_size)}
        return cls(request, folder, stored)

    @property
    def jobs(self) -> list[Job]:
        """Return the jobs to run again: none if the user accepts the stored results as they are."""
        gate = self.request.question.gate
        return [] if gate and _CODE in gate.allow else list(self.stored)

    def cautions(self, workers: Workers) -> Iterator[tuple[str, Caution]]:
        """Yield a label and a warning for each unconfirmed curve. Raise if results changed."""
        again = dict(measure([(job,) for job in self.jobs], {}, workers))
        unconfirmed = {
            job.label: job
            for job, old in self.stored.items()
            if job not in again or self._difference(job, old, again[job])
        }
        for label, job in unconfirmed.items():
            cause = self._excuse(job, again[job], workers) if again else "No job was run again"
            message = (
                f"{cause}, so nothing shows that the stored results are those of today's code. If "
                "it has changed since, choose another --out."
            )
            yield label, Caution(_CODE, message)

    def _excuse(self, job: Job, new: Result, workers: Workers) -> str:
        """Say why the job may give another error though nothing has changed, or else raise."""
        old = self.stored[job]
        if new.device != old.device:
            return f"It ran on {old.device}, and gives other errors on {new.device}"
        if new.engine != old.engine:
            return "It was trained by an earlier release, which rounds otherwise"
        ((_, repeated),) = measure([(job,)], {}, workers)
        if self._difference(job, new, repeated):
            return "It gives other errors each time that it is run"
        console.note(new.stderr, quiet=False)
        raise InputError(
            f"{self.folder.path} holds another experiment: at size {job.size:.10g}, the error of "
            f"{job.label} {self._difference(job, old, new)}. Something that it runs or reads has "
            f"changed. Undo that, or choose another {flag.out}."
        )

    def _difference(self, job: Job, old: Result, new: Result) -> str:
        """Say how the errors of two results differ, or return "" if they agree."""
        options = self.request.question.options
        rounding = _ROUNDING * abs(options.limit or 0)
        for was, now in zip(_errors(job, old, options), _errors(job, new, options), strict=True):
            if not math.isclose(was, now, rel_tol=_SAME, abs_tol=rounding):
                return f"was {was:.7g}, and now " + (f"is {now:.7g}" if now else "its run fails")
        return ""


def _errors(job: Job, result: Result, options: Options) -> list[float]:
    """Return a result's error for each key that is fitted, or 0 where it has none."""
    keys = keys_of(job.subject, options)
    return [as_errors([result], job.subject, options.limit, k)[0][0].row.error or 0 for k in keys]


def _sample(jobs: Sequence[Job], every_size: bool) -> list[Job]:
    """Pick the cheapest job, or one at every size, each with the first seed that its size has."""
    by_size: dict[float, Job] = {}
    for job in sorted(jobs, key=lambda job: (seconds([job]), job.seed)):
        by_size.setdefault(job.size, job)
    return list(by_size.values())[: None if every_size else 1]
