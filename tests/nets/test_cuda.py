"""The CUDA path against the CPU. These run only where there is a GPU."""

from pathlib import Path

import numpy as np
import pytest
import torch

from ratecli.activations import ACTIVATIONS
from ratecli.nets import starts
from ratecli.nets.adam import Adam, Candidate, train_batch
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.losses import Loss

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

GRID = [Candidate(0.02, 0.0), Candidate(0.05, 0.01), Candidate(0.01, 1e-3)]
SMALL = "--samples 64..512 --width 16 --steps 40 --repeats 3 --dtype float64"
NARROW = "--widths 3,4,6 --repeats 2 --target cusp"


def trained(adam, device, n=1001):
    rng = np.random.default_rng(1)
    x = torch.tensor(rng.random((n, adam.architecture.dim)), device=device)
    problem = Loss(x, torch.sin(4 * x.sum(1)), x.new_full([n], 1 / n))
    start = adam.ball.project(starts.torch_default(adam.architecture, x, rng))
    return train_batch(adam, start, problem, GRID).cpu()


@pytest.mark.parametrize("ball", [Ball(), Ball("linf", 0.3), Ball("l2", 1.5)], ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_replayed_step_is_the_cpu_s(monkeypatch, activation, ball):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    adam = Adam(Architecture(3, 19, 3, activation, 0.7), ball, 25, centred=True)
    torch.testing.assert_close(trained(adam, "cuda"), trained(adam, "cpu"), atol=1e-9, rtol=0)
    assert len(replays) > 20


def test_tiles_shrink_when_memory_runs_out():
    adam = Adam(Architecture(2, 512, 2, "tanh"), Ball(), 8, centred=True)
    roomy = trained(adam, "cuda", n=100_000)
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties().total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_allocated() + 2**29) / total)
    failures = torch.cuda.memory_stats()["num_ooms"]
    try:
        torch.testing.assert_close(trained(adam, "cuda", n=100_000), roomy, atol=1e-9, rtol=0)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures


@pytest.mark.parametrize(
    ("line", "tolerance"),
    [
        (f"fit {SMALL}", 1e-7),
        (f"fit {SMALL} --depth 4 --norm l2 --bound 5 --select holdout", 1e-7),
        (f"fit {SMALL} --activation mine.py:f", 1e-7),
        (f"approx {NARROW} --solver adam --steps 30 --metric linf", 1e-6),
        (f"approx {NARROW} --solver adam --steps 30 --metric h1", 1e-6),
        (f"approx {NARROW} --steps 4 --activation tanh", 1e-3),
        (f"approx {NARROW} --steps 4 --activation relu --metric linf", 1e-3),
        (f"approx {NARROW} --steps 4 --depth 3 --bound 5", 1e-2),
        ("fit --width auto --target compositional --samples 256,512 --repeats 2", 1e-2),
        ("fit --width auto --target sobolev --depth 3 --samples 256,16384 --repeats 2", 0.3),
        ("approx --problem poisson --widths 4,8 --repeats 2 --depth 3 --metric h2", 1e-2),
        ("approx --problem poisson --widths 4,8 --dim 2 --solver adam --steps 30", 1e-6),
        ("construct --cells 2,4 --smoothness 2", 1e-4),
        ("construct --cells 2,4 --activation relu --depth 3", 1e-9),
    ],
)
def test_commands_give_the_cpu_s_errors_for_any_number_of_jobs(cli, line, tolerance):
    Path("mine.py").write_text("def f(z): return z.sin() if z.max() < 1e9 else z")

    def errors(flags):
        return [row["error"] for row in cli(f"{line} {flags} --json").json["measurements"]]

    alone = errors("--device cuda --jobs 1")
    assert alone == errors("--device cuda --jobs 4")
    assert alone == pytest.approx(errors("--device cpu"), rel=tolerance)
