"""Settle where and how an experiment will run, and refuse now what would fail later."""

import torch

from ratecli.errors import InputError, describe
from ratecli.nets.devices import DTYPES, STREAMS, choose_device, device_memory
from ratecli.nets.formulas import check_formula
from ratecli.subjects.network.settings import Experiment
from ratecli.subjects.network.solvers.registry import solver_of


def device_and_engine(experiment: Experiment) -> dict[str, str]:
    """Each with `auto` resolved."""
    solver, fusable, device = solver_of(experiment), _may_fuse(experiment), experiment.device
    if device == "auto" and (experiment.engine == "fused" or solver.is_small(experiment)):
        device = "cpu"
    device = choose_device(device, experiment.dtype, solver.factorises)
    check_formula(experiment.activation, DTYPES[experiment.dtype], torch.device(device))
    return {"device": device, "engine": "fused" if fusable and "cpu" in device else "torch"}


def slots(prepared: Experiment) -> int | None:
    """How many jobs an accelerator can take at once. One that cannot fit is refused."""
    device = torch.device(prepared.device)
    if device.type != "cuda":
        return None if device.type == "cpu" else 1
    room = device_memory(device)
    if (need := prepared.memory(room).size) > room:
        raise InputError(
            f"The largest job needs about {need / 2**30:,.0f} GiB, and {device} has "
            f"{room / 2**30:,.0f}. Use --device cpu, or lower the sizes."
        )
    return min(STREAMS, int(room / need))


def _may_fuse(experiment: Experiment) -> bool:
    """Whether the fused engine is allowed and able. If it was demanded, it must be able."""
    if experiment.engine == "torch":
        return False
    obstacle = solver_of(experiment).fused_obstacle(experiment) or _loading_obstacle()
    if obstacle and experiment.engine == "fused":
        raise InputError(f"--engine fused {obstacle}. Use --engine torch.")
    return obstacle is None


def _loading_obstacle() -> str | None:
    try:
        import ratecli.nets.simd.engine  # noqa: F401
    except Exception as error:  # a compiled library fails to load in many ways
        return f"needs llvmlite, which failed to load ({describe(error)})"
    return None
