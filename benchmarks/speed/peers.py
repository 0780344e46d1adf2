"""ratecli beside a plain PyTorch loop, JAX and its own first release, on one core."""

import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

import numpy as np
from earlier import first_release
from trainers import GRID, TRAINERS, Cell

from ratecli.nets.devices import pinned_arithmetic
from ratecli.nets.simd import code
from ratecli.nets.simd.code import compiled, this_processor

# n, d, W, depth, and the steps
SHAPES = (
    (128, 5, 64, 2, 600),
    (1024, 5, 64, 2, 200),
    (1500, 4, 96, 2, 100),
    (4096, 5, 256, 2, 20),
    (2048, 5, 2048, 2, 6),
    (1024, 5, 32, 4, 100),
)
ROUNDS = 7  # of which the best counts, since a shared host changes speed from second to second


def processor_peak() -> float:
    """FLOP/s of multiply-adds in registers. A BLAS can fall far short of that, as on AMD's."""
    processor, chains, turns = this_processor(), 12, 10**7
    lanes = processor.vector_bytes // 4

    def body(arrays: list[code.Memory], sizes: list[code.Index]) -> None:
        (memory,), (count,) = arrays, sizes
        factor, sums = memory.load(), code.Variable(memory.load(chains))
        for _ in code.loop(count):
            sums.set(sums * factor + factor)
        memory.store(sums)

    run = compiled(code.function(32, lanes, 1, 1, body), processor)
    zeros = np.zeros(chains * lanes, np.float32)
    seconds = min(timed(lambda: run(zeros.ctypes.data, turns))[0] for _ in range(20))
    return 2 * zeros.size * turns / seconds


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def race(
    cell: Cell, makers: dict[str, Callable], rounds: int = ROUNDS
) -> tuple[dict[str, float], dict[str, float], float]:
    """Each trainer's best time and its first call's excess; and how far the losses differ."""
    trainers = {name: make(cell) for name, make in makers.items()}
    first = {name: timed(train) for name, train in trainers.items()}
    losses = {name: cell.losses(thetas) for name, (_, thetas) in first.items()}
    gap = max((loss / losses["torch"] - 1).abs().max().item() for loss in losses.values())
    assert gap < 0.01, losses
    best = {name: seconds for name, (seconds, _) in first.items()}
    for _ in range(rounds):  # in turn, so that a busy spell hits all alike
        for name, train in trainers.items():
            best[name] = min(best[name], timed(train)[0])
    return best, {name: first[name][0] - best[name] for name in makers}, gap


@pinned_arithmetic()
def main() -> None:
    ours, top = "fused", processor_peak()
    print(f"Peak: {top / 1e9:,.0f} GFLOP/s. Times are ns per sample, neuron and step.\n")
    columns = "fused", "0.1.0", "torch", "plain", "JAX"
    print(f"| n | d | W | L | Activation | {' | '.join(columns)} | vs plain | vs JAX | Of peak |")
    print("|---" * 13 + "|")
    times, compiling, gaps = {2: [], 4: []}, [], []
    for n, dim, width, depth, steps in SHAPES:
        for activation in "relu", "tanh", "gelu":
            cell = Cell(n, dim, width, depth, activation, steps)
            best, excess, gap = race(cell, TRAINERS | {"0.1.0": first_release})
            best["JAX"] = min(best["jax loop"], best["jax vmap"])
            units = n * width * (depth - 1) * cell.steps * len(GRID) / 1e9
            figures = (
                *(best[name] / units for name in columns),
                *(best[peer] / best[ours] for peer in ("plain", "JAX")),
            )
            cells = n, dim, width, depth, activation, *(f"{value:.3g}" for value in figures)
            share = f"{cell.flops / best[ours] / top:.0%}"
            print("| " + " | ".join(map(str, (*cells, share))) + " |", flush=True)
            times[depth].append(best)
            compiling.append((excess[ours], min(excess["jax loop"], excess["jax vmap"])))
            gaps.append(gap)
    print()
    for depth, rows in times.items():
        for peer in "plain", "JAX", "0.1.0":
            ratios = [row[peer] / row[ours] for row in rows]
            mean, least = geometric_mean(ratios), min(ratios)
            print(f"Depth {depth}: {mean:.2f} times {peer} (geometric mean), at least {least:.2f}")
    mine, theirs = zip(*compiling, strict=True)
    print(f"Compiling, not counted: ratecli at most {max(mine):.1f} s, JAX {max(theirs):.1f} s")
    print(f"The final losses agree to {max(gaps):.0e}")


if __name__ == "__main__":
    main()
