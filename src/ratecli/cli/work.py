"""Bring a study's results into being: find the stored ones, and compute the rest."""

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from ratecli import files
from ratecli.cli import console
from ratecli.cli.request import Request
from ratecli.errors import RunError
from ratecli.experiment.costs import seconds
from ratecli.experiment.jobs import Chain, Job
from ratecli.experiment.resolve import resolve_arms
from ratecli.experiment.study import Resolver, Study, Vary, make_study
from ratecli.report import as_csv, forecast
from ratecli.report.curve import measured_rows
from ratecli.runs.execute import Workers, execute, shard
from ratecli.runs.extension import with_stored_widths
from ratecli.runs.folder import MEASUREMENTS, Folder, read_manifest
from ratecli.runs.local import local_workers
from ratecli.runs.manifest import Manifest
from ratecli.runs.resources import at_once, available_cores
from ratecli.runs.result import Result
from ratecli.wording import abridged, count

_START = 3  # seconds, to load torch
_LONG = 600  # seconds of work that would hurt to lose

Results = dict[Job, Result]


def study_of(request: Request, vary: Vary, resolve: Resolver = resolve_arms, **more: str) -> Study:
    study = make_study(request.settings | more, vary, resolve, request.typed)
    stored = request.out and "widths" not in request.settings and read_manifest(request.out)
    return with_stored_widths(study, stored) if stored else study


def carry_out(
    request: Request, study: Study, compared: bool = False
) -> Generator[str, None, Results | None]:
    """Return every job's result; or after a dry run or a shard, yield its summary instead."""
    chains = shard(study.chains, *request.shard) if request.shard else study.chains
    folder = None
    if request.out:
        folder = Folder.aim(request.out, Manifest.of(study, compared, request.options))
    work = _Work(request, study, chains, folder, read(folder, chains) if folder else {})
    stored, in_json = len(work.results), request.format == "json"
    if folder:
        folder.refuse_outdated(job for chain in work.left() for job in chain)
    if request.dry_run:
        yield (forecast.json if in_json else forecast.text)(work.forecast())
        return None
    work.do()
    if request.shard:
        counts = forecast.Share(study, *request.shard, len(work.results), stored)
        yield (forecast.share_json if in_json else forecast.share_text)(counts)
        return None
    if all(result.row.error is None for result in work.results.values()):
        raise RunError("Every run diverged. Lower --lr, or scale the target down.")
    return work.results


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
class _Work:
    request: Request
    study: Study
    chains: Sequence[Chain]
    folder: Folder | None
    results: Results

    def left(self) -> list[list[Job]]:
        chains = ([job for job in chain if job not in self.results] for chain in self.chains)
        return list(filter(None, chains))

    def forecast(self) -> forecast.Forecast:
        left = self.left()
        costs = [sum(map(seconds, chain)) for chain in left]
        cores = min(self.request.jobs or available_cores(), len(left))
        workers, memory = at_once(self.study, cores, here=not self.request.scheduler)
        return forecast.Forecast(
            self.study,
            jobs=sum(map(len, self.chains)),
            stored=len(self.results),
            core_seconds=sum(costs),
            seconds=max([sum(costs) / workers, *costs]) + _START * bool(left),
            workers=None if self.request.scheduler else workers,
            memory=memory,
        )

    def do(self) -> None:
        folder, left, quiet = self.folder, self.left(), self.request.quiet
        if folder and self.results:
            jobs = f"{len(self.results):,} of {count(sum(map(len, self.chains)), 'job')}"
            console.note(f"Found {jobs} in {folder.path}.", quiet)
        if not left:
            described = folder and folder.begin(computing=False)
        else:
            total = sum(seconds(job) for chain in left for job in chain)
            with self._workers(left) as workers:
                described = folder and folder.begin(computing=True)
                if not folder and total > _LONG * workers.capacity:
                    console.note("hint: this will be long. With --out RUN it can resume.", quiet)
                with console.progress(quiet) as advance:
                    for job, result in execute(self.chains, self.results, workers):
                        if folder:
                            folder.store(job, result)
                        self.results[job] = result
                        advance(seconds(job) / total)
        if folder and described and (left or not (folder.path / MEASUREMENTS).exists()):
            self._tabulate(folder.path, described)

    def _workers(self, left: list[list[Job]]) -> AbstractContextManager[Workers]:
        request = self.request
        if request.scheduler:
            from ratecli.runs.cluster import cluster_workers

            return cluster_workers(
                self.study, request.scheduler, lambda text: console.note(text, request.quiet)
            )
        return local_workers(self.study, request.jobs, left)

    def _tabulate(self, path: Path, described: Manifest) -> None:
        """Only once the run is whole, since a CSV cannot say that it is not."""
        folder, study, results = Folder(path, described), self.study, self.results
        assert self.folder is not None
        if self.request.shard or described.curves != self.folder.manifest.curves:
            study = described.study
            results = folder.find(study.jobs).results
        if len(results) == len(study.jobs):
            rows = measured_rows(study, results).values()
            files.write(path / MEASUREMENTS, as_csv.rows(r for arm in rows for r in arm).encode())
