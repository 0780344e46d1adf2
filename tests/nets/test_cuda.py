"""The CUDA path against the CPU. These run only where there is a GPU."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import ratecli
from ratecli.activations import ACTIVATIONS
from ratecli.nets import starts
from ratecli.nets.adam import Adam, Candidate, Order, train_batch
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.losses import Loss

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

GRID = [Candidate(0.02, 0.0), Candidate(0.05, 0.01), Candidate(0.01, 1e-3)]
SMALL = "--samples 64..512 --width 16 --steps 40 --repeats 3 --dtype float64"
NARROW = "--widths 3,4,6 --repeats 2 --target cusp"


def trained(adam, device, n=1001, engine=train_batch):
    rng = np.random.default_rng(1)
    x = torch.tensor(rng.random((n, adam.architecture.dim)), device=device)
    problem = Loss(x, torch.sin(4 * x.sum(1)), x.new_full([n], 1 / n))
    start = adam.ball.project(starts.torch_default(adam.architecture, x, rng))
    return engine(adam, start, problem, GRID).cpu()


@pytest.mark.parametrize("ball", [Ball(), Ball("linf", 0.3), Ball("l2", 1.5)], ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_replayed_step_is_the_cpu_s(monkeypatch, activation, ball):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    adam = Adam(Architecture(3, 19, 3, activation, 0.7), ball, 25, centred=True)
    torch.testing.assert_close(trained(adam, "cuda"), trained(adam, "cpu"), atol=1e-9, rtol=0)
    assert len(replays) > 20


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_fused_engine_is_the_cpu_s(activation):
    from ratecli.nets.cuda.engine import train_all

    for ball in Ball(), Ball("linf", 0.3), Ball("l2", 1.5):
        adam = Adam(Architecture(3, 83, 2, activation, 0.7), ball, 27, centred=True)
        found = trained(adam, "cuda", engine=lambda *order: train_all([Order(*order)])[0])
        torch.testing.assert_close(found, trained(adam, "cpu"), atol=1e-9, rtol=0)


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
        (f"fit {SMALL} --engine torch", 1e-7),
        (f"fit {SMALL} --batch-size 48 --dim 16 --truncate 1", 1e-7),
        (f"fit {SMALL} --model models.py:Residual", 1e-6),
        ("fit --data classes.csv --response y --samples 32,64 --steps 40 --dtype float64", 1e-6),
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

    shutil.copy(Path(__file__).parents[2] / "examples" / "models.py", ".")
    x = np.random.default_rng(0).random((200, 2))
    rows = (f"{a},{b},{'abc'[int(1.5 * (a + b))]}" for a, b in x)
    Path("classes.csv").write_text("\n".join(["a,b,y", *rows]))

    def errors(flags):
        return [row["error"] for row in cli(f"{line} {flags} --json").json["measurements"]]

    alone = errors("--device cuda --jobs 1")
    assert alone == errors("--device cuda --jobs 4")
    assert alone == pytest.approx(errors("--device cpu"), rel=tolerance)


def test_in_float32_a_job_s_numbers_do_not_depend_on_its_company(cli):
    line = "fit --samples 64..1024 --width 100 --repeats 3 --device cuda --engine fused --json"
    assert cli(line).json["measurements"] == cli(f"{line} --jobs 1").json["measurements"]


def module(dim):
    return torch.nn.Sequential(torch.nn.Linear(dim, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))


@pytest.mark.parametrize("model", [{}, {"depth": 3}, {"model": module}])
def test_what_was_trained_on_a_gpu_is_saved_for_any_machine(tmp_path, model):
    x = np.random.default_rng(0).random((200, 2))
    found = ratecli.train(data=(x, x.sum(1)), steps=200, device="cuda", **model)
    found.save(tmp_path / "m.pt")
    loaded = ratecli.load_model(tmp_path / "m.pt", allow_pickle=True)
    assert {p.device.type for p in loaded.model.parameters()} == {"cpu"}
    assert loaded.predict(x) == pytest.approx(found.predict(x), abs=1e-5)
    assert np.std(loaded.predict(x) - x.sum(1)) < 0.2
