"""Kill sweeps at random moments, resume each, and compare it with one that was left alone.

python benchmarks/kills.py [--kills 100] [--seed 0]

The moments lie between the run folder's appearance and the end. Only ratecli's own process gets the
signal, so whatever it started must end by itself.
"""

import argparse
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

EXAMPLES = Path(__file__).parents[1] / "examples"
PROGRAM = f"{sys.executable} {EXAMPLES}/monte_carlo.py {{size}} {{seed}}"
SWEEPS = {
    "network, Adam": "compare relu tanh --samples 64..512 --width 16 --steps 3000 --repeats 6",
    "network, chained": "approx --widths 4,6,8,12 --steps 8 --repeats 4 --target cusp",
    "model": f"compare spline kernel {EXAMPLES}/models.py:Neighbours --samples 64..256 --repeats 6",
    "command": f"sweep {shlex.quote(PROGRAM)} --sizes 16..256",
}
MARK = "RATECLI_KILLS"  # in the environment of every descendant, wherever it has gone


def start(line: str, run: Path) -> subprocess.Popen:
    """This returns once the run's folder is there."""
    arguments = *shlex.split(line), "--out", run, "--json", "--quiet", "--jobs", "2"
    process = subprocess.Popen(
        [sys.executable, "-m", "ratecli", *arguments],
        stdout=subprocess.PIPE,
        env=os.environ | {MARK: str(run)},
    )
    while not run.exists() and process.poll() is None:
        time.sleep(0.002)
    return process


def survivors(run: Path) -> int:
    """The processes of a run that are still there after two seconds."""
    for _ in range(20):
        alive = 0
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                alive += process.environ().get(MARK) == str(run)
        if not alive:
            break
        time.sleep(0.1)
    return alive


def finish(process: subprocess.Popen) -> list:
    result = json.loads(process.communicate()[0])
    return [result[key] for key in ("fits", "comparisons", "measurements")]


def measure(line: str, kills: int, run: Path, rng: random.Random) -> Counter:
    process, started, tally = start(line, run), time.perf_counter(), Counter()
    whole = finish(process)
    seconds, jobs = time.perf_counter() - started, len(list(run.glob("jobs/*.json")))
    while tally["kills"] < kills:
        shutil.rmtree(run, ignore_errors=True)
        process = start(line, run)
        time.sleep(rng.uniform(0, seconds))
        process.kill()
        if process.wait() == 0:  # it had finished
            continue
        tally["processes left"] += survivors(run)
        tally["among the jobs"] += 0 < len(list(run.glob("jobs/*.json"))) < jobs
        tally["identical"] += finish(start(line, run)) == whole
        tally["kills"] += 1
    shutil.rmtree(run)
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, columns = (
        random.Random(arguments.seed),
        ["kills", "among the jobs", "identical", "processes left"],
    )
    print(f"| Sweep | {' | '.join(columns)} |\n{'|---' * 5}|")
    with tempfile.TemporaryDirectory() as folder:
        for name, line in SWEEPS.items():
            tally = measure(line, arguments.kills // len(SWEEPS), Path(folder, "run"), rng)
            print(f"| {name} | {' | '.join(str(tally[c]) for c in columns)} |", flush=True)
