"""Choose a torch device, and make its arithmetic repeatable."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from queue import LifoQueue
from typing import Any

import numpy as np
import torch

from ratecli.arrays import subnormals
from ratecli.errors import InputError, describe, flag

DTYPES = {"float32": torch.float32, "float64": torch.float64}
VERSIONS = {"torch": str(torch.__version__), "numpy": np.__version__}
STREAMS = 32  # torch has this many for each GPU, and then hands out the same ones again

_MAKING_STREAMS = threading.Lock()
_RECORDING = threading.Lock()  # torch can record only one graph at a time
_WARM_UP = 2  # steps, in which the libraries make their handles and workspaces


def choose_device(name: str, dtype: str, factorises: bool) -> str:
    """Resolve `auto`, and refuse a device that cannot do the work here."""
    if name == "auto":
        mps = torch.backends.mps.is_available() and dtype == "float32" and not factorises
        name = "cuda" if torch.cuda.is_available() else "mps" if mps else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(
            f"{flag.device} {name} is not a torch device. Use auto, cpu, cuda, cuda:N or mps."
        ) from error
    if device.type == "mps" and dtype == "float64":
        raise InputError(
            f"{flag.device} mps has no float64. Use {flag.device} cpu or {flag.dtype} float32."
        )
    try:
        trial = torch.ones(1, 1, dtype=DTYPES[dtype], device=device)
        if factorises:  # this also loads CUDA's, which fails if two threads do it at once
            trial = torch.linalg.svd(torch.linalg.qr(trial).R).S
        trial.item()
    except Exception as error:  # each backend has its own way to be missing
        cause = describe(error).partition(". ")[0]
        raise InputError(
            f"{flag.device} {name} is not available here ({cause}). Use {flag.device} cpu."
        ) from error
    return name


def slots(name: str, need: float, most: int) -> int:
    """Return how many jobs of `need` bytes an accelerator takes at once."""
    if (device := torch.device(name)).type != "cuda":
        return 1
    if need > (room := device_memory(device)):
        raise InputError(
            f"The largest job needs about {need / 2**30:,.0f} GiB, and {device} has "
            f"{room / 2**30:,.0f}. Use {flag.device} cpu, or lower the sizes."
        )
    return min(most, int(room / need))


def device_memory(device: torch.device) -> int:
    """Return an accelerator's total bytes, which unlike the free bytes are alike in every run."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return torch.mps.recommended_max_memory() if device.type == "mps" else 2**33


@contextmanager
def own_stream(device: torch.device) -> Iterator[None]:
    """Queue this thread's CUDA work apart from that of other threads, so that jobs overlap."""
    if device.type != "cuda" or _has_left_default_stream(device):
        yield
        return
    with _MAKING_STREAMS:
        idle = _idle_streams(torch.cuda.default_stream(device).device)
    stream = idle.get()
    try:
        torch.cuda.default_stream(device).synchronize()
        with torch.cuda.device(device), torch.cuda.stream(stream):
            yield
            stream.synchronize()
    finally:
        idle.put(stream)


@cache
def _idle_streams(device: torch.device) -> LifoQueue[torch.cuda.Stream]:
    """Return a device's pool of streams. The last used goes first, as each has a memory cache."""
    idle: LifoQueue[torch.cuda.Stream] = LifoQueue()
    for _ in range(STREAMS):
        idle.put(torch.cuda.Stream(device))
    return idle


def _has_left_default_stream(device: torch.device) -> bool:
    return torch.cuda.current_stream(device) != torch.cuda.default_stream(device)


@contextmanager
def pinned_arithmetic(all_ours: bool = True) -> Iterator[None]:
    """Make the calling thread's numbers independent of the number of cores.

    A sum depends on how threads share it, so each job gets one. TF32 would cost three digits.
    Weight decay makes subnormal numbers, which are slow, so code that is all ours flushes them.
    """
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("highest")
    cudnn: Any = torch.backends.cudnn
    cudnn.allow_tf32, cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = False, "ieee", "ieee"
    with subnormals(kept=not all_ours):
        yield


@contextmanager
def arithmetic_restored() -> Iterator[None]:
    """Undo the parts of `pinned_arithmetic` that reach beyond the thread that calls it."""
    of: Any = torch.backends
    backends = of.cuda.matmul, of.mkldnn.matmul, of.cudnn.conv, of.cudnn.rnn
    threads, precisions = torch.get_num_threads(), [each.fp32_precision for each in backends]
    overall, tf32 = "highest", True
    with suppress(RuntimeError):  # there is none if the backends' were set one by one
        overall = torch.get_float32_matmul_precision()
    with suppress(RuntimeError):
        tf32 = of.cudnn.allow_tf32
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision(overall)
        of.cudnn.allow_tf32 = tf32
        for backend, precision in zip(backends, precisions, strict=True):
            backend.fp32_precision = precision


# Repeat a step. On CUDA, record its kernels once and replay them, with no Python in between.


def repeat(step: Callable[[], None], count: int, device: torch.device, replayable: bool) -> None:
    """Repeat a step. A `replayable` one must work in place and decide nothing on the host."""
    with (
        torch.autograd.set_multithreading_enabled(False),
        own_stream(device),
        ExitStack() as stack,
    ):
        for done in range(count):
            if done == _WARM_UP and replayable and device.type == "cuda":
                step = stack.enter_context(_recorded(step))
            step()


@contextmanager
def _recorded(step: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Yield a CUDA graph's replay of the step, or the step itself if recording fails.

    Recording runs no kernel, so a failure changes nothing.

    Ending a graph frees its stream's cuBLAS workspace, even if a later graph uses that too (a bug
    in PyTorch). So each graph ends before the stream does anything else.
    """
    graph = torch.cuda.CUDAGraph()
    with _RECORDING, suppress(RuntimeError):
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            step()
        finally:
            graph.capture_end()
        step = graph.replay
    try:
        yield step
    finally:
        torch.cuda.current_stream().synchronize()
        with _RECORDING:
            graph.reset()
            torch.cuda.empty_cache()  # no later recording could use its memory, or free it
