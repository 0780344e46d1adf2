"""Repeat a step. On CUDA, record its kernels once and replay them, with no Python in between."""

import threading
from collections.abc import Callable

import torch

from ratecli.networks.devices import own_stream

_RECORDING = threading.Lock()  # torch can record only one graph at a time
_WARM_UP = 2  # steps, in which the libraries make their handles and workspaces
_latest = threading.local()  # each thread's last graph, whose memory the next one takes over


def repeat(step: Callable[[], None], count: int, device: torch.device, replayable: bool) -> None:
    """A `replayable` step works in place, and decides nothing on the host."""
    with torch.autograd.set_multithreading_enabled(False), own_stream(device):
        for done in range(count):
            if done == _WARM_UP and replayable and device.type == "cuda":
                step = _recorded(step, device)
            step()


def _recorded(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Recording runs no kernel, so if it fails, the step itself can still go on."""
    graphs = vars(_latest)
    with _RECORDING:
        graph, earlier = torch.cuda.CUDAGraph(), graphs.pop(str(device), None)
        try:
            graph.capture_begin(earlier and earlier.pool(), capture_error_mode="thread_local")
            try:
                step()
            finally:
                graph.capture_end()
        except RuntimeError:
            return step
        finally:
            del earlier
        graphs[str(device)] = graph
    return graph.replay
