"""Settle where and how an experiment will run, and refuse now what would fail later."""

import torch

from ratecli.errors import InputError, describe
from ratecli.experiment.construction import Construction
from ratecli.experiment.costs import fused_obstacle, is_small, memory
from ratecli.experiment.settings import Experiment
from ratecli.networks.devices import DTYPES, choose_device, device_memory
from ratecli.networks.formulas import check_formula


def prepare(experiment: Experiment) -> Experiment:
    """The experiment with `auto` resolved for the device and the engine."""
    if isinstance(experiment, Construction):
        device = choose_device(experiment.device, experiment.dtype, factorises=False)
        return experiment.model_copy(update={"device": device})
    fusable, device = _may_fuse(experiment), experiment.device
    if device == "auto" and (experiment.engine == "fused" or is_small(experiment)):
        device = "cpu"
    device = choose_device(device, experiment.dtype, factorises=experiment.solver == "lm")
    check_formula(experiment.activation, DTYPES[experiment.dtype], torch.device(device))
    engine = "fused" if fusable and device.startswith("cpu") else "torch"
    return experiment.model_copy(update={"device": device, "engine": engine})


def jobs_on_device(prepared: Experiment) -> int:
    """How many jobs an accelerator can take at once. One that cannot fit is refused."""
    device = torch.device(prepared.device)
    if isinstance(prepared, Construction) or device.type != "cuda":
        return 1
    need, room = memory(prepared), device_memory(device)
    if need > room:
        raise InputError(
            f"The largest job needs about {need / 2**30:,.0f} GiB, and {device} has "
            f"{room / 2**30:,.0f}. Use --device cpu, or lower the sizes."
        )
    return int(room / need)


def _may_fuse(experiment: Experiment) -> bool:
    """Whether the fused engine is allowed and able. If it was demanded, it must be able."""
    if experiment.engine == "torch":
        return False
    obstacle = fused_obstacle(experiment) or _loading_obstacle()
    if obstacle and experiment.engine == "fused":
        raise InputError(f"--engine fused {obstacle}. Use --engine torch.")
    return obstacle is None


def _loading_obstacle() -> str | None:
    try:
        import ratecli.training.fused.engine  # noqa: F401
    except Exception as error:  # a numba that does not match numpy fails in many ways
        return f"needs numba, which failed to load ({describe(error)})"
    return None
