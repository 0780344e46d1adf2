"""Jobs that share launches must give the numbers of lone ones."""

import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ratecli.nets import company

HELPER = Path(__file__).with_name("gathering.py")
gather = runpy.run_path(str(HELPER))["gather"]
LINE = "compare relu tanh --samples 16..64 --width 6 --steps 20 --repeats 3 --device cpu --json"

pytestmark = pytest.mark.slow


def numbers(result):
    return [row | {"engine": None} for row in result.json["measurements"]]


def test_gathered_jobs_give_the_numbers_of_lone_ones(cli, monkeypatch):
    alone, launches = cli(f"{LINE} --engine torch --jobs 1"), []
    gather(monkeypatch, launches.append)
    assert numbers(cli(LINE)) == numbers(alone)
    assert max(len({len(order.loss.y) for order in orders}) for orders in launches) > 1
    assert len(launches) < sum(map(len, launches)) / 1.5


def test_a_killed_run_resumes_in_other_company(cli, monkeypatch):
    alone = cli(f"{LINE} --engine torch --jobs 1")
    killed = subprocess.run([sys.executable, HELPER, "40", *LINE.split(), "--out", "run"])
    assert killed.returncode == -signal.SIGKILL
    assert 0 < len(list(Path("run/jobs").glob("*.json"))) < 18
    gather(monkeypatch, list)
    assert numbers(cli(f"{LINE} --out run")) == numbers(alone)


def test_a_job_that_diverges_harms_no_other(cli, monkeypatch):
    def spoil(orders):
        for order in orders:
            if len(order.loss.y) == 32:
                order.start.fill_(float("nan"))

    alone = numbers(cli(f"{LINE} --engine torch --jobs 1"))
    gather(monkeypatch, spoil)
    for found, lone in zip(numbers(cli(LINE)), alone, strict=True):
        assert found["error"] is None if found["size"] == 32 else found == lone


# A job that is cancelled while Python frees an object hears nothing of it, and runs to its end.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_launch_that_fails_ends_the_run_and_leaves_nobody_waiting(cli, monkeypatch):
    gather(monkeypatch, lambda _: 1 / 0)
    for _ in range(10):  # each time, the other jobs are cancelled at another point
        assert cli(LINE).status == 4
        assert company._TURN.acquire(timeout=60)
        assert company._CHANGE.wait_for(lambda: not company._members, 60)
        company._TURN.release()


def test_an_engine_that_cannot_load_gives_way_to_torch_and_says_so(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ratecli.nets.simd.engine", None)
    result = cli(LINE)
    assert "so torch's will train" in result.err
    assert numbers(result) == numbers(cli(f"{LINE} --engine torch"))
    assert cli(f"{LINE} --engine fused").status == 2
