"""What makes two experiments the same one, and the names that follow from it."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ratecli.errors import InputError
from ratecli.experiment.jobs import Job
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Case
from ratecli.targets.catalog import is_saved
from ratecli.usercode import is_reference, source_files

EXTENT = "samples", "widths", "cells", "repeats", "check"  # which jobs, not their numbers
_MACHINE = "device", "engine"  # which change only the rounding

Identity = dict[str, Any]


def fingerprints(experiment: Experiment) -> dict[str, str]:
    """For each setting that names a file, a hash of the contents, to stand in for the path."""
    found = {}
    for setting in "target", "activation":
        if is_reference(text := getattr(experiment, setting)):
            found[setting] = f"{_hash_files(source_files(text))}:{text.rpartition(':')[2]}"
    if is_saved(experiment.target):
        found["target"] = _hash_files([Path(experiment.target)])
    return found


def identity(
    experiment: Experiment, files: Mapping[str, str], varied: Collection[str], case: Case | None
) -> Identity:
    """All that decides the numbers of a size and seed. The machine counts only if it is studied."""
    studied = {*varied, *(case.settings if case else ())}
    free = {*EXTENT, *(name for name in _MACHINE if name not in studied)}
    settings = experiment.settings() | dict(files)
    return {name: value for name, value in settings.items() if name not in free}


def curve_key(of: Identity, method: int) -> str:
    return _hash(json.dumps([method, of], sort_keys=True).encode())


def job_name(key: str, job: Job, check: bool) -> str:
    """Stored runs depend on this, so it must never change."""
    name = f"{key}-{job.seed}-{job.size}"
    if job.before:
        name += f"-after-{_hash(' '.join(map(str, job.before)).encode())[:8]}"
    return name + "-checked" * check


def _hash_files(paths: Iterable[Path]) -> str:
    try:
        return _hash(b"\0".join(path.read_bytes().replace(b"\r\n", b"\n") for path in paths))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check it.") from error


def _hash(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:16]
