"""A run folder. Every file is written in one step, so any number of processes can share it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ratecli import files
from ratecli.errors import InputError, flag
from ratecli.runs.encoding import decode, encode
from ratecli.runs.extension import extended, with_stored_keys
from ratecli.runs.manifest import Manifest, seed_and_size
from ratecli.subjects.arms import Study
from ratecli.subjects.base import Job, Result, Results, Subject

MANIFEST, JOBS, MEASUREMENTS, REPORT = "run.json", "jobs", "measurements.csv", "report"
MENDING = "mending"  # an empty file, which is there until a mend is finished


@dataclass
class Found:
    results: Results = field(default_factory=dict)
    damaged: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Folder:
    """`manifest` names the jobs that the command wants. The folder may hold others too."""

    path: Path
    manifest: Manifest

    def place(self, name: str) -> Path:
        return files.anchored(self.path / name)

    @classmethod
    def open(cls, path: Path) -> "Folder":
        if (stored := read_manifest(path)) is None:
            fault = f"is no run folder, as it has no {MANIFEST}" if path.exists() else "is missing"
            raise InputError(f"{path} {fault}. Name the folder that was given to {flag.out}.")
        return cls(path, stored)

    @classmethod
    def check_destination(cls, path: Path, wanted: Manifest) -> "Folder":
        """Raise if the folder holds another experiment, or other files. This writes nothing."""
        place = files.anchored(path)
        try:
            names = {entry.name for entry in place.iterdir() if not entry.name.startswith(".")}
        except FileNotFoundError:
            names = set()
        except OSError as error:
            raise InputError(
                f"Cannot use {flag.out} {path}: {error.strerror}. Name a folder."
            ) from error
        if stored := read_manifest(path):
            return cls(path, with_stored_keys(wanted, stored, path))
        if names - {JOBS} and not any(place.glob(f"{JOBS}/{'[0-9a-f]' * 16}-*.json")):
            raise InputError(f"{flag.out} {path} holds other files, and no run. Name a new folder.")
        return cls(path, wanted)

    def refuse_outdated(self, jobs: Iterable[Job]) -> None:
        """Raise if any of these jobs would join results that another method computed."""
        outdated = self.manifest.outdated
        if label := next((job.label for job in jobs if job.label in outdated), None):
            command = Folder.open(self.path).manifest.printing_command(self.path)
            raise InputError(
                f"In {self.path}, {label} was begun by a release that measures it differently, and "
                "mixing the two would bias the exponent. Finish it with that release, or choose "
                f"another {flag.out}. To print what it holds, run: {command}"
            )

    def begin(self, computing: bool) -> None:
        """Record the experiment."""
        try:
            self.place(JOBS).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise files.failure(self.path, error) from error
        if computing and not os.access(self.place(JOBS), os.W_OK):
            raise InputError(
                f"{flag.out} {self.path} is read-only. Copy it, or choose another folder."
            )
        if computing:
            self.place(MEASUREMENTS).unlink(missing_ok=True)  # until the run is whole again
        file = self.path / MANIFEST
        if not self.place(MANIFEST).exists() and files.create(file, self.manifest.encode()):
            return
        stored = Folder.open(self.path).manifest
        merged = extended(stored, with_stored_keys(self.manifest, stored, self.path))
        if merged.model_dump(exclude={"version"}) != stored.model_dump(exclude={"version"}):
            if merged.curves != stored.curves or merged.fit.error != stored.fit.error:
                self.place(MEASUREMENTS).unlink(missing_ok=True)  # it would pass for the new run
            files.write(file, merged.encode())

    def record_mends(self, study: Study) -> None:
        """Make these the curves that the folder shows, in each case of which they are the whole."""
        stored, wanted = Folder.open(self.path).manifest, {e.label: e for e in self.manifest.curves}
        mends = {wanted[label].extent: arm.mended for label, arm in study.arms.items()}
        partial = [entry.case for entry in stored.curves if entry.extent not in mends]
        curves = [
            entry
            if entry.case in partial
            else entry.model_copy(update={"mended": [one.fields() for one in mends[entry.extent]]})
            for entry in stored.curves
        ]
        if curves != stored.curves and os.access(files.anchored(self.path), os.W_OK):
            self.place(MEASUREMENTS).unlink(missing_ok=True)
            files.write(self.path / MANIFEST, stored.changed(curves=curves).encode())
        if self.place(MENDING).exists():
            self.place(MENDING).unlink(missing_ok=True)

    def can_take(self, jobs: Iterable[Job]) -> bool:
        is_writable = os.access(self.place(JOBS), os.W_OK)
        return all(is_writable and job.label not in self.manifest.outdated for job in jobs)

    def find(self, jobs: Iterable[Job]) -> Found:
        """A result with the optimizer check also serves a job that needs none.

        Another method may have checked other jobs, so its results serve as they are.
        """
        found, folder = Found(), self.path / JOBS
        try:
            present = set(os.listdir(self.place(JOBS)))  # noqa: PTH208 (ten times as fast)
        except FileNotFoundError:
            return found
        except OSError as error:
            raise InputError(f"Cannot read {folder}: {error.strerror}. Check it.") from error
        for job in jobs:
            is_old = job.label in self.manifest.outdated
            checks = (True, False) if is_old else sorted({job.check, True})
            names = [self.manifest.name(job, check) for check in checks]
            names = [name for name in names if f"{name}.json" in present]
            results = (_read_result(folder / f"{name}.json", name) for name in names)
            if result := next(filter(None, results), None):
                found.results[job] = result.serving(replace(job, check=True) if is_old else job)
            elif names:
                found.damaged.append(folder / f"{names[0]}.json")
        return found

    def every_job(self, label: str, subject: Subject) -> list[Job]:
        """List one curve's jobs that have a file, whether or not the command wants them."""
        paths = self.place(JOBS).glob(f"{self.manifest.keys[label]}-*.json")
        places = filter(None, (seed_and_size(path.stem) for path in paths))
        return [Job(label, subject, seed, size) for seed, size in sorted(set(places))]

    def store(self, job: Job, result: Result) -> None:
        name = self.manifest.name(job, job.check)
        files.write(self.path / JOBS / f"{name}.json", encode(result, name))


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    try:
        return Manifest.decode(files.anchored(path).read_bytes(), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check it.") from error


def _read_result(path: Path, name: str) -> Result | None:
    try:
        return decode(files.anchored(path).read_bytes(), name, str(path))
    except OSError:
        return None
