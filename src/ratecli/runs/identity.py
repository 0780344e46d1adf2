"""What makes two curves the same one, and the names that follow from it."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from ratecli.core.study import Case
from ratecli.core.subject import Job, Subject
from ratecli.usercode import short_hash

_MACHINE = "device", "engine"  # which change only the rounding

Identity = dict[str, Any]


def identity(
    subject: Subject, files: Mapping[str, str], varied: Collection[str], case: Case | None
) -> Identity:
    """All that decides the numbers of a size and seed. The machine counts only if it is studied."""
    studied = {*varied, *(case.settings if case else ())}
    free = {*subject.extent_settings, *(name for name in _MACHINE if name not in studied)}
    settings = subject.settings() | dict(files)
    return {name: value for name, value in settings.items() if name not in free}


def curve_key(of: Identity, method: int) -> str:
    return short_hash(json.dumps([method, of], sort_keys=True).encode())


def job_name(key: str, job: Job, check: bool) -> str:
    """Stored runs depend on this, so it must never change."""
    name = f"{key}-{job.seed}-{job.size}"
    if job.before:
        name += f"-after-{short_hash(' '.join(map(str, job.before)).encode())[:8]}"
    return name + "-checked" * check
