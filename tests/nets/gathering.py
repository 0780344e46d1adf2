"""Gather jobs as on CUDA, with the CPU's torch engine in place of the kernels.

Run as a script, this carries out a command and is killed at the launch that its first word gives.
"""

import os
import signal
import sys
from types import SimpleNamespace

import pytest

from ratecli.cli.main import run
from ratecli.nets.adam import train_batch
from ratecli.settings.curve import Training
from ratecli.subjects.network import TrainedNetworks


def gather(monkeypatch, before_launch):
    def train_all(orders):
        before_launch(orders)
        assert len({order.adam.architecture for order in orders}) == 1
        return [train_batch(*order) for order in orders]

    engine = SimpleNamespace(train_all=train_all)
    monkeypatch.setitem(sys.modules, "ratecli.nets.cuda.engine", engine)
    monkeypatch.setattr(Training, "shares_launches", True)
    monkeypatch.setattr(TrainedNetworks, "accelerator", lambda _: ("cpu", 6))


if __name__ == "__main__":
    left = iter(range(int(sys.argv[1]), -1, -1))
    gather(pytest.MonkeyPatch(), lambda _: next(left) or os.kill(os.getpid(), signal.SIGKILL))
    run(sys.argv[2:])
