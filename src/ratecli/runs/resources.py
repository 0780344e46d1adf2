"""The cores and memory that this process may use, and the refusal of a job that cannot fit."""

import os
from contextlib import suppress
from pathlib import Path

from ratecli.core.study import Study
from ratecli.core.subject import Subject
from ratecli.errors import InputError
from ratecli.wording import in_bytes

_LIBRARY_BYTES = 300 * 2**20  # torch and LLVM, in each process
_ANY_MACHINE = 2**45
_GROUPS = Path("/sys/fs/cgroup")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def available_memory() -> int:
    """The machine's bytes, or fewer if a container or a batch queue has set a limit."""
    limits = [_ANY_MACHINE]
    with suppress(AttributeError, ValueError, OSError):  # Windows
        limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            group = Path(line.rpartition(":")[2].lstrip("/"))
            for level in group, *group.parents:
                for file in f"{level}/memory.max", f"memory/{level}/memory.limit_in_bytes":
                    with suppress(OSError, ValueError):  # "max" is no limit
                        limits.append(int((_GROUPS / file).read_text()))
    return min(limits)


def at_once(study: Study, most: int, here: bool = True) -> tuple[int, float]:
    """How many jobs this machine can hold, up to `most`, and their bytes. Elsewhere, just one."""
    room, most = (available_memory(), most) if here else (_ANY_MACHINE, 1)
    need = max(memory_needed(subject, room) for subject in study.arms.values())
    count = max(1, min(most, int(room / (_LIBRARY_BYTES + need))))
    return count, count * (_LIBRARY_BYTES + need)


def memory_needed(subject: Subject, room: float, owner: str = "this machine") -> float:
    """The bytes of the largest job, which must fit in `room`."""
    need, what, remedy = subject.memory(room)
    if need > room:
        lack = f"needs about {in_bytes(need)} of memory, but {owner} has {in_bytes(room)}"
        raise InputError(f"{what} {lack}. {remedy}")
    return need
