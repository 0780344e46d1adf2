"""All the measurements of speed, in under an hour. It needs Linux, git and the extra `benchmark`.

python benchmarks/speed [peers] [squares] [growth] [memory] [commands] [deep]
python benchmarks/speed gpu
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
CORES = sorted(os.sched_getaffinity(0))
LARGE = "train --samples 100000 --width 2048 --steps 2 --no-check --device cpu"
COMMANDS = "compare relu tanh", "fit --activation gelu", "fit --depth 4 --width 16", "approx"
FOR_A_GPU = (
    "fit --activation gelu --width 1024 --samples 1024..16384 --repeats 4 --no-check",
    "compare relu tanh --repeats 64",
    "compare relu tanh",
)
DEEP = (3, 16), (3, 32), (3, 48), (3, 64), (3, 128), (7, 16), (7, 32)  # depth and width


def run(arguments: list[object], cores: int, **options: object) -> tuple[float, float]:
    """The seconds and peak gigabytes of a Python process that is confined to so many cores."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        preexec_fn=lambda: os.sched_setaffinity(0, CORES[:cores]),
        **options,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def ratecli(line: str, cores: int) -> tuple[float, float]:
    return run(["-m", "ratecli", *line.split(), "--quiet"], cores, stdout=subprocess.DEVNULL)


def peers() -> None:
    run([HERE / "peers.py"], 1, env=os.environ | {"JAX_PLATFORMS": "cpu"})


def squares() -> None:
    """malloc keeps what is freed, or JAX would fault its buffers in afresh at each timed step."""
    kept = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}
    run([HERE / "squares.py"], 1, env=os.environ | kept | {"JAX_PLATFORMS": "cpu"})


def growth() -> None:
    run([HERE / "growth.py"], 1)


def memory() -> None:
    for engine in "fused", "torch":
        _, peak = ratecli(f"{LARGE} --engine {engine}", 2)
        print(f"{engine}: n = 100,000 and W = 2,048 train in {peak:.2f} GB")


def commands() -> None:
    print("| Command | One core | Two | Ratio |\n|---|---|---|---|")
    for line in COMMANDS:
        one, two = (ratecli(f"{line} --device cpu", cores)[0] for cores in (1, 2))
        print(f"| `ratecli {line}` | {one:.0f} s | {two:.0f} s | {one / two:.2f} |")


def deep() -> None:
    print("| Depth | W | Seconds | Foretold | GB | Foretold |\n|---|---|---|---|---|---|")
    for depth, width in DEEP:
        line = f"approx --activation tanh --smoothness 2 --depth {depth} --widths {width}"
        line += " --repeats 1 --jobs 1 --seed 2027 --device cpu"
        dry_run = sys.executable, "-m", "ratecli", *line.split(), "--dry-run", "--json"
        estimate = json.loads(subprocess.check_output(dry_run))["estimate"]
        seconds, peak = ratecli(line, 1)
        print(
            f"| {depth} | {width} | {seconds:.0f} | {estimate['seconds']:.0f} "
            f"| {peak:.2f} | {estimate['memory_bytes'] / 1e9:.2f} |"
        )


def gpu() -> None:
    shared = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    run([HERE / "gpu.py"], len(CORES), env=os.environ | shared)
    print("\n| Command | CUDA | CPU |\n|---|---|---|")
    for line in FOR_A_GPU:
        cuda, cpu = (ratecli(f"{line} --device {name}", len(CORES))[0] for name in ("cuda", "cpu"))
        print(f"| `ratecli {line}` | {cuda:.1f} s | {cpu:.1f} s |")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    listed = peers, squares, growth, memory, commands, deep, gpu
    sections = {section.__name__: section for section in listed}
    for name in sys.argv[1:] or list(sections)[:-1]:
        print(f"\n## {name}\n")
        sections[name]()
