"""Bring a study's results into being: find the stored ones, and compute the rest."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from ratecli import files
from ratecli.app.request import Request
from ratecli.app.studying import refuse_unanswerable
from ratecli.core.analysis import Analysis, View, analyse_study
from ratecli.core.curves import measured_curves
from ratecli.core.measure import Workers, measure, seconds, shard
from ratecli.core.study import Study
from ratecli.core.subject import Chain, Job, Results
from ratecli.errors import RunError
from ratecli.render import as_csv, console
from ratecli.render.plans import Plan, Share
from ratecli.runs.folder import MEASUREMENTS, Folder
from ratecli.runs.local import local_workers
from ratecli.runs.manifest import Manifest
from ratecli.runs.resources import at_once, available_cores
from ratecli.stats.codes import Caution
from ratecli.wording import abridged, count

_START = 3  # seconds, to load torch
_LONG = 600  # seconds of work that would hurt to lose


def read(folder: Folder, chains: Sequence[Chain]) -> Results:
    found = folder.find(job for chain in chains for job in chain)
    if found.damaged:
        damaged, names = (
            count(len(found.damaged), "damaged file"),
            abridged(map(str, found.damaged)),
        )
        console.note(f"warning: {damaged} will have to be computed again: {names}", quiet=False)
    return found.results


@dataclass
class Work:
    """The jobs that a request asks for, with the results so far."""

    request: Request
    study: Study
    view: View
    chains: Sequence[Chain]
    folder: Folder | None
    results: Results
    stored: int  # the number of results at the start

    @classmethod
    def plan(cls, request: Request, study: Study, view: View) -> "Work":
        """Refuse what cannot work, before anything is computed or written."""
        options = request.question.options
        refuse_unanswerable(request, study, view)
        if view == "construction":
            exact = all(subject.is_deterministic for subject in study.arms.values())
            options = replace(options, deterministic=exact)
        if request.precision and not options.first_repeats:
            options = replace(options, first_repeats=min(e.repeats for e in study.arms.values()))
        request = replace(request, question=replace(request.question, options=options))
        chains, folder = (
            shard(study.chains, *request.shard) if request.shard else study.chains,
            None,
        )
        if request.out:
            manifest = Manifest.of(study, view == "comparison", options)
            folder = Folder.aim(request.out, manifest)
        results = read(folder, chains) if folder else {}
        if folder:
            folder.refuse_outdated(job for chain in chains for job in chain if job not in results)
        return cls(request, study, view, chains, folder, results, len(results))

    def with_repeats(self, repeats: int) -> "Work":
        """The same with more repeats, and all the results so far."""
        arms = {k: e.model_copy(update={"repeats": repeats}) for k, e in self.study.arms.items()}
        work = Work.plan(self.request, replace(self.study, arms=arms), self.view)
        known = {(job.label, job.seed, job.size): result for job, result in self.results.items()}
        for job in work.study.jobs:
            if result := known.get((job.label, job.seed, job.size)):
                work.results[job] = result
        return work

    def estimate(self) -> Plan:
        costs = list(map(seconds, self._left()))
        cores = min(self.request.jobs or available_cores(), len(costs))
        workers, memory = at_once(self.study, cores, here=not self.request.scheduler)
        return Plan(
            self.study,
            jobs=sum(map(len, self.chains)),
            stored=self.stored,
            core_seconds=sum(costs),
            seconds=max([sum(costs) / workers, *costs]) + _START * bool(costs),
            workers=None if self.request.scheduler else workers,
            memory=memory,
        )

    def do(self) -> None:
        folder, left, quiet = self.folder, self._left(), self.request.quiet
        if folder and self.stored:
            jobs = f"{len(self.results):,} of {count(sum(map(len, self.chains)), 'job')}"
            console.note(f"Found {jobs} in {folder.path}.", quiet)
        if not left:
            described = folder and folder.begin(computing=False)
        else:
            total = sum(map(seconds, left))
            with self._workers(left) as workers:
                described = folder and folder.begin(computing=True)
                if not folder and total > _LONG * workers.capacity:
                    console.note("hint: this will be long. With --out RUN it can resume.", quiet)
                with console.progress(quiet) as advance:
                    for job, result in measure(self.chains, self.results, workers):
                        if folder:
                            folder.store(job, result)
                        self.results[job] = result
                        advance(seconds([job]) / total)
        if folder and described and (left or not (folder.path / MEASUREMENTS).exists()):
            self._tabulate(folder, described)

    def share(self) -> Share:
        assert self.request.shard is not None
        return Share(self.study, *self.request.shard, len(self.results), self.stored)

    def analysis(self, doubts: Mapping[str, Caution] = {}) -> Analysis:
        """`doubts` are further warnings, by the label of the curve."""
        if self.results and all(result.row.error is None for result in self.results.values()):
            raise RunError("Every run diverged. Lower --lr, or scale the target down.")
        question, study = self.request.question, self.study
        curves = measured_curves(study, self.results, question.options, doubts=doubts)
        return analyse_study(self.view, study, curves, question)

    def _left(self) -> list[list[Job]]:
        chains = ([job for job in chain if job not in self.results] for chain in self.chains)
        return list(filter(None, chains))

    def _workers(self, left: list[list[Job]]) -> AbstractContextManager[Workers]:
        request = self.request
        if request.scheduler:
            from ratecli.runs.cluster import cluster_workers

            return cluster_workers(
                self.study, request.scheduler, lambda text: console.note(text, request.quiet)
            )
        return local_workers(self.study, request.jobs, left)

    def _tabulate(self, folder: Folder, described: Manifest) -> None:
        """Only once the run is whole, since a CSV cannot say that it is not."""
        study, results = self.study, self.results
        if self.request.shard or described.curves != folder.manifest.curves:
            study = described.study
            results = Folder(folder.path, described).find(study.jobs).results
        if len(results) == len(study.jobs):
            curves = measured_curves(study, results, described.fit)
            table = as_csv.rows([row for curve in curves for row in curve.rows])
            files.write(folder.path / MEASUREMENTS, table.encode())
