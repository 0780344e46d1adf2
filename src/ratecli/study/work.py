"""Run: find a study's stored results, and compute the rest."""

import itertools
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial

from ratecli import console, files
from ratecli.errors import InputError, RunError, flag
from ratecli.runs.encoding import measurements_csv
from ratecli.runs.folder import MEASUREMENTS, MENDING, Folder, read_manifest
from ratecli.runs.local import local_workers
from ratecli.runs.manifest import Manifest
from ratecli.runs.workers import Workers, at_once, available_cores, measure, seconds, shard
from ratecli.stats.codes import Caution
from ratecli.stats.options import Options
from ratecli.stats.table import FAILURE
from ratecli.study.analysis import Question
from ratecli.study.curves import Curve, as_errors, grouped, joined, keys_of, measured_curves
from ratecli.study.mending import MOST_ROUNDS, mended, why_stopped
from ratecli.study.plan import refuse_unanswerable
from ratecli.study.recheck import Recheck
from ratecli.study.request import Request
from ratecli.subjects.arms import Study
from ratecli.subjects.base import Chain, Job, Result, Results
from ratecli.wording import abridged, count

_START = 3  # seconds, to load torch
_LONG = 600  # seconds of work that would hurt to lose


def read_results(folder: Folder, chains: Sequence[Chain]) -> Results:
    found = folder.find(job for chain in chains for job in chain)
    if found.damaged:
        damaged, names = (
            count(len(found.damaged), "damaged file"),
            abridged(map(str, found.damaged)),
        )
        console.note(f"warning: {damaged} will have to be computed again: {names}", quiet=False)
    return found.results


def show_failures(results: Results, options: Options) -> None:
    """Return the standard error of each command's first failed run. No file gets it."""
    failed = (
        job for job in results if results[job].stderr and _has_failed(job, results[job], options)
    )
    for job in {job.label: job for job in sorted(failed, key=lambda job: -seconds([job]))}.values():
        heading = f"At size {job.size:.10g}, {job.label} failed, and its standard error ended with:"
        console.note(f"{heading}\n{results[job].stderr}", quiet=False)


def _has_failed(job: Job, result: Result, options: Options) -> bool:
    keys = keys_of(job.subject, options)
    rows = (job.subject.with_error_from(result.row, key) if key else result.row for key in keys)
    return any(row.status == "failed" for row in rows)


def _options(request: Request, study: Study) -> Options:
    """Add to the given options what follows from the study and from its stored run."""
    options, arms = request.question.options, study.arms.values()
    out = request.running.out
    if out and any(arm.takes_limit for arm in arms) and (run := read_manifest(out)):
        options = options.with_error_of(run.fit)
    if request.view == "construction":
        options = replace(options, deterministic=all(arm.is_deterministic for arm in arms))
    if request.precision.precision and not options.first_repeats:
        options = replace(options, first_repeats=min(arm.repeats for arm in arms))
    return options


def _own_chains(request: Request, study: Study) -> Sequence[Chain]:
    return shard(study.chains, *part) if (part := request.running.shard) else study.chains


@dataclass(frozen=True)
class DryRun:
    study: Study
    jobs: int
    stored: int
    core_seconds: float | None  # unknown for a user's program, and `seconds` then means nothing
    seconds: float
    workers: int | None  # unknown on a cluster, where `memory` is one worker's
    memory: float


