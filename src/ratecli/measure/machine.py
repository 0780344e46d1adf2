"""Settle where and how an experiment will run, and refuse now what would fail later."""

import math
import os
from decimal import Decimal

import torch

from ratecli.activations import ACTIVATIONS
from ratecli.errors import InputError, describe
from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import Experiment
from ratecli.measure.construction import parameters
from ratecli.networks.devices import DTYPES, choose_device
from ratecli.networks.formulas import check_formula

_BYTES_TO_BUILD = 40  # for each parameter of a construction: signals, layers, and a file's copies


def prepare(experiment: Experiment) -> Experiment:
    """The experiment with `auto` resolved for the device and the engine."""
    if isinstance(experiment, Construction):
        return _prepare_construction(experiment)
    fusable, device = _may_fuse(experiment), experiment.device
    if device == "auto" and fusable and (experiment.engine == "fused" or _is_small(experiment)):
        device = "cpu"
    device = choose_device(device, experiment.dtype, factorises=experiment.solver == "lm")
    check_formula(experiment.activation, DTYPES[experiment.dtype], torch.device(device))
    engine = "fused" if fusable and device.startswith("cpu") else "torch"
    experiment = experiment.model_copy(update={"device": device, "engine": engine})
    if (need := memory_per_job(experiment)) > physical_memory():
        raise InputError(
            f"The largest job needs about {need / 2**30:,.0f} GiB, and this machine has "
            f"{physical_memory() / 2**30:,.0f}. Lower the width, depth or samples"
            + (", or use --solver adam." if experiment.solver == "lm" else ".")
        )
    return experiment


def _prepare_construction(construction: Construction) -> Construction:
    room = physical_memory() / _BYTES_TO_BUILD
    if (count := parameters(construction, room)) > room:
        size = Decimal(count)  # it may be past any float
        raise InputError(
            f"The network for --cells {construction.cells[-1]} has at least {size:.3g} parameters, "
            f"and needs about {size * _BYTES_TO_BUILD / 2**30:.3g} GiB to build. This machine has "
            f"{physical_memory() / 2**30:,.0f}. Lower --cells, --dim or --degree."
        )
    device = choose_device(construction.device, construction.dtype, factorises=False)
    return construction.model_copy(update={"device": device})


def memory_per_job(experiment: Experiment) -> float:
    """Roughly the bytes that the largest job holds at once."""
    if isinstance(experiment, Construction):
        return _BYTES_TO_BUILD * parameters(experiment, math.inf)
    needs = []
    for size in experiment.sizes:
        count = experiment.parameters_at(size)
        points = experiment.points_at(size)
        if experiment.against == "width" and experiment.metric == "h1":
            points *= experiment.dimension + 1
        numbers = 4 * points * (experiment.dimension + 2)
        if experiment.solver == "lm":
            numbers += 4 * points * count + 6 * count**2
        else:
            per_candidate = 6 * count
            if not experiment.lowers_squared_error:  # not tiled
                per_candidate += 4 * points * size * experiment.depth
            numbers += per_candidate * len(experiment.lr) * len(experiment.weight_decay)
        needs.append(8 * numbers)
    return max(needs)


def physical_memory() -> float:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):  # Windows
        return 2.0**40


def _is_small(experiment: Experiment) -> bool:
    """Whether the kernel finishes a step in about the time that a GPU takes to launch one."""
    size = experiment.sizes[-1]
    return experiment.points_at(size) * experiment.width_at(size) <= 2**19


def _may_fuse(experiment: Experiment) -> bool:
    """Whether the fused engine is allowed and able. If it was demanded, it must be able."""
    if experiment.engine == "torch":
        return False
    obstacle = _fused_obstacle(experiment)
    if obstacle and experiment.engine == "fused":
        raise InputError(f"--engine fused {obstacle}. Use --engine torch.")
    return obstacle is None


def _fused_obstacle(experiment: Experiment) -> str | None:
    if experiment.solver != "adam":
        return "runs only --solver adam"
    if experiment.depth != 2:
        return "trains only depth 2"
    if not experiment.device.startswith(("auto", "cpu")):
        return "runs only on the CPU"
    if experiment.activation not in ACTIVATIONS:
        return "has only the built-in activations"
    if not experiment.lowers_squared_error:
        return f"cannot lower the {experiment.metric} error"
    try:
        import ratecli.training.fused.engine  # noqa: F401
    except Exception as error:  # a numba that does not match numpy fails in many ways
        return f"needs numba, which failed to load ({describe(error)})"
    return None
