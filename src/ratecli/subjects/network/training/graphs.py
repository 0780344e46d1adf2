"""Repeat a step. On CUDA, record its kernels once and replay them, with no Python in between."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import torch

from ratecli.networks.devices import own_stream

_RECORDING = threading.Lock()  # torch can record only one graph at a time
_WARM_UP = 2  # steps, in which the libraries make their handles and workspaces


def repeat(step: Callable[[], None], count: int, device: torch.device, replayable: bool) -> None:
    """A `replayable` step works in place, and decides nothing on the host."""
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
    """Recording runs no kernel, so if it fails, the step itself can still go on.

    Ending a graph frees its stream's cuBLAS workspace, even if a later graph uses that too (issue
    193402 of PyTorch). So each graph ends before the stream does anything else.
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
