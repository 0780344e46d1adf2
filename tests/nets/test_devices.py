"""What can be shown of accelerators without one: their errors, and stand-ins for their objects."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import torch

from ratecli.errors import is_out_of_memory
from ratecli.nets import devices

CUDA = torch.device("cuda", 0)


@pytest.fixture
def cuda(monkeypatch):
    """Streams are handed out in turn, as torch does."""
    fake, numbers = MagicMock(), count()
    default = MagicMock(device=object())  # made now, as threads would race to make it later
    fake.current_stream = fake.default_stream = lambda _: default
    fake.Stream = lambda _: SimpleNamespace(number=next(numbers) % 32, synchronize=lambda: None)
    monkeypatch.setattr(torch, "cuda", fake)
    return fake


def test_no_two_jobs_share_a_stream(cuda):
    own, busy, shared, full = threading.local(), set(), [], threading.Barrier(32)
    cuda.stream = lambda stream: nullcontext(setattr(own, "number", stream.number))
    cuda.device = nullcontext

    def job(_):
        with devices.own_stream(CUDA):
            shared.append(own.number in busy)
            busy.add(own.number)
            full.wait(60)
            busy.discard(own.number)

    with ThreadPoolExecutor(64) as pool:
        list(pool.map(job, range(64)))
    assert shared == [False] * 64


def test_a_lack_of_memory_is_known_on_every_device(cli):
    assert is_out_of_memory(RuntimeError("MPS backend out of memory (MPS allocated: 8.00 GB)"))
    assert not is_out_of_memory(RuntimeError("shapes cannot be multiplied"))
    greedy = "def g(z): return z.new_empty(2**58) if z.shape[-1] == 64 else z.tanh()"
    Path("mine.py").write_text(greedy)
    result = cli("train --samples 64 --width 4 --steps 5 --activation mine.py:g --device cpu")
    assert (result.status, "Out of memory" in result.err) == (4, True)
