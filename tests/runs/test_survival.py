"""Real processes, killed, interrupted and run side by side, must give the same numbers."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from ratecli.runs.cluster import turn_on_accelerator
from ratecli.runs.folder import Folder

SWEEPS = {
    "adam": "compare relu tanh --samples 32..256 --width 16 --steps 300 --repeats 5 --device cpu",
    "chained": "approx --widths 2,3,4,6 --steps 4 --repeats 6 --target cusp --device cpu",
}
# It stops in training for as long as a file says so, so that no test depends on timing.
GATED = """
import os, time, torch
from pathlib import Path
from helper import SCALE

def target(x):
    return SCALE * x[:, 0] ** 2

def activation(z):
    training = z.numel() > 100 and z.dtype == torch.float32  # the probe works in float64
    if training and (Path({folder!r}) / "hold").exists():
        (Path({folder!r}) / f"held-{{os.getpid()}}").touch()
        while (Path({folder!r}) / "hold").exists():
            time.sleep(0.01)
    return torch.tanh(z)
"""
READS_DATA = """
import numpy
SCALE = numpy.loadtxt("scale.txt")
def f(x): return SCALE * x[:, 0] ** 3
"""
SMALL = "fit --samples 16..64 --width 8 --steps 40 --repeats 6 --device cpu"
OWN = f"{SMALL} --target mine.py:target --activation mine.py:activation"
LONG = "--repeats 1000 --jobs 2"  # enough for a second process


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def stored():
    return len(list(Path("run/jobs").glob("*.json")))


def held():
    return [int(path.name.removeprefix("held-")) for path in Path().glob("held-*")]


def alive(group):
    def belongs(process):
        with suppress(OSError, psutil.Error):
            return os.getsid(process.pid) == group.pid and process.status() != "zombie"

    return list(filter(belongs, psutil.process_iter()))


@pytest.fixture
def start(cli):
    """Start a Python module in a session of its own, and kill what is left of it afterwards."""
    started = []

    def start(line, module="ratecli", **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        process = subprocess.Popen(
            [sys.executable, "-m", module, *line.split()],
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(
                signal.SIGINT, signal.SIG_DFL
            ),  # a shell's & ignores it
            **options,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        for member in alive(process):
            with suppress(psutil.Error):
                member.kill()
        process.communicate()


@pytest.fixture
def own_code(cli, tmp_path):
    Path("mine.py").write_text(GATED.format(folder=str(tmp_path)))
    Path("helper.py").write_text("SCALE = 3\n")


@pytest.fixture
def cluster(start, tmp_path_factory):
    """A scheduler on loopback, and a function that adds a worker which cannot see our folder."""
    away = tmp_path_factory.mktemp("cluster")
    quiet = {"cwd": away, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    flags = (
        f"--host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-dashboard --scheduler-file {away}/s"
    )
    scheduler = start(f"scheduler --port 0 {flags}", "dask", **quiet)

    def address():
        with suppress(OSError, ValueError):
            return json.loads((away / "s").read_text())["address"]

    flags += f" --nthreads 1 --no-nanny --local-directory {away}"

    def add_worker(more=""):
        return start(f"worker {flags} {more}", "dask", **quiet)

    return wait_for(address), scheduler, add_worker


@pytest.mark.slow
@pytest.mark.parametrize("sweep", SWEEPS)
def test_killed_at_random_moments_a_sweep_gives_the_same_numbers(cli, start, sweep):
    line, rng = f"{SWEEPS[sweep]} --json", random.Random(sweep)
    expected, counts = cli(line).json, []
    for _ in range(3):
        goal, process = stored() + rng.randint(1, 3), start(f"{line} --out run")
        wait_for(lambda: stored() >= goal or process.poll() is not None)  # noqa: B023
        time.sleep(rng.uniform(0, 0.03))
        process.kill()
        process.communicate()
        wait_for(lambda: not alive(process))  # noqa: B023
        counts.append(stored())
    assert 0 < counts[0] < len(expected["measurements"])
    resumed = cli(f"{line} --out run")
    assert resumed.json == expected
    assert "damaged" not in resumed.err


@pytest.mark.slow
@pytest.mark.parametrize("terminal", [True, False])
def test_an_interrupt_exits_130_at_once_and_says_how_to_resume(cli, start, own_code, terminal):
    process = start(f"{OWN} {LONG} --out run")
    wait_for(stored)
    Path("hold").touch()  # it is never lifted, so the exit waits for no job
    wait_for(lambda: len(held()) == 2)
    (os.killpg if terminal else os.kill)(process.pid, signal.SIGINT)
    out, err = process.communicate(timeout=2)
    assert (process.returncode, out) == (130, "")
    assert err == "Interrupted. Finished jobs are kept in run. Run the same command to resume.\n"
    assert not set(held()) & {member.pid for member in alive(process)}
    wait_for(lambda: not alive(process))  # loky's tracker of semaphores ends just after us
    assert cli(f"{OWN} {LONG} --out run --dry-run --json").json["stored"] == stored() > 0


@pytest.mark.slow
def test_a_worker_process_dies_with_us_and_its_own_death_is_an_error(start, own_code):
    for victim in "parent", "child":
        Path("hold").touch()
        process = start(f"{OWN} {LONG}")
        wait_for(lambda: len(held()) == 2)
        (child,) = set(held()) - {command.pid for command in psutil.Process(process.pid).children()}
        os.kill(child if victim == "child" else process.pid, signal.SIGKILL)
        _, err = process.communicate(timeout=60)
        wait_for(lambda: not alive(process))  # noqa: B023
        for path in Path().glob("held-*"):
            path.unlink()
    assert (process.returncode, "A worker process died" in err) == (4, True)


@pytest.mark.slow
def test_processes_give_the_numbers_of_threads(cli, monkeypatch):
    line = f"{SWEEPS['chained']} --json --jobs 2"
    threads = cli(line).json
    monkeypatch.setattr("ratecli.runs.local._WORTH_A_PROCESS", 1e-9)
    assert cli(line).json == threads


@pytest.mark.slow
@pytest.mark.parametrize("sweep", SWEEPS)
def test_two_shards_at_once_give_the_same_numbers(cli, start, sweep):
    line = f"{SWEEPS[sweep]} --json"
    shards = [start(f"{line} --out run --shard {index}/2 --jobs 1") for index in (0, 1)]
    done = [json.loads(process.communicate()[0])["jobs"] for process in shards]
    assert [process.returncode for process in shards] == [0, 0]
    expected = cli(line).json
    assert sum(done) == stored() == len(expected["measurements"])
    assert len(Path("run/measurements.csv").read_text().splitlines()) == 1 + stored()
    assert cli("fit run --json").json["fits"] == expected["fits"]


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(cli, start, own_code, cluster):
    address, _, add_worker = cluster
    expected, workers = cli(f"{OWN} --json").json, [add_worker(), add_worker()]
    Path("hold").touch()
    process = start(f"{OWN} --json --out run --scheduler {address}")
    wait_for(lambda: sorted(held()) == sorted(worker.pid for worker in workers))
    Path("mine.py").rename("gone.py")
    workers[0].kill()  # in the middle of a job
    Path("hold").unlink()
    out, err = process.communicate(timeout=180)
    assert process.returncode == 0, err
    assert json.loads(out) == expected

    cli("target cusp --save saved.json")
    Path("scale.txt").write_text("2")
    Path("data.py").write_text(READS_DATA)
    targets = f"{SWEEPS['chained']} --target saved.json", f"{SMALL} --target data.py:f"
    mends = "fit --target 1e5*x1^2 --solver linear --width 8 --samples 64,128 --device cpu"
    for line in *targets, "construct --cells 2,3 --device cpu", mends:
        found = cli(f"{line} --json --scheduler {address}")
        assert found.json == cli(f"{line} --json").json
    assert found.fit["mended"]


@pytest.mark.slow
def test_a_worker_takes_up_each_version_of_a_neighbour(start, cluster):
    address, _, add_worker = cluster
    add_worker()
    Path("mine.py").write_text("def f(x):\n    import lib.k\n    return lib.k.K * x[:, 0]")
    Path("lib").mkdir()
    errors = []
    for scale in "1", "100":
        Path("lib/k.py").write_text(f"K = {scale}")
        process = start(f"{SMALL} --target mine.py:f --repeats 1 --json --scheduler {address}")
        errors.append(json.loads(process.communicate(timeout=180)[0])["fits"][0]["errors"][-1])
    assert errors[1] > 10 * errors[0]


@pytest.mark.slow
def test_a_lost_scheduler_is_an_error(start, own_code, cluster):
    address, scheduler, add_worker = cluster
    Path("hold").touch()
    process, _ = start(f"{OWN} --out run --scheduler {address} --quiet"), add_worker()
    wait_for(held)
    scheduler.kill()
    _, err = process.communicate(timeout=180)
    assert (process.returncode, len(err.splitlines())) == (4, 1), err
    assert "Lost the scheduler" in err


@pytest.mark.slow
def test_losing_the_last_worker_or_every_answer_is_said(cli, own_code, cluster, monkeypatch):
    address, scheduler, add_worker = cluster
    for name, seconds in {"_POLL": 0.05, "_PATIENCE": 2, "_SILENCE": 3}.items():
        monkeypatch.setattr(f"ratecli.runs.cluster.{name}", seconds)
    said = []
    monkeypatch.setattr("ratecli.console.note", lambda text, quiet: said.append(text))
    Path("hold").touch()

    def sabotage():
        wait_for(lambda: said)
        worker = add_worker()
        wait_for(held)
        time.sleep(0.5)
        worker.kill()
        wait_for(lambda: "No worker is left" in said[-1])
        scheduler.send_signal(signal.SIGSTOP)

    threading.Thread(target=sabotage, daemon=True).start()
    result = cli(f"{OWN} --scheduler {address} --quiet")
    assert (result.status, "Lost the scheduler" in result.err) == (4, True)
    assert "No worker has joined" in said[0]
    assert "does not answer" in said[-1]


@pytest.mark.slow
def test_a_cluster_does_whole_repeats_first(cli, cluster, monkeypatch):
    address, _, add_worker = cluster
    seeds, store = [], Folder.store
    monkeypatch.setattr(Folder, "store", lambda *a: (seeds.append(a[1].seed), store(*a)))
    threading.Timer(2, add_worker).start()  # all the jobs are queued by then
    assert cli(f"{SMALL} --no-check --out run --scheduler {address}").status == 0
    assert seeds == sorted(seeds)


@pytest.mark.slow
def test_a_job_that_outlasts_its_workers_is_not_retried_for_ever(
    cli, own_code, cluster, monkeypatch
):
    address, _, add_worker = cluster
    monkeypatch.setattr("ratecli.runs.cluster._MOST_STARTS", 1)
    Path("hold").touch()

    def retire():
        first = add_worker()
        wait_for(held)
        first.terminate()  # as at the end of its lifetime, which Dask does not count as a death
        add_worker()

    threading.Thread(target=retire, daemon=True).start()
    result = cli(f"{OWN} --scheduler {address}")
    assert (result.status, "has outlasted" in result.err) == (4, True)


def test_a_worker_s_threads_take_turns_on_its_gpu():
    gpu = SimpleNamespace(accelerator=lambda: ("cuda", 3))
    inside, counts, full = [], [], threading.Barrier(3)

    def job(_):
        with turn_on_accelerator(gpu):
            inside.append(1)
            full.wait(60)
            counts.append(len(inside))
            full.wait(60)
            inside.pop()

    with ThreadPoolExecutor(9) as pool:
        list(pool.map(job, range(9)))
    assert counts == [3] * 9


@pytest.mark.slow
def test_a_closed_or_silent_port_is_an_error(start):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        ports = [end.getsockname()[1] for end in (closed, silent)]
        for process in [start(f"fit --out run --scheduler 127.0.0.1:{port}") for port in ports]:
            _, err = process.communicate(timeout=60)
            assert (process.returncode, len(err.splitlines())) == (2, 1), err
            assert "No Dask scheduler answers" in err
    assert not Path("run").exists()


def test_without_dask_the_error_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = cli("fit --scheduler tcp://127.0.0.1:1")
    assert (result.status, "[cluster]" in result.err) == (2, True)
