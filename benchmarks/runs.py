"""Time a finished run of 10,000 jobs, and the answer to Ctrl-C. It takes about three minutes."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time

SWEEP = (
    "fit --target quadratic --samples 8..128 --repeats 2000 --width 2 --steps 1 --lr 0.01 "
    "--weight-decay 0 --no-check --out run"
)
INTERRUPTED = "compare relu tanh", "approx", "fit --depth 4", "construct --dim 2 --repeats 8"


def start(line: str) -> subprocess.Popen:
    return subprocess.Popen(
        [sys.executable, "-m", "ratecli", *line.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def timed(line: str) -> float:
    started = time.perf_counter()
    assert start(line).wait() == 0
    return time.perf_counter() - started


def interrupt(line: str, delay: float) -> tuple[int, float]:
    process = start(line)
    time.sleep(delay)
    started = time.perf_counter()
    os.killpg(process.pid, signal.SIGINT)
    return process.wait(), time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        lines = {"Compute": SWEEP, "Resume": SWEEP, "Refit": "fit run"}
        for name, line in (lines | {"Refit as JSON": "fit run --json"}).items():
            print(f"{name}: {timed(line):.1f} s", flush=True)
        trials = [interrupt(line, random.uniform(0.3, 6)) for line in INTERRUPTED * 8]
        statuses, waits = zip(*trials, strict=True)
        print(f"Ctrl-C, {len(trials)} times: statuses {set(statuses)}, at most {max(waits):.2f} s")
