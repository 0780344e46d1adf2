"""What a Dask worker does with a job."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from threading import Condition, Lock

from ratecli.core.measure import perform
from ratecli.core.subject import Result, Subject
from ratecli.errors import InputError
from ratecli.runs.identity import Values, changed_function
from ratecli.runs.resources import available_memory, memory_needed
from ratecli.version import __version__
from ratecli.wording import flag

_PREPARING = Lock()  # a worker's threads must not load torch at the same time
_TURNS = Condition()
_load: defaultdict[str, Fraction] = defaultdict(Fraction)  # the share of each accelerator in use


def perform_remotely(release: tuple[str, int], order: bytes, topic: str) -> Result:
    """It tells the `topic` that it has begun."""
    from distributed import get_worker

    with _PREPARING:
        job, earlier, values = (
            pickle.loads(order) if release[0] == __version__ else (None, None, {})
        )
        if job is None or job.subject.method != release[1]:
            raise InputError(
                f"It has ratecli {__version__}, not {release[0]}. Install one version."
            )
        prepared, own_values = _prepared(job.subject)
    if name := changed_function(values, own_values):
        raise InputError(
            f"The function of {flag(name)} gives other values than here. Give the workers the "
            "same files and libraries."
        )
    with turn_on_accelerator(prepared):
        get_worker().log_event(topic, get_worker().get_current_task())
        return perform(job, prepared, earlier)


@contextmanager
def turn_on_accelerator(prepared: Subject) -> Iterator[None]:
    """Wait until it has room, since a worker may have more threads than it can take jobs."""
    slots, device = prepared.accelerator_slots(), getattr(prepared, "device", "")
    share = Fraction(1, slots) if slots else 0
    with _TURNS:
        _TURNS.wait_for(lambda: _load[device] + share <= 1)
        _load[device] += share
    try:
        yield
    finally:
        with _TURNS:
            _load[device] -= share
            _TURNS.notify_all()


@lru_cache(maxsize=64)
def _prepared(subject: Subject) -> tuple[Subject, Values]:
    memory_needed(subject, available_memory(), "its machine")
    return subject.prepared(), subject.function_values()