@dataclass
class Work:
    request: Request
    study: Study
    chains: Sequence[Chain]
    folder: Folder | None
    results: Results
    stored: int  # the number of results at the start
    recheck: Recheck | None = None
    cautions: dict[str, list[Caution]] = field(default_factory=dict)  # further ones, by label
    rounds: int = 0  # of mending, so far

    @classmethod
    def of(cls, request: Request, study: Study) -> "Work":
        """Refuse what cannot work, before anything is computed or written."""
        options, running = _options(request, study), request.running
        request = replace(request, question=replace(request.question, options=options))
        refuse_unanswerable(request, study)
        chains = _own_chains(request, study)
        if not running.out:
            return cls(request, study, chains, None, {}, 0)
        wanted = Manifest.of(study, request.view == "comparison", options)
        found = read_results(folder := Folder.check_destination(running.out, wanted), chains)
        results = {job: one for job, one in found.items() if not _has_failed(job, one, options)}
        folder.refuse_outdated(job for chain in chains for job in chain if job not in results)
        recheck = Recheck.of(request, study, folder, results)
        return cls(request, study, chains, folder, results, len(results), recheck)

    @property
    def repeats(self) -> int:
        return min(subject.repeats for subject in self.study.arms.values())

    def with_repeats(self, repeats: int) -> "Work":
        arms = {k: arm.changed(repeats=repeats) for k, arm in self.study.arms.items()}
        return self._continued(Work.of(self.request, replace(self.study, arms=arms)))

    def mended(self) -> "Work | None":
        """Raise the defaults that its checks call for, if the budget allows that."""
        study, question, folder = self.study, self.request.question, self.folder
        if self.rounds == MOST_ROUNDS or not any(arm.check_effort for arm in study.arms.values()):
            return None
        if (results := self._whole()) is None:
            return None
        curves = measured_curves(study, results, question.options)
        usual = Question(question.options)  # so that what is asked of the results changes none
        groups = [] if study.joint else usual.groups(self.request.view, curves, study.varied)
        raised = mended(study, groups or grouped(curves, lambda curve: curve.setting("case")))
        if raised is None:
            return None
        chains = _own_chains(self.request, raised)
        found = read_results(folder, chains) if folder else {}
        work = self._continued(replace(self, study=raised, chains=chains, results=found, stored=0))
        if folder and not folder.can_take(job for chain in work._left() for job in chain):
            return None
        if folder and work._left():
            folder.place(MENDING).touch()
        return replace(work, rounds=self.rounds + 1)

    def _continued(self, work: "Work") -> "Work":

        def name(job: Job) -> object:
            return job.label, job.subject.mended, job.seed, job.size

        known = {name(job): result for job, result in self.results.items()}
        jobs = (job for chain in work.chains for job in chain)
        work.results |= {job: known[name(job)] for job in jobs if name(job) in known}
        return replace(work, recheck=None, cautions=self.cautions, rounds=self.rounds)

    def _whole(self) -> Results | None:
        """Return the results of all the study's jobs. A shard has them once all are done."""
        if not (self.request.running.shard and self.folder):
            return self.results
        results = self.folder.find(self.study.jobs).results
        return results if len(results) == len(self.study.jobs) else None

    def estimate(self) -> DryRun:
        costs = list(map(seconds, self._left()))
        cores = min(self.request.running.jobs or available_cores(), len(costs))
        workers, memory = at_once(self.study, cores, here=not self.request.running.scheduler)
        foreign = any(chain[0].subject.is_foreign for chain in self._left())
        return DryRun(
            self.study,
            jobs=sum(map(len, self.chains)),
            stored=self.stored,
            core_seconds=None if foreign else sum(costs),
            seconds=max([sum(costs) / workers, *costs]) + _START * bool(costs),
            workers=None if self.request.running.scheduler else workers,
            memory=memory,
        )

    def run(self) -> None:
        folder, left, quiet = self.folder, self._left(), self.request.output.quiet
        if folder and self.stored:
            jobs = f"{len(self.results):,} of {count(sum(map(len, self.chains)), 'job')}"
            console.note(f"Found {jobs} in {folder.path}.", quiet)
        recheck = self.recheck if self.recheck and self.recheck.stored else None
        if not (left or recheck):
            if folder:
                folder.begin(computing=False)
        else:
            total = sum(map(seconds, left))
            with self._workers(
                left + [[job] for job in (recheck.stored if recheck else ())]
            ) as workers:
                if not folder and total > _LONG * workers.parallel:
                    console.note("hint: this will be long. With --out RUN it can resume.", quiet)
                with console.progress(quiet) as advance:
                    for label, caution in recheck.cautions(workers) if recheck else ():
                        self.warn(label, caution)
                    first = self._first_runs(left, workers)
                    if folder:
                        folder.begin(computing=bool(left))
                    rest = measure(self.chains, self.results | first, workers)
                    for job, result in itertools.chain(first.items(), rest):
                        if folder:
                            folder.store(job, result)
                        self.results[job] = result
                        advance(seconds([job]) / total)
            show_failures(self.results, self.request.question.options)

    def finish(self) -> None:
        """Leave the folder showing these results."""
        if not (folder := self.folder):
            return
        if self._whole() is not None:
            folder.record_mends(self.study)
        if not folder.place(MEASUREMENTS).exists():
            self._tabulate(Folder.open(folder.path))

    def warn(self, label: str, caution: Caution) -> None:
        self.cautions.setdefault(label, []).append(caution)

    def curves(self) -> list[Curve]:
        options = self.request.question.options
        curves = measured_curves(self.study, self.results, options, cautions=self.cautions)
        curves = [curve.noted(why_stopped(self.study, [curve])) for curve in curves]
        rows = [result.row for curve in curves for result in curve.results]
        if rows and all(row.status == "diverged" for row in rows):
            raise RunError(f"Every run diverged. Lower {flag.lr}, or scale the target down.")
        if rows and all(row.status == "failed" for row in rows):
            raise RunError(f"Every run failed: {rows[0].evidence[FAILURE]}. Mend that.")
        return joined(curves, self.study.joint, options)

    def _first_runs(self, left: list[list[Job]], workers: Workers) -> Results:
        """Do the shortest run of each unproven program first, so a typing error costs only one."""
        options, proven = self.request.question.options, {job.label for job in self.results}
        jobs = sorted((chain[0] for chain in left), key=lambda job: seconds([job]))
        found: Results = {}
        for job in jobs:
            if job.subject.is_foreign and job.label not in proven and options.in_range(job.size):
                proven.add(job.label)
                found.update(measure([(job,)], {}, workers))
                for key in keys_of(job.subject, options):
                    row = as_errors([found[job]], job.subject, options.limit, key)[0][0].row
                    if row.error is None:
                        console.note(found[job].stderr, quiet=False)
                        raise InputError(
                            f"The first run of {job.subject.name!r}, at size {job.size:.10g}, "
                            f"failed: {row.evidence[FAILURE]}. Mend that."
                        )
        return found

    def _left(self) -> list[list[Job]]:
        chains = ([job for job in chain if job not in self.results] for chain in self.chains)
        return list(filter(None, chains))

    def _workers(self, left: list[list[Job]]) -> AbstractContextManager[Workers]:
        request = self.request
        if request.running.scheduler:
            from ratecli.runs.cluster import cluster_workers

            warn = partial(console.note, quiet=False)
            return cluster_workers(self.study, request.running.scheduler, warn)
        return local_workers(self.study, request.running.jobs, left)

    def _tabulate(self, folder: Folder) -> None:
        """Write the CSV once the run is whole, since a CSV cannot say that it is not."""
        study = folder.manifest.study
        if len(results := folder.find(study.jobs).results) == len(study.jobs):
            curves = measured_curves(study, results, folder.manifest.fit)
            table = measurements_csv([row for curve in curves for row in curve.rows])
            files.write(folder.path / MEASUREMENTS, table.encode())
