"""What makes two curves the same one, and the names that follow from it."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ratecli.core.study import Case
from ratecli.core.subject import Job, Subject
from ratecli.usercode import short_hash

_MACHINE = "device", "engine"  # which change only the rounding

Identity = dict[str, Any]
Values = Mapping[str, list[float]]  # as from `Subject.function_values`


def identity(
    subject: Subject, files: Mapping[str, str], varied: Collection[str], case: Case | None
) -> Identity:
    """All that decides the numbers of a size and seed. The machine counts only if it is studied."""
    studied = {*varied, *(case.settings if case else ())}
    free = {*subject.extent_settings, *(name for name in _MACHINE if name not in studied)}
    settings = subject.settings() | dict(files)
    return {name: value for name, value in settings.items() if name not in free}


def changed_function(was: Values, now: Values) -> str | None:
    """The first setting whose function differs by more than another machine's rounding."""
    for name in sorted(was.keys() & now.keys()):
        old, new = np.array(was[name]), np.array(now[name])
        if abs(new - old).max() > 1e-6 * np.ptp(old) + 1e-12 * abs(old).max():
            return name
    return None


def curve_key(of: Identity, method: int) -> str:
    return short_hash(json.dumps([method, of], sort_keys=True).encode())


def job_name(key: str, job: Job, check: bool) -> str:
    """Stored runs depend on this, so it must never change."""
    name = f"{key}-{job.seed}-{job.size}"
    if job.before:
        name += f"-after-{short_hash(' '.join(map(str, job.before)).encode())[:8]}"
    return name + "-checked" * check


def seed_and_size(name: str) -> tuple[int, float] | None:
    """From the name of a job that follows no other."""
    match = re.fullmatch(r"\w+-(\d+)-([1-9]\d*|\d+\.\d+|[\d.]+e[-+]\d+)(-checked)?", name)
    return match and (int(match[1]), int(match[2]) if match[2].isdecimal() else float(match[2]))
