"""Users' code is treated as its own libraries expect."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from sklearn.ensemble import GradientBoostingRegressor, StackingRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from torch import nn

import ratecli
from ratecli.runs.workers import available_cores, perform
from ratecli.subjects.base import Job
from ratecli.subjects.defaults import resolve

WAVE = {"target": "sin(2*pi*x1)", "dim": 1, "samples": 256, "check": False}
POOLED = """
import os, time, joblib
class Model:
    def fit(self, x, y):
        for pid in joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(8)):
            open(f"pid-{pid}", "w").close()
        ENDING
    def predict(self, x): return x[:, 0]
"""


def keeps_subnormals():
    return sys.float_info.min / 2 > 0


class Shifted(nn.Module):
    def __init__(self, in_place):
        super().__init__()
        self.in_place, self.net = (
            in_place,
            nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1)),
        )

    def forward(self, x):
        return self.net(x.sub_(0.5) if self.in_place else x - 0.5)


class Fourier(nn.Module):
    def __init__(self):
        super().__init__()
        self.offset = nn.Parameter(torch.zeros(1))
        self.weights = nn.Parameter(0.1 * torch.randn(4, dtype=torch.cfloat))

    def forward(self, x):
        return (torch.exp(2j * np.pi * x * torch.arange(4)) * self.weights).sum(
            1
        ).real + self.offset


@pytest.mark.slow
def test_a_module_may_alter_its_input():
    one, other = (ratecli.train(model=lambda k=k: Shifted(k), steps=50, **WAVE) for k in (0, 1))
    assert one.errors == other.errors


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_complex_parameters_stay_complex(dtype):
    trained = ratecli.train(model=Fourier, steps=200, dtype=dtype, **WAVE)
    assert trained.model.weights[1].item() == pytest.approx(-1j, abs=0.05)
    assert trained.errors["mse"] < 2e-3


def test_a_fitted_estimator_starts_afresh():
    x, y = np.random.default_rng(0).random((200, 2)), np.random.default_rng(1).random(200)
    fresh = GradientBoostingRegressor(n_estimators=20, warm_start=True, random_state=0)
    expected = ratecli.train(data=(x, y), model=fresh).errors
    fresh.fit(x, y)
    for model in fresh, lambda: fresh:
        assert ratecli.train(data=(x, y), model=model).errors == expected


def test_a_stack_of_estimators_is_accepted():
    stack = StackingRegressor([("a", Ridge()), ("b", DecisionTreeRegressor(max_depth=4))])
    assert ratecli.train(target="sin(2*pi*x1)", model=stack, samples=256).errors["mse"] < 0.05


@pytest.mark.slow
def test_users_code_keeps_subnormals_and_no_tf32():
    seen = set()

    def noting(value):
        seen.add(keeps_subnormals())
        return value

    class Module(nn.Linear):
        def forward(self, x):
            seen.add(not (self.training and torch.backends.cudnn.allow_tf32))
            return noting(super().forward(x))

    target = {"target": lambda x: noting(x[:, 0] ** 2), "samples": [8, 16], "repeats": 1, "jobs": 1}
    ratecli.measure(model="kernel", **target)
    for settings in {}, {"activation": lambda z: noting(z.tanh())}, {"model": Module(1, 1)}:
        ratecli.measure(steps=3, **target, **settings)
    assert seen == {True}
    assert torch.backends.cudnn.allow_tf32


def test_a_job_leaves_its_thread_as_it_found_it():
    """A Dask worker goes on to other people's tasks."""
    (subject,) = resolve([{"steps": 2, "width": 2}])
    with subject.session():
        assert perform(Job("", subject, 0, 8), subject.prepared(), None).row.error > 0
    assert keeps_subnormals()


@pytest.mark.slow
def test_a_target_may_build_a_k_d_tree_on_repeated_values(cli):
    Path("t.py").write_text(
        "import numpy as np\nfrom scipy.spatial import KDTree\n"
        "P = np.random.default_rng(0).normal(0, 0.4, (500, 2)).clip(0)\n"
        "def f(x): return P.sum(1)[KDTree(P).query(x)[1]]"
    )
    line = "train --target t.py:f --dim 2 --samples 32 --steps 5"
    assert subprocess.run([sys.executable, "-m", "ratecli", *line.split()]).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "status"), [("pass", 3), ("os._exit(0)", 4)])
def test_joblib_s_workers_end_with_the_command(cli, ending, status):
    Path("m.py").write_text(POOLED.replace("ENDING", ending))
    line = "fit --model m.py:Model --samples 8,16 --repeats 1 --min 9 --jobs 1"
    done = subprocess.run(
        [sys.executable, "-m", "ratecli", *line.split()], capture_output=True, timeout=120
    )
    pids = [int(path.name[4:]) for path in Path().glob("pid-*")]
    assert (done.returncode, len(pids) > 0) == (status, True)

    def alive():
        return [
            p
            for p in psutil.process_iter(["status"])
            if p.pid in pids and p.info["status"] != "zombie"
        ]

    for _ in range(100):
        time.sleep(0.1 * bool(alive()))
    assert not alive()


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("os._exit(0)", 4)])
def test_where_a_fork_is_unsafe_the_command_starts_afresh(cli, ending, status):
    Path("t.py").write_text(f"import os\ndef f(x):\n    {ending}\n    return x[:, 0]")
    code = (
        "import ratecli.supervisor, ratecli.__main__; print('begun', flush=True); "
        "ratecli.supervisor._FORK_IS_UNSAFE = True; ratecli.__main__.main()"
    )
    done = subprocess.run([sys.executable, "-c", code, "target", "t.py:f"], capture_output=True)
    assert (done.returncode, done.stdout.count(b"begun")) == (status, 2)


def test_cores_respect_a_container_s_quota(monkeypatch):
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 1)
    assert available_cores() == 1


def test_a_device_without_the_svd_is_refused(cli, monkeypatch):
    def missing(*_):
        raise NotImplementedError("linalg_svd is not implemented")

    monkeypatch.setattr("torch.linalg.svd", missing)
    assert "linalg_svd" in cli("train --solver lm --device cpu").err
