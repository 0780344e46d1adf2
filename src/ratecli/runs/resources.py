"""The cores and memory that this process may use, and the refusal of a job that cannot fit."""

import os
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from ratecli.errors import InputError
from ratecli.experiment import costs
from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Study

_LIBRARY_BYTES = 300 * 2**20  # torch and numba, in each process
_BYTES_TO_BUILD = 40  # for each parameter of a construction: signals, layers, and a file's copies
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
    need = max(memory_needed(experiment, room) for experiment in study.arms.values())
    count = max(1, min(most, int(room / (_LIBRARY_BYTES + need))))
    return count, count * (_LIBRARY_BYTES + need)


def memory_needed(experiment: Experiment, room: float, owner: str = "this machine") -> float:
    """The bytes of the largest job, which must fit in `room`."""
    if isinstance(experiment, Construction):
        from ratecli.measure.construction import parameters

        count = parameters(experiment, room / _BYTES_TO_BUILD)
        need: float = count * _BYTES_TO_BUILD
        subject = (  # a Decimal, as the count may be past any float
            f"The network for --cells {experiment.cells[-1]} has at least {Decimal(count):.3g} "
            "parameters, and"
        )
        remedy = "Lower --cells, --dim or --degree."
    else:
        need, subject = costs.memory(experiment), "The largest job"
        other = ", or use --solver adam" if experiment.solver == "lm" else ""
        remedy = f"Lower the width, depth or samples{other}."
    if need > room:
        raise InputError(
            f"{subject} needs about {in_bytes(need)} of memory, but {owner} has {in_bytes(room)}. "
            + remedy
        )
    return need


def in_bytes(count: float) -> str:
    size = Decimal(count) / 2**30
    return (
        f"{size:.1f} GiB" if size < 100 else f"{size:,.0f} GiB" if size < 1e9 else f"{size:.2e} GiB"
    )
